"""A bare `tenure`: my balances, my pending jobs with their reasons, and my leases."""

from collections import defaultdict
from collections.abc import Callable

from tenure.cli import balance, lease_views
from tenure.cli.calls import call, each, identity
from tenure.cli.invocation import wants_json
from tenure.cli.output import View, print_table, text_of
from tenure.cli.terminal import note, print_json, say
from tenure.contract.leases import ListLeases
from tenure.contract.operation import Page, R
from tenure.contract.pending import ExplainPendingJobs, PendingJobs
from tenure.contract.reports import ListBalances
from tenure.core.wording import counted

_MOST_ROWS = 20


def show_home() -> None:
    me = identity().user
    if wants_json():
        lists = {"balances": each(ListBalances), "leases": each(ListLeases, user=me)}
        rows = {key: [row.model_dump(mode="json") for row in rows] for key, rows in lists.items()}
        print_json(
            {"user": me, **rows, "pending": call(ExplainPendingJobs).model_dump(mode="json")}
        )
        return
    _section("Balances", call(ListBalances, limit=_MOST_ROWS), balance.row_of, "tenure balance")
    if me:
        _pending(call(ExplainPendingJobs))
    leases = call(ListLeases, user=me, limit=_MOST_ROWS)
    _section("Leases", leases, lease_views.row_of, "tenure lease list")
    say("`tenure --help` lists the commands.")


def _section(title: str, page: Page[R], view: Callable[[R], View], command: str) -> None:
    say(f"{title}:" if page.items else f"{title}: none.")
    if page.items:
        print_table([view(item) for item in page.items])
    say(f"`{command}` lists the rest.\n" if page.next else "")


def _pending(pending: PendingJobs) -> None:
    """Jobs that wait for the same reasons are told of together."""
    alike = defaultdict(list)
    for job in pending.jobs:
        lines = [reason.message for reason in job.reasons]
        if not job.waiting_helps:
            lines.append("Waiting will not help.")
        elif job.estimated_start:
            lines.append(f"Slurm expects it to start {text_of(job.estimated_start)}.")
        alike[job.cluster, tuple(lines)].append(job.job)
    say("Pending jobs:" if alike else f"Pending jobs: {'unknown' if pending.errors else 'none'}.")
    for (cluster, reasons), ids in alike.items():
        say("\n    ".join([f"  {', '.join(ids)} on {cluster}", *reasons]))
    if pending.more:
        say(f"  And {counted(pending.more, 'other')}: ask with `tenure why --job ID`.")
    for error in pending.errors:
        note(f"Warning: {error}")
    say("")
