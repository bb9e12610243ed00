"""Deposits, transfers and corrections."""

from collections.abc import Iterator
from contextlib import contextmanager

from tenure.authority.allocations import history
from tenure.authority.allocations.showing import present_allocations
from tenure.authority.handlers import handler
from tenure.authority.money import ledger
from tenure.authority.reading import Reading, Record
from tenure.authority.records import find, find_resource, resource_name, stated
from tenure.authority.writing import Writing
from tenure.contract import money as contract
from tenure.contract.allocations import Allocation
from tenure.core.ledger.entries import Entry, Kind
from tenure.core.ledger.money import parse_su, plain_su, show_su
from tenure.core.refusal import Refusal, invalid
from tenure.formats.places import parsed
from tenure.store.tables import allocations, users


@handler
def make_deposit(tx: Writing, request: contract.Deposit) -> Allocation:
    allocation = _find_metered(tx, request.allocation)
    amount = _given_amount(request.amount, signed=True)
    if amount < 0:
        ledger.check_can_give_up(tx, allocation, -amount)
    with _with_diff(tx, allocation):
        deposit(tx, allocation, amount)
    return present_allocations(tx, [allocation])[0]


@handler
def transfer(tx: Writing, request: contract.Transfer) -> contract.Transferred:
    source, target = _find_metered(tx, request.source), _find_metered(tx, request.target)
    if source.id == target.id:
        raise invalid(f"A transfer needs two allocations, and both are {source.name}.")
    amount = _given_amount(request.amount, signed=False)
    ledger.check_can_give_up(tx, source, amount)
    for allocation, signed, way, other in (
        (source, -amount, "to", target),
        (target, amount, "from", source),
    ):
        reason = f"{way.title()} {other.name}" + (f": {tx.reason}" if tx.reason else "")
        entry = Entry(allocation.id, Kind.TRANSFER, signed, tx.now, tx.now, reason=reason)
        with _with_diff(tx, allocation):
            _post(tx, allocation, entry, {way: other.name})
    after = present_allocations(tx, [source, target])
    return contract.Transferred(source=after[0], target=after[1])


@handler
def correct_charges(tx: Writing, request: contract.CorrectCharges) -> Allocation:
    allocation = find(tx, allocations, request.allocation)
    amount = _given_amount(request.amount, signed=True)
    charged = ledger.balances_of(tx, [allocation])[0].charged
    if -amount > max(charged, 0):
        raise invalid(
            f"amount: {allocation.name} was charged {show_su(charged)}, and no more than that "
            "can be taken back. To add to its budget, make a deposit."
        )
    user = find(tx, users, request.user) if request.user else None
    resource = find_resource(tx, request.resource) if request.resource else None
    time = tx.time(request.at or "now", "at")
    if time > tx.now:
        raise invalid(f"at: {tx.show(time)} is still to come.")
    user_id, resource_id = (row.id if row else None for row in (user, resource))
    entry = Entry(
        allocation.id, Kind.CORRECTION, amount, time, time, user_id, resource_id, reason=tx.reason
    )
    details = {"user": user and user.name, "resource": resource and resource_name(tx, resource)}
    _post(tx, allocation, entry, stated(details))
    return present_allocations(tx, [allocation])[0]


def deposit(tx: Writing, allocation: Record, amount: int) -> None:
    """Add millionths of an SU to the budget, for `tx.reason`. An unmetered one becomes metered."""
    if allocation.service_units is None:
        tx.change(allocations, allocation, {"service_units": max(amount, 0)})
    entry = Entry(allocation.id, Kind.DEPOSIT, amount, tx.now, tx.now, reason=tx.reason)
    _post(tx, allocation, entry, {})


def bring_budget_to(tx: Writing, allocation: Record, total: int) -> None:
    """Deposit or withdraw the difference, even if that leaves less than is charged."""
    difference = total - ledger.posted_balance(tx, allocation.id).granted
    if difference or allocation.service_units is None:
        deposit(tx, allocation, difference)


@contextmanager
def _with_diff(tx: Writing, allocation: Record) -> Iterator[None]:
    """A diff is how a Custos client learns the present budget."""
    before = history.budget_of(tx, allocation)
    yield
    history.add_diff(tx, allocation.id, before, history.BUDGET_CHANGE)


def _post(tx: Writing, allocation: Record, entry: Entry, details: dict[str, object]) -> None:
    ledger.post_within_limit(tx, [entry])
    details = {"amount": plain_su(entry.amount)} | details
    tx.record(f"ledger.{entry.kind}", allocation.name, details, allocation=allocation)


def _given_amount(text: str, *, signed: bool) -> int:
    if amount := parsed("amount", parse_su, text, signed=signed):
        return amount
    raise invalid("amount: Zero would change nothing.")


def _find_metered(tx: Reading, ref: str) -> Record:
    allocation = find(tx, allocations, ref)
    if allocation.service_units is None:
        raise Refusal(
            "conflict",
            f"{allocation.name} is unmetered. Give it a budget first: "
            f"tenure allocation change {allocation.name} --service-units N",
        )
    return allocation
