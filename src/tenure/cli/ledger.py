"""`tenure ledger`."""

from typing import Annotated

import typer

from tenure.cli.calls import call, each
from tenure.cli.invocation import wants_json
from tenure.cli.options import DryRun, Key, OnlyAllocation, Reason, argument, option
from tenure.cli.output import View, print_table, show, show_list, su
from tenure.cli.reporting import Csv, Last, latest, print_csv
from tenure.cli.terminal import say
from tenure.cli.usage import job_row
from tenure.contract.allocations import Allocation
from tenure.contract.money import (
    CorrectCharges,
    Deposit,
    EntryKind,
    LedgerEntry,
    ListLedger,
    RefundJobs,
    Transfer,
)
from tenure.core.wording import counted

app = typer.Typer()

# So that a negative amount is not taken for an option.
_SIGNED = {"ignore_unknown_options": True}

AllocationName = Annotated[str, argument("ALLOCATION")]
Why = Annotated[str, option("TEXT", "Why. Statements show it.")]


@app.command("list")
def list_entries(
    allocation: AllocationName,
    kind: Annotated[EntryKind | None, typer.Option(help="Only entries of this kind.")] = None,
    last: Last = None,
    csv: Csv = False,
) -> None:
    """List an allocation's entries, the newest first."""
    found = each(ListLedger, allocation=allocation, kind=kind)
    entries = latest(found, last, is_for_program=csv or wants_json())
    if csv:
        print_csv(LedgerEntry.model_fields, map(dict, entries))
    else:
        show_list(entries, _row, f"{allocation} has no such entries.")


@app.command(context_settings=_SIGNED)
def deposit(
    allocation: AllocationName,
    amount: Annotated[str, argument("SU", "A negative amount withdraws.")],
    reason: Reason = None,
    key: Key = None,
) -> None:
    """Add to a budget."""
    after = call(Deposit, key=key, allocation=allocation, amount=amount, reason=reason)
    show(after, headline=_standing(after))


@app.command()
def transfer(
    source: Annotated[str, argument("FROM", "The allocation that gives.")],
    target: Annotated[str, argument("TO", "The allocation that receives.")],
    amount: Annotated[str, argument("SU", "How much.")],
    reason: Reason = None,
    key: Key = None,
) -> None:
    """Move budget that is neither charged nor held."""
    after = call(Transfer, key=key, source=source, target=target, amount=amount, reason=reason)
    show(after, headline=f"{_standing(after.source)}\n{_standing(after.target)}")


@app.command(context_settings=_SIGNED)
def correct(
    allocation: AllocationName,
    amount: Annotated[str, argument("SU", "Charged on top; a negative amount is given back.")],
    reason: Why,
    user: Annotated[str | None, option("NAME", "The member whom it concerns.")] = None,
    resource: Annotated[str | None, option("NAME", "The resource that it concerns.")] = None,
    at: Annotated[str | None, option("TIME", "Its date on statements.")] = None,
    key: Key = None,
) -> None:
    """Charge an allocation more, or less."""
    after = call(
        CorrectCharges,
        key=key,
        allocation=allocation,
        amount=amount,
        reason=reason,
        user=user,
        resource=resource,
        at=at,
    )
    show(after, headline=_standing(after))


@app.command()
def refund(
    cluster: Annotated[str, argument("CLUSTER", "Where the jobs ran.")],
    reason: Why,
    jobs: Annotated[list[str] | None, argument("[JOB...]", "Ids, such as 15 or 15_2.")] = None,
    start: Annotated[str | None, option("TIME", "Jobs that ran between this and --end.")] = None,
    end: Annotated[str | None, option("TIME", "A bare date is included.")] = None,
    allocation: OnlyAllocation = None,
    state: Annotated[str | None, option("TEXT", "Only in this state, such as NODE_FAIL.")] = None,
    nodes: Annotated[str | None, option("LIST", "Only those that used one of these.")] = None,
    dry_run: DryRun = False,
) -> None:
    """Give back the whole charge of chosen jobs, once."""
    refunded = call(
        RefundJobs,
        cluster=cluster,
        jobs=[id_ for word in jobs or () for id_ in word.split(",") if id_],
        start=start,
        end=end,
        allocation=allocation,
        state=state,
        nodes=nodes,
        reason=reason,
        dry_run=dry_run,
    )
    if refunded.jobs and not wants_json():
        print_table([job_row(job) for job in refunded.jobs])
        say()
    done = f"{'Would refund' if dry_run else 'Refunded'} {su(refunded.amount)}"
    headline = f"{done} for {counted(len(refunded.jobs), 'job')}."
    if refunded.already_refunded:
        headline += f" {counted(refunded.already_refunded, 'job')} had been refunded before."
    show(refunded, headline=headline)


def _standing(allocation: Allocation) -> str:
    charged = f"{allocation.name} has {su(allocation.charged)} charged"
    if allocation.granted is None:
        return f"{charged}."
    return f"{charged}, and {su(allocation.available)} left of {su(allocation.granted)}."


def _row(entry: LedgerEntry) -> View:
    return {
        "for": entry.start,
        "kind": entry.kind,
        "amount": entry.amount,
        "user": entry.user,
        "resource": entry.resource,
        "job": entry.job or (f"{entry.jobs:,} jobs" if entry.jobs else None),
        "lease": entry.lease,
        "reason": entry.reason,
    }
