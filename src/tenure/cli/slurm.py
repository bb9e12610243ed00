"""`tenure slurm`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from tenure.cli.adoption import import_slurm
from tenure.cli.calls import call
from tenure.cli.options import argument, flag
from tenure.cli.output import show
from tenure.contract.connectors import ApplySlurm, BackEndChange, PassReport, PlanSlurm
from tenure.core.wording import counted

app = typer.Typer()
app.command("import")(import_slurm)

Cluster = Annotated[str, argument("CLUSTER")]

_SIGNS = {"add": "+", "change": "~", "remove": "-"}


@app.command("plan")
def plan(cluster: Cluster) -> None:
    """Show how Slurm differs from the records, and change nothing."""
    report = call(PlanSlurm, cluster=cluster)
    changes = counted(len(report.changes), "change")
    _show(report, f"{changes} to make." if report.changes else "Nothing differs.")


@app.command("apply")
def apply(
    cluster: Cluster,
    force: Annotated[bool, flag("--force", "Even if many people would lose access.")] = False,
) -> None:
    """Run one pass: charge jobs, then set limits and reservations. Exits 1 if any is not set."""
    report = call(ApplySlurm, cluster=cluster, force=force)
    left = sum(bool(change.error) for change in report.changes)
    summary = f"Made {counted(len(report.changes) - left, 'change')}"
    summary = f"{summary}; {left:,} not enforced." if left else f"{summary}."
    if not report.changes:
        summary = "Nothing differs." if report.ok else "Made no changes."
        summary = "Nothing else differs." if report.ok and report.notes else summary
    _show(report, f"Charged {counted(report.jobs, 'job')}. {summary}" if report.jobs else summary)
    if not report.ok:
        raise typer.Exit(1)


def _show(report: PassReport, summary: str) -> None:
    lines = []
    # Many changes often share one reason, which is then given once.
    for error in dict.fromkeys([None, *(change.error for change in report.changes)]):
        lines += [f"Not enforced: {error}"] if error else []
        alike = (change for change in report.changes if change.error == error)
        lines += [f"  {line}" if error else line for change in alike for line in _diff(change)]
    lines += report.notes
    lines += [f"Not enforced: {note}" for note in report.not_enforced]
    lines += [f"Error: {error}" for error in report.errors]
    show(report, headline="\n".join([*lines, summary]))


def _diff(change: BackEndChange) -> Iterator[str]:
    yield f"{_SIGNS[change.action]} {change.kind} {change.name}"
    for name in {} if change.action == "remove" else change.before | change.after:
        before = f"{change.before.get(name, 'none')} -> " if change.action == "change" else ""
        yield f"    {name}: {before}{change.after.get(name, 'none')}"
