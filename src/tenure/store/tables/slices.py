"""Slices. A slice's state and term are those of its leases, so they are not stored here."""

from sqlalchemy import Table

from tenure.store.tables.columns import identity, metadata, reference, text

slices = Table(
    "slices",
    metadata,
    *identity(),
    text("name", index=True),
    reference("cluster_id", "clusters"),
    reference("allocation_id", "allocations", index=True),
    reference("user_id", "users"),
)
