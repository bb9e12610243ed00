"""Statements: where a budget stood, what came and went in a period, and where that leaves it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from tenure.authority import records
from tenure.authority.handlers import handler
from tenure.authority.reading import Reading, Record
from tenure.authority.reports.scope import month_edges, period_of, visible_allocations
from tenure.authority.reports.sums import DAWN, Names, Sum, hours, sums
from tenure.contract import reports as contract
from tenure.contract.operation import Page
from tenure.core.ledger.entries import GRANTING, Kind
from tenure.core.ledger.money import decimal_su
from tenure.core.times import moment
from tenure.store.tables import allocations, projects

_KINDS: list[str] = list(Kind)


@handler
def show_statement(tx: Reading, request: contract.ShowStatement) -> contract.Statement:
    allocation = records.find(tx, allocations, request.allocation)
    return _statements(tx, [allocation], *_period(tx, request))[0]


@handler
def list_statements(tx: Reading, request: contract.ListStatements) -> Page[contract.Statement]:
    query, period = visible_allocations(tx, request.project), _period(tx, request)
    return records.page(
        tx, request, query, allocations.c.serial, lambda rows: _statements(tx, rows, *period)
    )


def _period(tx: Reading, request: contract.Period) -> tuple[int, int]:
    start, end = period_of(tx, request)
    if start is None and end is None:
        return month_edges(tx, "this")
    # Without an end, it has what was posted this very second too.
    start, end = start or 0, tx.now + 1 if end is None else end
    records.check_order(tx, start, end)
    return start, end


def _statements(
    tx: Reading, rows: Sequence[Record], start: int, end: int
) -> list[contract.Statement]:
    opening: Counter[str] = Counter()
    within = defaultdict(list)
    for total in sums(tx, lambda id_: id_.in_([row.id for row in rows]), (DAWN, start, end)):
        heading = total.heading
        if heading.period:
            within[heading.allocation_id].append(total)
        else:
            opening[heading.allocation_id] += total.amount * (1 if heading.kind in GRANTING else -1)
    names = Names(tx, (total.heading.user_id for own in within.values() for total in own))
    project_names = records.names_of(tx, projects, [row.project_id for row in rows])
    statements = []
    for row in rows:
        own, is_metered = within[row.id], row.service_units is not None
        deposits = sum(total.amount for total in own if total.heading.kind in GRANTING)
        charges = sum(total.amount for total in own) - deposits
        statements.append(
            contract.Statement(
                allocation=row.name,
                project=project_names[row.project_id],
                start=moment(start),
                end=moment(end),
                opening=decimal_su(opening[row.id]) if is_metered else None,
                deposits=decimal_su(deposits),
                charges=decimal_su(charges),
                closing=decimal_su(opening[row.id] + deposits - charges) if is_metered else None,
                lines=_lines(own, names),
            )
        )
    return statements


def _lines(totals: Iterable[Sum], names: Names) -> list[contract.StatementLine]:
    """A login that became a user's name later shares that user's lines."""
    lines: defaultdict[tuple[int, str, str, str], list[int]] = defaultdict(lambda: [0, 0])
    for heading, amount, quantity in totals:
        user = names.user(heading.user_id, heading.login) or ""
        resource = names.resource(heading.resource_id) or ""
        line = lines[_KINDS.index(heading.kind), user, resource, heading.reason or ""]
        line[0] += amount
        line[1] += quantity
    return [
        contract.StatementLine(
            kind=str(_KINDS[kind]),
            user=user or None,
            resource=resource or None,
            hours=hours(quantity) if quantity else None,
            amount=decimal_su(amount),
            reason=reason or None,
        )
        for (kind, user, resource, reason), (amount, quantity) in sorted(lines.items())
    ]
