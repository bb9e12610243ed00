"""One's own batch jobs that have not started."""

from pydantic import Field

from tenure.contract.connectors import JobExplanation
from tenure.contract.operation import SIGNED_IN, BackEndOperation, Operation, Reply, Route

MAX_EXPLAINED = 20


class PendingJobs(Reply):
    jobs: list[JobExplanation] = Field(description=f"Up to {MAX_EXPLAINED} of each cluster.")
    more: int = Field(description="How many others are pending.")
    errors: list[str] = Field(description="For each cluster that could not be asked, why.")


class ExplainPendingJobs(BackEndOperation, Operation[PendingJobs]):
    """Say why each of one's own pending batch jobs waits."""

    route = Route("GET", "/v1/why/jobs")
    access = SIGNED_IN
