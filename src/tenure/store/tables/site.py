"""The site's settings, its journal, and the answers kept under idempotency keys."""

from sqlalchemy import Boolean, Column, PrimaryKeyConstraint, Table

from tenure.store.tables.columns import Serial, document, metadata, number, serial, text

site = Table(
    "site",
    metadata,
    serial(),
    # Tells this database from one put in its place, whose journal may be just as long.
    text("epoch"),
    text("timezone"),
    document("portal", null=True),
    document("mail", null=True),
)

# One row. It is apart from `site` because it can be large, and few operations need it.
quota = Table("quota", metadata, serial(), document("trees"))

journal = Table(
    "journal",
    metadata,
    Column("seq", Serial, primary_key=True, autoincrement=False),
    number("at"),
    text("actor"),
    text("action"),
    text("subject"),
    document("details"),
    text("reason", null=True),
    text("project_id", null=True, index=True),
    text("allocation_id", null=True, index=True),
    text("cluster_id", null=True),
    text("lease_id", null=True, index=True),
)

replies = Table(
    "replies",
    metadata,
    text("caller"),
    text("key"),
    text("request_digest"),
    Column("refused", Boolean, nullable=False),
    text("reply"),
    number("at", index=True),
    PrimaryKeyConstraint("caller", "key"),
)
