"""Finding, naming, listing and describing records: what all subjects do alike."""

import re
import unicodedata
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError
from sqlalchemy import Column, ColumnElement, Select, Table, bindparam, func, or_, select

from tenure.authority.reading import Reading, Record
from tenure.contract.fields import Name
from tenure.contract.operation import Input, Listing, Page, R, gives, reply_type
from tenure.core.ledger.money import decimal_su, parse_su, plain_su
from tenure.core.refusal import Refusal, invalid, quoted, suggestion
from tenure.core.times import iso, moment
from tenure.formats.places import parsed
from tenure.store.among import is_among_parameter
from tenure.store.tables import allocations, clusters, leases, projects, resources, users

_LONGEST_DERIVED_NAME = 48
_MOST_NAMED = 5
_NAME: TypeAdapter[str] = TypeAdapter(Name, config={"defer_build": True})
_TIMES = {"start", "end", "expires"}
_MONEY = {"service_units", "more", "cap", "rate"}
_FILTERS = {"allocation": allocations, "cluster": clusters, "project": projects, "user": users}
_LEASE = leases.select().where(leases.c.id == bindparam("id"))


def find(tx: Reading, table: Table, ref: str) -> Record:
    """The record with this name or id."""
    if row := lookup(tx, table, ref):
        return row
    hint = ""
    if "name" in table.c and (tx.caller.is_admin or table is clusters):
        hint = suggestion(ref, tx.execute(select(table.c.name).limit(1000)).scalars())
    raise not_found(table, ref, hint)


def lookup(tx: Reading, table: Table, ref: str) -> Record | None:
    return (tx.row(table, name=ref) if "name" in table.c else None) or tx.row(table, id=ref)


def find_resource(tx: Reading, ref: str) -> Record:
    """By `cluster/name`, by id, or by a name that only one resource has."""
    everything = tx.rows(resources)
    found = [row for row in everything if ref == row.id or ref == resource_name(tx, row)]
    found = found or [row for row in everything if row.name == ref]
    if len(found) == 1:
        return found[0]
    if found:
        choices = " or ".join(resource_name(tx, row) if row.cluster_id else row.id for row in found)
        raise invalid(f"Several resources are named {ref}. Write {choices}.")
    raise not_found(resources, ref, suggestion(ref, (resource_name(tx, r) for r in everything)))


def resource_name(tx: Reading, resource: Record) -> str:
    if resource.cluster_id is None:
        return str(resource.name)
    return f"{by_id(tx, clusters)[resource.cluster_id].name}/{resource.name}"


def by_id(tx: Reading, table: Table) -> Mapping[str, Record]:
    """All of a table that is always small, in one query."""
    return tx.derived(table, lambda: {row.id: row for row in tx.rows(table)})


def find_lease_row(tx: Reading, id_: str) -> Record:
    if row := tx.execute(_LEASE, {"id": id_}).first():
        return row
    raise not_found(leases, id_)


def not_found(table: Table, ref: str, hint: str = "") -> Refusal:
    return Refusal("not_found", f"There is no {_noun(table)} {quoted(ref)}.{hint}")


def new_id(tx: Reading, table: Table, chosen: str | None = None) -> str:
    if chosen is None:
        return str(uuid.uuid4())
    if tx.row(table, id=chosen) if table is resources else lookup(tx, table, chosen):
        raise _taken(table, chosen)
    return chosen


def new_name(tx: Reading, table: Table, chosen: str | None, hint: str | None = None) -> str:
    """The name chosen, if no name or id is the same; or else a free one made from the hint."""
    if chosen is not None:
        if owner := owner_of_name(tx, table, chosen):
            raise _taken(table, chosen if chosen == owner.id else owner.name)
        return chosen
    plain = unicodedata.normalize("NFKD", hint or "").encode("ascii", "ignore").decode().lower()
    stem = re.sub(r"[^a-z0-9_.]+", "-", plain)[:_LONGEST_DERIVED_NAME].strip("-.") or _noun(table)
    name, number = stem, 1
    while owner_of_name(tx, table, name):
        alike = select(func.count()).where(table.c.name.startswith(stem, autoescape=True))
        number = max(number, tx.execute(alike).scalar_one()) + 1
        name = f"{stem}-{number}"
    return name


def free_name(tx: Reading, table: Table, wanted: str) -> str:
    """The name itself, if it is legal and free; or else one made from it."""
    is_usable = is_name(wanted) and not owner_of_name(tx, table, wanted)
    return wanted if is_usable else new_name(tx, table, None, wanted)


def is_name(text: str) -> bool:
    try:
        _NAME.validate_python(text)
    except ValidationError:
        return False
    return True


def renamed(tx: Reading, table: Table, row: Record, name: str | None) -> dict[str, str]:
    if name is None or name == row.name:
        return {}
    is_own = owner_of_name(tx, table, name) == row
    return {"name": name if is_own else new_name(tx, table, name)}


def owner_of_name(tx: Reading, table: Table, name: str) -> Record | None:
    in_any_case = tx.row(table, lower_name=name.lower()) if "lower_name" in table.c else None
    return lookup(tx, table, name) or in_any_case


def given(request: Input, *fields: str) -> dict[str, Any]:
    return {field: getattr(request, field) for field in fields if gives(request, field)}


def given_term(tx: Reading, request: Input, row: Record | None = None) -> dict[str, int | None]:
    """The start and end that the request gives, and otherwise those of the row."""
    start, end = (
        tx.optional_time(getattr(request, edge), edge, end=edge == "end")
        if gives(request, edge)
        else getattr(row, edge, None)
        for edge in ("start", "end")
    )
    check_order(tx, start, end)
    return {"start": start, "end": end}


def check_order(tx: Reading, start: int | None, end: int | None) -> None:
    if start is not None and end is not None and end <= start:
        raise invalid(f"The end, {tx.show(end)}, is not after the start, {tx.show(start)}.")


def check_is_ahead(tx: Reading, field: str, time: int | None) -> None:
    if time is not None and time <= tx.now:
        raise invalid(f"{field}: {tx.show(time)} has passed.")


def is_in_term(row: Record, time: int) -> bool:
    return (row.start or 0) <= time and (row.end is None or time < row.end)


def refuse_if_needed(tx: Reading, subject: str, noun: str, names: Select[Any], advice: str) -> None:
    """Refuse a removal if the query finds the names of anything that needs the subject."""
    refuse_naming(subject, noun, tx.execute(names.limit(_MOST_NAMED + 1)).scalars().all(), advice)


def refuse_naming(subject: str, noun: str, found: Sequence[str], advice: str) -> None:
    if found:
        more = " and more" if len(found) > _MOST_NAMED else ""
        listed = f"{noun}{'s' if len(found) > 1 else ''} {', '.join(found[:_MOST_NAMED])}{more}"
        raise Refusal(
            "conflict", f"{subject} is needed by {listed}. {advice}", needed_by=found[:_MOST_NAMED]
        )


def narrowed(tx: Reading, query: Select[Any], **refs: str | None) -> Select[Any]:
    """To the rows of each record that is named, as by `cluster="hpc"`."""
    for noun, ref in refs.items():
        if ref:
            query = query.filter_by(**{f"{noun}_id": find(tx, _FILTERS[noun], ref).id})
    return query


def page(
    tx: Reading,
    listing: Listing[R],
    query: Select[Any],
    order: Column[int],
    present: Callable[[Sequence[Record]], list[R]],
    *,
    newest_first: bool = False,
) -> Page[R]:
    """One page of the query, whose rows must have the `order` column."""
    if listing.after is not None:
        after = int(listing.after)
        query = query.where(order < after if newest_first else order > after)
    query = query.order_by(order.desc() if newest_first else order).limit(listing.limit + 1)
    rows = tx.execute(query).all()
    shown = rows[: listing.limit]
    cursor = str(shown[-1]._mapping[order]) if len(rows) > len(shown) else None
    return reply_type(type(listing))(items=present(shown), next=cursor)


def rows_among(tx: Reading, column: Column[Any], values: Iterable[Any]) -> Sequence[Record]:
    """The rows whose column has one of the values, in one query."""
    return tx.execute(_select_among(column), {"values": list(set(values) - {None})}).all()


def lasts_past(table: Table, time: int) -> ColumnElement[bool]:
    return table.c.end.is_(None) | (table.c.end > time)


def mentions(text: str, *columns: ColumnElement[Any]) -> ColumnElement[bool]:
    return or_(*(column.icontains(text, autoescape=True) for column in columns))


def names_of(tx: Reading, table: Table, ids: Iterable[str | None]) -> dict[str | None, str]:
    found = tx.execute(_select_names(table), {"ids": list(set(ids) - {None})})
    return dict(found.all())


def optional_moment(time: int | None) -> datetime | None:
    return None if time is None else moment(time)


def optional_su(millionths: int | None) -> Decimal | None:
    return None if millionths is None else decimal_su(millionths)


def given_su(request: Input, field: str) -> dict[str, int | None]:
    texts = given(request, field).items()
    return {name: None if text is None else parsed(name, parse_su, text) for name, text in texts}


def stated(values: Mapping[str, Any]) -> dict[str, Any]:
    """A new record's values, as the journal shows them."""
    return {k: _shown(k, value) for k, value in values.items() if value not in (None, {}, [])}


def differences(changed: Mapping[str, tuple[Any, Any]]) -> dict[str, Any]:
    """What `Writing.change` did, as the journal shows it."""
    return {k: {"from": _shown(k, old), "to": _shown(k, new)} for k, (old, new) in changed.items()}


def _shown(column: str, value: Any) -> Any:
    if value is None or column not in _TIMES | _MONEY:
        return value
    return iso(value) if column in _TIMES else plain_su(value)


def _taken(table: Table, ref: str) -> Refusal:
    return Refusal("conflict", f"The {_noun(table)} {quoted(ref)} already exists.")


def _noun(table: Table) -> str:
    return table.name.removesuffix("s")


@cache
def _select_names(table: Table) -> Select[Any, Any]:
    return select(table.c.id, table.c.name).where(is_among_parameter(table.c.id, "ids"))


@cache
def _select_among(column: Column[Any]) -> Select[Any]:
    among = is_among_parameter(column, "values")
    return column.table.select().where(among).order_by(*column.table.primary_key)
