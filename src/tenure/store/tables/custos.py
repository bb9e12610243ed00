"""What Custos's records have and Tenure's own do not."""

from typing import Any

from sqlalchemy import Boolean, Column, Table

from tenure.store.tables.columns import document, identity, metadata, number, reference, text


def as_sent() -> Column[Any]:
    """Fields as a Custos client spelled them, each with the value that it then stood for."""
    return document("as_sent", null=True)


def hidden() -> Column[bool]:
    """Deleted, as far as a Custos client can tell."""
    return Column("hidden", Boolean, nullable=False, default=False)


organizations = Table(
    "organizations",
    metadata,
    *identity(),
    text("name"),
    text("originated_id", null=True, index=True),
)

# The history of an allocation's budget and status, and clients' notes on it.
diffs = Table(
    "diffs",
    metadata,
    *identity(),
    reference("allocation_id", "allocations", index=True),
    number("at"),
    text("type"),
    text("status"),
    text("description", null=True),
    # The budget before and after; null is unmetered. In a note they are the same.
    number("before", null=True),
    number("after", null=True),
    hidden(),
)
