"""What Slurm had when it was last imported."""

from sqlalchemy import Column, ForeignKey, PrimaryKeyConstraint, Table, Text

from tenure.store.tables.columns import document, metadata

# One snapshot for each cluster that has been imported, rewritten only when it changes.
imports = Table(
    "imports",
    metadata,
    Column("cluster_id", Text, ForeignKey("clusters.id", ondelete="CASCADE"), nullable=False),
    document("snapshot"),
    PrimaryKeyConstraint("cluster_id"),
)
