"""Who spent it, on what, and when."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from sqlalchemy import func, select

from tenure.authority import access, records
from tenure.authority.handlers import handler
from tenure.authority.reading import Reading
from tenure.authority.reports.scope import period_of, visible_allocations
from tenure.authority.reports.sums import DAWN, DUSK, Among, Heading, Names, Sum, hours, sums
from tenure.contract import reports as contract
from tenure.core.ledger.entries import GRANTING
from tenure.core.ledger.money import decimal_su
from tenure.core.ledger.months import Month
from tenure.core.refusal import Refusal, invalid
from tenure.store.tables import allocations, leases, ledger, resources

MAX_MONTHS = 1200


@handler
def summarize_usage(tx: Reading, request: contract.SummarizeUsage) -> contract.UsageSummary:
    among, (start, end) = _among(tx, request), period_of(tx, request)
    edges = [DAWN if start is None else start, DUSK if end is None else end]
    months = _months(tx, among, *edges) if request.by == "month" else []
    edges[1:1] = (month.start(tx.zone) for month in months[1:])
    totals = [total for total in sums(tx, among, edges) if total.heading.kind not in GRANTING]
    rows = _rows(tx, totals, _name_of_heading(tx, request.by, totals, months))
    return contract.UsageSummary(
        by=request.by,
        start=records.optional_moment(start),
        end=records.optional_moment(end),
        charged=decimal_su(sum(total.amount for total in totals)),
        rows=sorted(rows, key=lambda row: (0 if months else -row.charged, row.name or "")),
    )


def _among(tx: Reading, request: contract.SummarizeUsage) -> Among:
    query = visible_allocations(tx, request.project).with_only_columns(allocations.c.id)
    if request.allocation:
        allocation = records.find(tx, allocations, request.allocation)
        if not access.sees(tx, allocation.project_id):
            raise Refusal("forbidden", f"{tx.caller.name} may not see another project's usage.")
        query = query.where(allocations.c.id == allocation.id)
    return lambda id_: id_.in_(query)


def _months(tx: Reading, among: Among, start: int, end: int) -> list[Month]:
    """From the first month of the period that can have a charge to the last."""
    posted = select(func.min(ledger.c.start), func.max(ledger.c.end))
    unposted = select(func.min(leases.c.posted_until)).where(leases.c.open)
    known = (
        *tx.execute(posted.where(among(ledger.c.allocation_id))).one(),
        tx.execute(unposted.where(among(leases.c.allocation_id))).scalar(),
        tx.now,
    )
    times = [min(max(time, start), end - 1) for time in known if time is not None]
    first, last = Month.of(min(times), tx.zone), Month.of(max(times), tx.zone)
    count = (last.year - first.year) * 12 + last.number - first.number + 1
    if count > MAX_MONTHS:
        raise invalid(
            f"The ledger runs from {first} to {last}. Ask for at most {MAX_MONTHS:,} months."
        )
    return [first.plus(later) for later in range(count)]


def _name_of_heading(
    tx: Reading, by: contract.Grouping, totals: Sequence[Sum], months: Sequence[Month]
) -> Callable[[Heading], str | None]:
    if by == "month":
        return lambda heading: str(months[heading.period])
    if by == "allocation":
        known = {
            row.id: row.name for row in tx.execute(select(allocations.c.id, allocations.c.name))
        }
        return lambda heading: known[heading.allocation_id]
    if by == "resource":
        of_resources = Names(tx, ())
        return lambda heading: of_resources.resource(heading.resource_id)
    names = Names(tx, (total.heading.user_id for total in totals))
    return lambda heading: names.user(heading.user_id, heading.login)


def _rows(
    tx: Reading, totals: Sequence[Sum], name_of: Callable[[Heading], str | None]
) -> list[contract.UsageRow]:
    types = {id_: row.type for id_, row in records.by_id(tx, resources).items()}
    charged: Counter[str | None] = Counter()
    used: defaultdict[str | None, Counter[str]] = defaultdict(Counter)
    for heading, amount, quantity in totals:
        name = name_of(heading)
        charged[name] += amount
        if type_ := types.get(heading.resource_id or ""):
            used[name][type_] += quantity
    return [
        contract.UsageRow(
            name=name,
            charged=decimal_su(amount),
            hours={type_: hours(n) for type_, n in sorted(used[name].items()) if n},
        )
        for name, amount in charged.items()
    ]
