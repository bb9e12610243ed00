"""The MUNGE credentials that have been used, for as long as they could be tried again."""

from sqlalchemy import PrimaryKeyConstraint, Table

from tenure.store.tables.columns import metadata, number, text

# No index depends on it, so it is written without a journal entry.
used_credentials = Table(
    "used_credentials",
    metadata,
    text("nonce"),
    number("made", index=True),
    PrimaryKeyConstraint("nonce"),
)
