"""The kinds of column that the tables share."""

from typing import Any

from sqlalchemy import JSON, BigInteger, Column, ForeignKey, Integer, MetaData, Text

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
    }
)

# SQLite numbers rows only in a column that is declared INTEGER, which is 64 bits there.
Serial = BigInteger().with_variant(Integer, "sqlite")


def serial() -> Column[int]:
    """The order of insertion, by which lists are sorted and paged."""
    return Column("serial", Serial, primary_key=True)


def identity() -> tuple[Column[int], Column[str]]:
    return serial(), unique("id")


def unique(name: str) -> Column[str]:
    return Column(name, Text, nullable=False, unique=True)


def text(name: str, *, null: bool = False, index: bool = False) -> Column[str]:
    return Column(name, Text, nullable=null, index=index)


def number(name: str, *, null: bool = False, index: bool = False) -> Column[int]:
    """An amount, a time in seconds, or millionths of a service unit."""
    return Column(name, BigInteger, nullable=null, index=index)


def document(name: str, *, null: bool = False) -> Column[Any]:
    return Column(name, JSON(none_as_null=True), nullable=null)


def reference(name: str, table: str, *, null: bool = False, index: bool = False) -> Column[str]:
    return Column(name, Text, ForeignKey(f"{table}.id"), nullable=null, index=index)


def owner(name: str, table: str, *, index: bool = False) -> Column[str]:
    """Names a row with whose removal this one goes."""
    key = ForeignKey(f"{table}.id", ondelete="CASCADE")
    return Column(name, Text, key, nullable=False, index=index)


def term() -> tuple[Column[int], Column[int]]:
    """From when and until when; null is no bound."""
    return number("start", null=True), number("end", null=True)
