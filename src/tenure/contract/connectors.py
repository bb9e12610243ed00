"""Connectors: what keeps a cluster in line with the records, and what it has to tell."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from tenure.contract.fields import Ref
from tenure.contract.operation import (
    ADMINISTRATORS,
    SIGNED_IN,
    BackEndOperation,
    Input,
    Operation,
    Reply,
    Route,
)

SlurmName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.-]*$", max_length=64)]


class SlurmSettings(Input):
    kind: Literal["slurm"]
    mode: Literal["manage", "observe"] = Field(
        "manage", description="With `observe` it reads, charges and reports, and never writes."
    )
    cluster: SlurmName | None = Field(None, description="Slurm's name for it, if that differs.")
    token_env: Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")] | None = Field(
        None, description="The environment variable that has a JWT for Slurm's commands."
    )
    parent: Annotated[str, Field(pattern=r"^[a-z][a-z0-9_-]*$", max_length=64)] = Field(
        "tenure", description="The account under which new accounts are made."
    )
    removal_limit: int = Field(
        30, ge=0, le=100, description="The percentage of members who may lose access in one pass."
    )


ConnectorSettings = SlurmSettings


class BackEndChange(Reply):
    action: Literal["add", "change", "remove"]
    kind: str = Field(description="`account`, `association`, `user` or `reservation`.")
    name: str
    before: dict[str, str]
    after: dict[str, str] = Field(description="A setting that is only in `before` is cleared.")
    error: str | None = Field(description="Why it is not enforced, if it was tried or held back.")


class PassReport(Reply):
    cluster: str
    ok: bool = Field(description="False if anything failed or was held back.")
    changes: list[BackEndChange]
    errors: list[str] = Field(description="What went wrong, other than with one change.")
    not_enforced: list[str] = Field(description="What the cluster cannot enforce, and why.")
    jobs: int = Field(
        description="How many runs of batch jobs were recorded or brought up to date."
    )


class ConnectorStatus(Reply):
    cluster: str
    kind: str
    mode: str
    ok: bool
    last_pass: datetime | None
    last_good_pass: datetime | None
    drift: int = Field(description="How many differences the last pass left.")
    errors: list[str]
    not_enforced: list[str]


class Statuses(Reply):
    ok: bool
    connectors: list[ConnectorStatus]


class Finding(Reply):
    cluster: str
    check: str
    result: Literal["ok", "warning", "problem"]
    message: str
    remedy: str | None


class Diagnosis(Reply):
    ok: bool
    checks: list[Finding]


class Reason(Reply):
    """Like a refusal, it may have further fields with the numbers."""

    code: str
    message: str


class JobExplanation(Reply):
    job: str
    cluster: str
    state: str
    slurm_reason: str | None
    reasons: list[Reason]
    waiting_helps: bool | None = Field(description="Null unless it is pending.")
    estimated_start: datetime | None


class ShowStatus(Operation[Statuses]):
    """Show each connector's last pass, drift and errors."""

    route = Route("GET", "/v1/connectors")
    access = ADMINISTRATORS


class PlanSlurm(BackEndOperation, Operation[PassReport]):
    """Show how Slurm differs from the records. Nothing is changed."""

    route = Route("GET", "/v1/clusters/{cluster}/slurm/plan")
    access = ADMINISTRATORS

    cluster: Ref


class ApplySlurm(BackEndOperation, Operation[PassReport]):
    """Run one whole pass: usage in, limits and reservations out."""

    route = Route("POST", "/v1/clusters/{cluster}/slurm/apply")
    access = ADMINISTRATORS

    cluster: Ref
    force: bool = Field(False, description="Go ahead even if many people would lose access.")


class Diagnose(BackEndOperation, Operation[Diagnosis]):
    """Check that each connector can reach its cluster, and that the cluster enforces limits."""

    route = Route("GET", "/v1/connectors/diagnosis")
    access = ADMINISTRATORS

    cluster: Ref | None = None


class ExplainJob(BackEndOperation, Operation[JobExplanation]):
    """Say why a batch job is pending: one's own, or one of one's projects'."""

    route = Route("GET", "/v1/why/jobs/{job}")
    access = SIGNED_IN

    job: Annotated[str, Field(pattern=r"^[0-9]{1,10}([_+][0-9]{1,10})?$")]
    cluster: Ref | None = Field(None, description="Needed only if several run Slurm.")
