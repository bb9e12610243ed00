"""`tenure usage compare`."""

from decimal import Decimal
from typing import Annotated

from tenure.cli.calls import call
from tenure.cli.invocation import wants_json
from tenure.cli.options import argument, option
from tenure.cli.output import View, print_table, show, text_of
from tenure.cli.reporting import From, Until
from tenure.contract.connectors import AccountTotals, CompareUsage, ShowStatus
from tenure.core.refusal import invalid
from tenure.core.times import HOUR
from tenure.core.wording import counted


def compare(
    cluster: Annotated[str | None, argument("[CLUSTER]", "Needed if several run Slurm.")] = None,
    start: From = None,
    end: Until = None,
    type_: Annotated[
        str | None, option("TYPE", "cpu (the default), gpu or billing.", "--type")
    ] = None,
) -> None:
    """Show each account's hours beside Slurm's own total, by default for the last 30 days."""
    cluster = cluster or _only_cluster()
    compared = call(CompareUsage, cluster=cluster, start=start, end=end, type=type_)
    rows = [_row(totals) for totals in compared.accounts]
    if rows and not wants_json():
        print_table(rows)
    differing = sum(bool(row["difference"]) for row in rows)
    period = f"from {text_of(compared.start)} to {text_of(compared.end)}"
    verdict = f"They differ for {differing:,} of {counted(len(rows), 'account')}."
    show(compared, headline=f"Hours of {compared.type} {period}. {verdict if rows else 'None.'}")


def _only_cluster() -> str:
    names = [status.cluster for status in call(ShowStatus).connectors if status.kind == "slurm"]
    if not names:
        raise invalid("No cluster here has a Slurm connector.")
    if len(names) > 1:
        raise invalid(f"Name the cluster: one of {', '.join(names)}.", choices=names)
    return names[0]


def _row(totals: AccountTotals) -> View:
    return {
        "account": totals.account,
        "allocation": totals.allocation,
        "tenure": _hours(totals.tenure_seconds),
        "slurm": _hours(totals.slurm_seconds),
        "difference": _hours(totals.tenure_seconds - totals.slurm_seconds),
    }


def _hours(seconds: int) -> Decimal:
    return round(Decimal(seconds) / HOUR, 2) + 0
