"""The ledger, and the running totals that spare anyone from summing it."""

from sqlalchemy import BigInteger, Column, Index, PrimaryKeyConstraint, Table, literal_column

from tenure.store.tables.columns import metadata, number, reference, serial, text

# It only grows, and so has no foreign keys: an entry outlives an allocation that was never used.
ledger = Table(
    "ledger",
    metadata,
    serial(),
    number("at"),
    text("allocation_id"),
    text("kind"),
    number("amount"),
    # The interval that the entry covers.
    number("start"),
    number("end"),
    text("user_id", null=True),
    text("resource_id", null=True),
    # Thousandths of a unit of the resource, times seconds.
    number("quantity"),
    text("lease_id", null=True),
    text("reason", null=True),
    # Whose use it was, as reported, if that is no user.
    text("login", null=True),
    # JSON: what each job adds, if the entry is for jobs.
    text("parts", null=True),
    Index(None, "allocation_id", "serial"),
)

# What moves the charged total, and is not the charge of a batch job.
BESIDE_JOBS = ledger.c.kind.in_([literal_column("'refund'"), literal_column("'correction'")]) | (
    (ledger.c.kind == literal_column("'charge'")) & ledger.c.parts.is_(None)
)
Index(
    "ix_ledger_beside_jobs",
    ledger.c.allocation_id,
    sqlite_where=BESIDE_JOBS,
    postgresql_where=BESIDE_JOBS,
)

balances = Table(
    "balances",
    metadata,
    reference("allocation_id", "allocations"),
    number("granted"),
    number("charged"),
    Column("held_by_jobs", BigInteger, nullable=False, server_default="0"),
    PrimaryKeyConstraint("allocation_id"),
)

# Charges by UTC day, for the pace of spending. What is already old when posted is left out.
daily_charges = Table(
    "daily_charges",
    metadata,
    text("allocation_id"),
    number("day"),
    number("charged"),
    PrimaryKeyConstraint("allocation_id", "day"),
    sqlite_with_rowid=False,
)

# Charges by user and resource. An empty id stands for none.
consumption = Table(
    "consumption",
    metadata,
    text("allocation_id"),
    text("user_id"),
    text("resource_id"),
    number("charged"),
    number("quantity"),
    PrimaryKeyConstraint("allocation_id", "user_id", "resource_id"),
    sqlite_with_rowid=False,
)
