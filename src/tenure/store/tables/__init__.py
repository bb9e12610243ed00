"""The schema. A change here needs a migration in `store/migrations/versions`."""

from tenure.store.tables import (
    access,
    adoption,
    connectors,
    custos,
    munge,
    notices,
    portal,
    provisioning,
    requests,
    slices,
    usage,
)
from tenure.store.tables.allocations import allocations, grants, members, overrides
from tenure.store.tables.clusters import clusters, hardware, rates, resources
from tenure.store.tables.columns import metadata
from tenure.store.tables.leases import leases
from tenure.store.tables.ledger import balances, consumption, ledger
from tenure.store.tables.people import logins, managers, projects, tokens, users
from tenure.store.tables.site import journal, quota, replies, site

__all__ = [
    "access",
    "adoption",
    "allocations",
    "balances",
    "clusters",
    "connectors",
    "consumption",
    "custos",
    "grants",
    "hardware",
    "journal",
    "leases",
    "ledger",
    "logins",
    "managers",
    "members",
    "metadata",
    "munge",
    "notices",
    "overrides",
    "portal",
    "projects",
    "provisioning",
    "quota",
    "rates",
    "replies",
    "requests",
    "resources",
    "site",
    "slices",
    "tokens",
    "usage",
    "users",
]
