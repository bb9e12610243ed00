"""`tenure why`."""

from typing import Annotated

import typer

from tenure.cli.calls import call
from tenure.cli.options import option
from tenure.cli.output import show, text_of
from tenure.contract.connectors import ExplainJob, JobExplanation

app = typer.Typer()


@app.command()
def why(
    job: Annotated[str, option("ID", "A Slurm job.")],
    cluster: Annotated[str | None, option("NAME", "Needed only if several run Slurm.")] = None,
) -> None:
    """Say why a job is waiting, and what would help."""
    explanation = call(ExplainJob, job=job, cluster=cluster)
    show(explanation, headline=_story_of_job(explanation))


def _story_of_job(job: JobExplanation) -> str:
    if job.state != "pending":
        return f"Job {job.job} is not waiting. Its state is {job.state}."
    if not job.waiting_helps:
        outlook = "Waiting will not help."
    elif job.estimated_start:
        outlook = f"Slurm expects it to start {text_of(job.estimated_start)}."
    else:
        outlook = "Slurm has no estimate of its start yet."
    stated = f" ({job.slurm_reason})" if job.slurm_reason else ""
    reasons = (f"  {reason.message}" for reason in job.reasons)
    return "\n".join([f"Job {job.job} is pending{stated}.", *reasons, outlook])
