"""Allocations, their grants and their members."""

from sqlalchemy import Table, UniqueConstraint

from tenure.store.tables.columns import (
    document,
    identity,
    metadata,
    number,
    reference,
    term,
    text,
    unique,
)
from tenure.store.tables.custos import as_sent

allocations = Table(
    "allocations",
    metadata,
    *identity(),
    unique("name"),
    # Slurm knows no case, so two names that differ only in that would share one account.
    unique("lower_name"),
    text("title", null=True),
    reference("project_id", "projects", index=True),
    text("status"),
    *term(),
    # The budget as first set, or as a site file last stated it. Null is unmetered.
    number("service_units", null=True),
    number("first_deposit"),
    # Where its grants of resources that have no cluster apply.
    reference("cluster_id", "clusters", null=True),
    # The end as last stated, if an approval has moved it since.
    number("extended_from", null=True),
    document("quota"),
    # The highest priority that its members may ask for.
    number("max_priority", null=True),
    # Its end, until that has been journalled.
    number("due_at", null=True, index=True),
    as_sent(),
)

grants = Table(
    "grants",
    metadata,
    *identity(),
    reference("allocation_id", "allocations"),
    reference("cluster_id", "clusters"),
    reference("resource_id", "resources", index=True),
    number("amount"),
    number("minutes"),
    # The QOS that new associations get in Slurm.
    text("qos", null=True),
    UniqueConstraint("allocation_id", "resource_id"),
)

members = Table(
    "members",
    metadata,
    *identity(),
    reference("allocation_id", "allocations"),
    reference("user_id", "users", index=True),
    text("status"),
    *term(),
    number("cap", null=True),
    as_sent(),
    UniqueConstraint("allocation_id", "user_id"),
)

overrides = Table(
    "overrides",
    metadata,
    *identity(),
    reference("member_id", "members"),
    reference("resource_id", "resources", index=True),
    number("amount"),
    number("minutes"),
    UniqueConstraint("member_id", "resource_id"),
)
