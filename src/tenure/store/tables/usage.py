"""Batch jobs, the accounts under which they run, and usage that was posted directly."""

from sqlalchemy import (
    Boolean,
    Column,
    ForeignKey,
    Index,
    Table,
    Text,
    UniqueConstraint,
    literal_column,
)

from tenure.store.tables.columns import identity, metadata, number, owner, reference, serial, text


def _deferred(name: str, table: str, on_delete: str, *, null: bool = False) -> Column[str]:
    # Unless the check is deferred, SQLite copies each page that an insert touches, to undo it.
    key = ForeignKey(f"{table}.id", ondelete=on_delete, deferrable=True, initially="DEFERRED")
    return Column(name, Text, key, nullable=null)


# A row for each run. A cluster or an allocation can be removed only if nothing was charged to it.
jobs = Table(
    "jobs",
    metadata,
    serial(),
    _deferred("cluster_id", "clusters", "CASCADE"),
    text("id"),
    # Null if it is the same as the id.
    text("label", null=True),
    number("submit", null=True),
    text("state"),
    text("account"),
    text("login"),
    # Null while the account is unknown.
    _deferred("allocation_id", "allocations", "SET NULL", null=True),
    text("user_id", null=True),
    # The interval that is charged for.
    number("since"),
    number("until"),
    number("charged"),
    number("held"),
    Column("refunded", Boolean, nullable=False),
    # What no query asks about, and the meter: JSON, in a plain column for speed.
    text("details"),
    Index(None, "id", "submit"),
)

for _first, _only in (
    ("label", jobs.c.label.is_not(None)),
    ("allocation_id", jobs.c.allocation_id.is_not(None)),
    ("account", jobs.c.allocation_id.is_(None)),
):
    Index(None, jobs.c[_first], jobs.c.serial, sqlite_where=_only, postgresql_where=_only)

# With a literal, or a query could not use the index.
IS_HOLDING = jobs.c.held > literal_column("0")
Index("ix_jobs_holding", jobs.c.allocation_id, sqlite_where=IS_HOLDING, postgresql_where=IS_HOLDING)

# The allocation that pays for a Slurm account, where that is not the one of the same name.
accounts = Table(
    "accounts",
    metadata,
    serial(),
    owner("cluster_id", "clusters"),
    # In lower case, as Slurm keeps it.
    text("name"),
    owner("allocation_id", "allocations", index=True),
    UniqueConstraint("cluster_id", "name"),
)

usages = Table(
    "usages",
    metadata,
    *identity(),
    reference("allocation_id", "allocations"),
    # As it was given, and the user whom it named at the time.
    text("user", null=True, index=True),
    reference("user_id", "users", null=True, index=True),
    text("job_id", null=True),
    reference("resource_id", "resources", null=True),
    # In millionths, like service units.
    number("raw_amount"),
    number("amount"),
    number("time"),
    UniqueConstraint("allocation_id", "job_id"),
)
