"""`tenure doctor`."""

from typing import Annotated

import typer

from tenure.cli.calls import call
from tenure.cli.options import argument
from tenure.cli.output import show
from tenure.contract.connectors import Diagnose
from tenure.core.wording import counted

app = typer.Typer()


@app.command()
def doctor(
    cluster: Annotated[str | None, argument("[CLUSTER]", "Only this cluster.")] = None,
) -> None:
    """Check that connectors reach their clusters, and that those enforce limits."""
    diagnosis = call(Diagnose, cluster=cluster)
    lines = []
    for finding in diagnosis.checks:
        lines.append(f"{finding.result:<8} {finding.cluster} {finding.check}: {finding.message}")
        if finding.remedy:
            lines.append(f"{'':<8} {finding.remedy}")
    problems = sum(finding.result == "problem" for finding in diagnosis.checks)
    verdict = f"Found {counted(problems, 'problem')}." if problems else "No problems."
    show(
        diagnosis, headline="\n".join([*lines, verdict if lines else "No cluster has a connector."])
    )
    if not diagnosis.ok:
        raise typer.Exit(1)
