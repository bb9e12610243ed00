"""What Slurm had when it was last imported."""

from sqlalchemy import PrimaryKeyConstraint, Table

from tenure.store.tables.columns import document, metadata, owner

# One snapshot for each cluster that has been imported, rewritten only when it changes.
imports = Table(
    "imports",
    metadata,
    owner("cluster_id", "clusters"),
    document("snapshot"),
    PrimaryKeyConstraint("cluster_id"),
)
