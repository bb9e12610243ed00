"""What narrows access to a cluster's hardware: delegations to partners, and maintenance."""

from sqlalchemy import Table

from tenure.store.tables.columns import document, identity, metadata, number, owner, text, unique

delegations = Table(
    "delegations",
    metadata,
    *identity(),
    unique("name"),
    owner("cluster_id", "clusters", index=True),
    owner("allocation_id", "allocations", index=True),
    text("state"),
    # [host list, amounts of each node or null for all of it], in the order given.
    document("caps"),
)

maintenance = Table(
    "maintenance",
    metadata,
    *identity(),
    owner("cluster_id", "clusters", index=True),
    # A host list; null is whatever nodes the cluster has.
    text("nodes", null=True),
    number("start"),
    number("end", null=True),
    # Its end, until that has been journalled.
    number("due_at", null=True, index=True),
    text("reason", null=True),
    # Lists of ids.
    document("exempt_allocations"),
    document("exempt_users"),
)
