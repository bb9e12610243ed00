"""What a report covers: which allocations, and which period."""

import re
from typing import Any

from sqlalchemy import Select

from tenure.authority import access, records
from tenure.authority.reading import Reading
from tenure.contract.reports import Period
from tenure.core.ledger.months import Month
from tenure.core.refusal import invalid, quoted
from tenure.store.tables import allocations

_MONTH = re.compile(r"(19[7-9][0-9]|[2-8][0-9]{3})[-/.](0?[1-9]|1[0-2])")
_MONTHS_AGO = {"this": 0, "last": 1}


def visible_allocations(
    tx: Reading, project: str | None, ends_by: str | None = None
) -> Select[Any]:
    query = allocations.select().where(access.in_visible_project(tx, allocations.c.project_id))
    query = records.narrowed(tx, query, project=project)
    if ends_by:
        last = tx.time(ends_by, "ends_by", end=True)
        query = query.where(allocations.c.end.between(tx.now + 1, last))
    return query


def period_of(tx: Reading, period: Period) -> tuple[int | None, int | None]:
    if period.month is None:
        term = records.given_term(tx, period)
        return term["start"], term["end"]
    if period.start or period.end:
        raise invalid("Give a month, or a start and an end, but not both.")
    return month_edges(tx, period.month)


def month_edges(tx: Reading, text: str) -> tuple[int, int]:
    words = text.strip().lower()
    if words in _MONTHS_AGO:
        month = Month.of(tx.now, tx.zone).plus(-_MONTHS_AGO[words])
    elif written := _MONTH.fullmatch(words):
        month = Month(int(written[1]), int(written[2]))
    else:
        raise invalid(f"month: {quoted(text)} is not a month. Write 2027-01, this or last.")
    return month.start(tx.zone), month.plus(1).start(tx.zone)
