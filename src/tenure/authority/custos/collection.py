"""How one of Custos's collections is described, and the translations that they share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import ColumnElement, Select, Table

from tenure.authority import access
from tenure.authority.handlers import handler_of
from tenure.authority.reading import Reading, Record
from tenure.authority.records import mentions
from tenure.authority.writing import Writing
from tenure.contract.custos.bodies import NO_TIME, Body
from tenure.contract.fields import Status
from tenure.contract.operation import Operation, R, gives
from tenure.core.amounts import unit_of
from tenure.core.ledger.money import SU
from tenure.core.refusal import Refusal, invalid, quoted
from tenure.core.times import iso

View = dict[str, Any]


@dataclass(frozen=True)
class Collection:
    table: Table
    body: type[Body]
    required: Sequence[str]
    # The rows that the caller may see, with all that `view` needs.
    query: Callable[[Reading], Select[Any]]
    view: Callable[[Reading, Any], View]
    # Gives the new record's id.
    create: Callable[[Writing, Any], str]
    update: Callable[[Writing, Any, Any], None] | None = None
    delete: Callable[[Writing, Any], None] | None = None
    # The fields of the view by which lists are sorted.
    order: Sequence[str] = ()
    # Ways to select other than by a column's value.
    filters: Mapping[str, Callable[[str], ColumnElement[bool]]] = field(default_factory=dict)
    # Fields that read back as they were sent, until the column that they stand for changes.
    as_sent: Mapping[str, str] = field(default_factory=dict)
    # Otherwise only administrators write. If set, the functions above check the caller.
    for_managers: bool = False


def perform(tx: Reading, kind: type[Operation[R]], /, **fields: object) -> R:
    """One of Tenure's own operations, with its permissions. A field that is None is left out."""
    operation = kind.parse({name: value for name, value in fields.items() if value is not None})
    access.authorize(tx, operation)
    reply: R = handler_of(kind)(tx, operation)
    return reply


def refuse_repeat(tx: Reading, query: Select[Any], what: str, value: str) -> None:
    if tx.execute(query.limit(1)).first():
        raise Refusal("conflict", f"The {what} {quoted(value)} is taken.")


def refuse_move(body: Body, **present: str) -> None:
    for name, value in present.items():
        if gives(body, name) and getattr(body, name) != value:
            raise invalid(f"{name}: This cannot change. Delete the record, and make another.")


def status_in(text: str) -> Status:
    """Custos stores any text. What is not known to be active gives no access."""
    known: dict[str, Status] = {"ACTIVE": "active", "DELETED": "deleted"}
    return known.get(text.upper(), "inactive")


def amount_in(type_: str, units: int) -> str:
    return f"{units}GiB" if unit_of(type_) == unit_of("memory") else str(units)


def amount_out(type_: str, amount: int) -> int:
    """Rounded up, since 0 would mean no limit."""
    return -(-amount // unit_of(type_))


def su_in(number: float) -> str:
    return f"{number:.6f}"


def su_out(millionths: int) -> int | float:
    """Go cannot read 24.0 as an integer."""
    return millionths / SU if millionths % SU else millionths // SU


def time_out(time: int | None) -> str:
    return NO_TIME if time is None else iso(time)


def term_out(row: Record) -> View:
    return {"start_time": time_out(row.start), "end_time": time_out(row.end)}


def containing(*columns: ColumnElement[str]) -> Callable[[str], ColumnElement[bool]]:
    return lambda text: mentions(text, *columns)


def whole_su(millionths: int | None) -> int:
    """For Custos's integer fields, where 0 stands for no budget."""
    return (millionths or 0) // SU
