"""Each run of a handler, and the keys that handlers install."""

from sqlalchemy import Column, ForeignKey, Index, Table, Text, column

from tenure.store.tables.columns import document, metadata, number, reference, serial, text

_IS_UNFINISHED = column("outcome").is_(None)

handler_runs = Table(
    "handler_runs",
    metadata,
    serial(),
    reference("lease_id", "leases"),
    reference("cluster_id", "clusters"),
    # `create`, `modify`, `undo`, `delete`, or the name of an action.
    text("operation"),
    number("attempt"),
    # The server process that started it.
    document("runner"),
    number("started"),
    number("deadline"),
    number("finished", null=True),
    text("outcome", null=True),
    text("error", null=True),
    text("stdout", null=True),
    text("stderr", null=True),
    # The operation, attempt and earliest time of the run that is to follow a failure.
    document("sequel", null=True),
    Index(None, "lease_id", "serial"),
    Index(
        "uq_handler_runs_unfinished",
        "cluster_id",
        "lease_id",
        unique=True,
        sqlite_where=_IS_UNFINISHED,
        postgresql_where=_IS_UNFINISHED,
    ),
)

ssh_keys = Table(
    "ssh_keys",
    metadata,
    Column("user_id", Text, ForeignKey("users.id", ondelete="CASCADE"), primary_key=True),
    document("public_keys"),
)
