"""Showing replies: as JSON for programs, and in the site's time zone for people."""

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime, tzinfo
from decimal import Decimal

from tenure.cli import calls, invocation, tables
from tenure.cli.terminal import note, print_json, printable, say, width
from tenure.contract.operation import R, Removed
from tenure.core.amounts import GIB, unit_of
from tenure.core.times import seconds_of, show_time
from tenure.formats.times import parse_zone

# Labels and their values, which `text_of` spells.
View = Mapping[str, object]


def show(reply: R, view: Callable[[R], View] | None = None, headline: str | None = None) -> None:
    """One record. After a write, the headline says what happened."""
    if invocation.wants_json():
        print_json(reply.model_dump(mode="json"))
        return
    if headline:
        say(headline)
    if view:
        print_fields(view(reply))


def show_list(replies: Iterable[R], view: Callable[[R], View], if_empty: str) -> None:
    if invocation.wants_json():
        print_json([reply.model_dump(mode="json") for reply in replies])
    elif rows := [view(reply) for reply in replies]:
        print_table(rows)
    else:
        note(if_empty)


def show_removed(reply: Removed, what: str) -> None:
    show(reply, headline=f"Removed {what}.")


def print_fields(view: View) -> None:
    texts = {label: text for label, value in view.items() if (text := text_of(value))}
    for line in tables.fields(texts, width()):
        print(line)


def print_table(rows: list[View]) -> None:
    """A column that is empty in every row is left out, and times are given to the minute."""
    texts = [{label: text_of(_to_minute(value)) for label, value in row.items()} for row in rows]
    labels = [label for label in rows[0] if any(row[label] for row in texts)]
    numeric = {label for label in labels if any(_is_number(row[label]) for row in rows)}
    kept = [{label: row[label] for label in labels} for row in texts]
    for line in tables.table(kept, width(), numeric):
        print(line)


def text_of(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case int() | float() | Decimal():
            return _number(value)
        case datetime():
            return show_time(seconds_of(value), zone())
        case list():
            return ", ".join(map(text_of, value))
        case dict():
            return ", ".join(f"{text_of(key)}={text_of(item)}" for key, item in value.items())
    return printable(str(value))


def su(amount: Decimal | None) -> str | None:
    return None if amount is None else f"{_number(amount)} SU"


def amounts(by_type: Mapping[str, int | float]) -> list[str]:
    """`64 cpu`, `256 GiB memory`."""
    return [
        f"{_number(round(units, 3))} {'GiB ' * (unit_of(type_) == GIB)}{type_}"
        for type_, units in by_type.items()
    ]


@invocation.once
def zone() -> tzinfo:
    return parse_zone(calls.identity().timezone)


def _number(value: int | float | Decimal) -> str:
    text = f"{Decimal(str(value)):,f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def _is_number(value: object) -> bool:
    return type(value) in (int, float, Decimal)


def _to_minute(value: object) -> object:
    return value.replace(second=0) if isinstance(value, datetime) else value
