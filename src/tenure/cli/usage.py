"""`tenure usage`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperGroup

from tenure.cli.calls import call, each
from tenure.cli.comparison import compare
from tenure.cli.invocation import wants_json
from tenure.cli.options import (
    DryRun,
    OnlyAllocation,
    OnlyCluster,
    OnlyProject,
    OnlyUser,
    argument,
    flag,
    option,
)
from tenure.cli.output import View, print_table, show, show_list, su
from tenure.cli.reporting import Csv, From, Last, Month, Until, latest, print_csv
from tenure.cli.terminal import note, say
from tenure.contract.reports import Grouping, SummarizeUsage, UsageSummary
from tenure.contract.usage import Job, ListJobs
from tenure.core import hostlist
from tenure.core.amounts import GIB, unit_of
from tenure.core.times import HOUR
from tenure.core.wording import counted

if TYPE_CHECKING:
    from tenure.cli.importing import Imported

_MOST_NAMED = 10


class _ReportsWhenBare(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        self.no_args_is_help = False
        return super().parse_args(ctx, args)


app = typer.Typer(cls=_ReportsWhenBare)
app.command("compare")(compare)


@app.callback(invoke_without_command=True)
def summarize(
    context: typer.Context,
    by: Annotated[Grouping, typer.Option(help="What each row adds up.")] = "member",
    allocation: OnlyAllocation = None,
    project: OnlyProject = None,
    month: Month = None,
    start: From = None,
    end: Until = None,
    csv: Csv = False,
) -> None:
    if context.invoked_subcommand:
        if any((allocation, project, month, start, end, csv, by != "member")):
            context.fail(f"Put the options after `{context.invoked_subcommand}`.")
        return
    summary = call(
        SummarizeUsage,
        by=by,
        allocation=allocation,
        project=project,
        month=month,
        start=start,
        end=end,
    )
    rows = _summary_rows(summary)
    if csv:
        print_csv(rows[0] if rows else (by, "charged"), rows)
    elif wants_json():
        show(summary)
    elif rows:
        print_table([*rows, dict.fromkeys(rows[0]) | {by: "Total", "charged": summary.charged}])
    else:
        note("Nothing was charged.")


@app.command("import")
def import_usage(
    cluster: Annotated[str, argument("CLUSTER", "Where the jobs ran.")],
    file: Annotated[
        Path, argument("FILE", "The output of sacct; it may be gzipped, or - for a pipe.")
    ],
    columns: Annotated[str | None, option("LIST", "The columns of a file with no header.")] = None,
    dry_run: DryRun = False,
) -> None:
    """Record and charge the jobs in sacct's output. Files may overlap: each job counts once."""
    from tenure.cli.importing import import_file

    file = Path("/dev/stdin") if file == Path("-") else file
    imported = import_file(cluster, file, columns.split(",") if columns else None, dry_run)
    read = f"Read {counted(imported.jobs, 'job')}"
    show(imported, _import_fields, f"{read}. Nothing was changed." if dry_run else f"{read}.")
    if imported.in_future:
        note(
            f"Warning: {counted(imported.in_future, 'job')} of this file would end in the future, "
            f"and such jobs are charged as dated. Is the time zone of {cluster} right?"
        )
    if not wants_json():
        _advise(imported, cluster)


app.command("compare")(compare)


@app.command("jobs")
def list_jobs(
    job: Annotated[str | None, argument("[ID]", "Only the runs of this job.")] = None,
    cluster: OnlyCluster = None,
    allocation: OnlyAllocation = None,
    user: OnlyUser = None,
    start: From = None,
    end: Until = None,
    unmatched: Annotated[bool, flag("--unmatched", "Only those with an unknown account.")] = False,
    last: Last = None,
    csv: Csv = False,
) -> None:
    """List jobs and their charges, the last recorded first."""
    found = each(
        ListJobs,
        job=job,
        cluster=cluster,
        allocation=allocation,
        user=user,
        start=start,
        end=end,
        unmatched=unmatched,
    )
    jobs = latest(found, last, is_for_program=csv or wants_json())
    if csv:
        rows = (dict(job, nodes=hostlist.compress(job.nodes)) for job in jobs)
        print_csv(Job.model_fields, rows)
    else:
        show_list(jobs, job_row, "There are no such jobs.")


def job_row(job: Job) -> View:
    return {
        "job": job.label,
        "allocation": job.allocation or f"({job.account or 'no account'})",
        "user": job.user,
        "charged": job.charged,
        "held": job.held or None,
        "refunded": job.refunded or None,
        "state": job.state,
        "start": job.start,
        "hours": round(job.seconds / HOUR, 2),
    }


def _summary_rows(summary: UsageSummary) -> list[View]:
    types = sorted({type_ for row in summary.rows for type_ in row.hours})
    labels = {t: f"{t} {'GiB-' * (unit_of(t) == GIB)}hours" for t in types}
    return [
        {summary.by: row.name or "(none)", "charged": row.charged}
        | {label: row.hours.get(type_) for type_, label in labels.items()}
        for row in summary.rows
    ]


def _import_fields(imported: "Imported") -> View:
    return {
        "new": imported.new,
        "updated": imported.updated or None,
        "never started": imported.not_started or None,
        "before their allocation": imported.before_start or None,
        "of an unknown account": imported.unmatched or None,
        "of no resource": imported.unpriced or None,
        "dated in the future": imported.in_future or None,
        "of other clusters": imported.other_clusters,
        "too large to be real": imported.too_large,
        "bad rows": imported.bad or None,
        "CPU-hours in the file": round(imported.cpu_seconds / HOUR, 2),
        "would be charged" if imported.dry_run else "charged": su(imported.charged),
    }


def _advise(imported: "Imported", cluster: str) -> None:
    if unknown := imported.unknown_accounts:
        named = [f"{name or '(none)'} ({count:,})" for name, count in unknown.items()]
        more = f" and {len(named) - _MOST_NAMED:,} more" if named[_MOST_NAMED:] else ""
        say(f"\nUnknown accounts: {', '.join(named[:_MOST_NAMED])}{more}.")
        say("Their jobs are kept, and are charged when you map them:")
        say(f"  tenure account map {shlex.quote(cluster)} ACCOUNT --allocation NAME")
    if imported.unpriced:
        say(f"\nNo resource of {cluster} covers {counted(imported.unpriced, 'job')}.")
        say("To charge them, add one with `tenure resource add`, and import the file again.")
