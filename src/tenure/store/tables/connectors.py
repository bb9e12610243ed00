"""What connectors have seen and done."""

from sqlalchemy import Column, ForeignKey, PrimaryKeyConstraint, Table, Text, UniqueConstraint

from tenure.store.tables.columns import document, metadata, number, owner, text

# The Slurm account that Tenure made or adopted for an allocation. It outlives a change of name.
managed_accounts = Table(
    "managed_accounts",
    metadata,
    owner("cluster_id", "clusters"),
    text("name"),
    # Null once the allocation has been removed, when the account is still Tenure's to remove.
    Column("allocation_id", Text, ForeignKey("allocations.id", ondelete="SET NULL")),
    # Its associations' limits that are the site's own, which a suspension may hide.
    document("kept", null=True),
    PrimaryKeyConstraint("cluster_id", "name"),
    UniqueConstraint("allocation_id", "cluster_id"),
)

# The Slurm accounts whose allocations were made from them, and so keep Slurm's ways.
imported_accounts = Table(
    "imported_accounts",
    metadata,
    owner("cluster_id", "clusters"),
    text("name"),
    # The GrpTRESMins that the budget came from, at so many millionths of an SU for 60 minutes.
    text("budget_tres", null=True),
    number("budget_rate", null=True),
    PrimaryKeyConstraint("cluster_id", "name"),
)

# One snapshot for each cluster that has any, rewritten only when it changes.
foreign_use = Table(
    "foreign_use",
    metadata,
    owner("cluster_id", "clusters"),
    document("uses"),
    PrimaryKeyConstraint("cluster_id"),
)

# Who runs a cluster's connector, and how its last pass went. No index depends on it, so it is
# written without a journal entry.
passes = Table(
    "passes",
    metadata,
    owner("cluster_id", "clusters"),
    # Each claim takes the next epoch, and only the latest may write.
    number("epoch"),
    # 0 once the claim has been given up.
    number("claimed_until"),
    # When the next pass is due, for whichever server gets to it.
    document("schedule", null=True),
    number("last_at", null=True),
    number("last_good_at", null=True),
    document("report", null=True),
    # How far the connector has read the back end's history.
    document("cursor", null=True),
    PrimaryKeyConstraint("cluster_id"),
)
