"""`tenure why`."""

from typing import Annotated

import typer

from tenure.cli.calls import call
from tenure.cli.options import argument, option
from tenure.cli.output import show, text_of
from tenure.contract.connectors import ExplainJob, JobExplanation
from tenure.contract.leases import ExplainLease, Explanation
from tenure.core.refusal import invalid

app = typer.Typer()


@app.command()
def why(
    lease: Annotated[str | None, argument("[ID]", "A lease.")] = None,
    job: Annotated[str | None, option("ID", "A Slurm job, instead.")] = None,
    cluster: Annotated[str | None, option("NAME", "Needed only if several run Slurm.")] = None,
) -> None:
    """Say why a lease or a job is waiting, and what would help."""
    if (lease is None) == (job is None):
        raise invalid("Give a lease's id, or --job with a Slurm job's.")
    if lease is not None:
        reasons = call(ExplainLease, lease=lease)
        show(reasons, headline=_story_of_lease(reasons))
        return
    explanation = call(ExplainJob, job=job, cluster=cluster)
    show(explanation, headline=_story_of_job(explanation))


def _story_of_lease(lease: Explanation) -> str:
    if lease.state != "waiting":
        return f"Lease {lease.lease} is not waiting. Its state is {lease.state}."
    reasons = (f"  {reason['message']}" for reason in lease.reasons)
    outlook = f"Estimated start: {text_of(lease.estimated_start) or 'unknown'}."
    return "\n".join([f"Lease {lease.lease} is waiting.", *reasons, outlook])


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
