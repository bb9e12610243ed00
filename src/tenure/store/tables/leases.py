"""Leases, open and ended."""

from sqlalchemy import Boolean, Column, Index, Table

from tenure.store.tables.columns import document, identity, metadata, number, reference, text

leases = Table(
    "leases",
    metadata,
    *identity(),
    reference("cluster_id", "clusters"),
    reference("allocation_id", "allocations"),
    reference("user_id", "users", null=True),
    text("partition", null=True),
    text("state"),
    text("end_reason", null=True),
    number("start"),
    number("end"),
    # The shape asked for, the holdings, and what is missing from them.
    document("hardware"),
    reference("slice_id", "slices", null=True),
    text("name_in_slice", null=True),
    # Of a slice's network: [name, lease id] of each machine that it joins.
    document("machines", null=True),
    document("under"),
    document("tariff"),
    document("meter"),
    number("posted_until"),
    Column("shared", Boolean, nullable=False),
    Column("ticket", Boolean, nullable=False),
    Column("set_up", Boolean, nullable=False),
    number("cleared_by", null=True),
    text("job_partition", null=True),
    document("notes", null=True),
    # Its priority, its place in the queue, and its eviction.
    document("policy"),
    # The pods that it is for.
    document("gang", null=True),
    # What a handler has made of it.
    document("instance", null=True),
    number("version"),
    # The rest follow from the columns above, and are here to be searched and summed.
    Column("open", Boolean, nullable=False),
    number("due_at", null=True, index=True),
    number("price"),
    number("posted"),
    Index(None, "open", "serial"),
    Index(None, "allocation_id", "open"),
    Index(None, "cluster_id", "end"),
)
_in_slice = leases.c.slice_id.is_not(None)
Index(None, leases.c.slice_id, sqlite_where=_in_slice, postgresql_where=_in_slice)
