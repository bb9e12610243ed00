"""Connectors: what keeps a cluster in line with the records, and what it has to tell."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from tenure.contract.fields import Line, Ref, When
from tenure.contract.handler_settings import HandlerSettings
from tenure.contract.kubernetes import KubernetesSettings
from tenure.contract.munge import MungeSettings
from tenure.contract.operation import (
    ADMINISTRATORS,
    SIGNED_IN,
    BackEndOperation,
    Input,
    Operation,
    Reply,
    Route,
)
from tenure.contract.settings import MailStatus

SlurmName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.-]*$", max_length=64)]


class SlurmSettings(Input):
    kind: Literal["slurm"] = Field(description="Which connector this is.")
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
    manage: list[Line] | None = Field(
        None, description="Only these accounts, and those under them. The rest are observed."
    )
    munge: MungeSettings | None = Field(None, description="Lets MUNGE identify callers.")

    @model_validator(mode="after")
    def _observing_manages_nothing(self) -> Self:
        if self.mode == "observe" and self.manage:
            raise ValueError("`mode: observe` never writes. Remove it to hand `manage` over.")
        return self


_SETTINGS: dict[str, type[Input]] = {
    "slurm": SlurmSettings,
    "kubernetes": KubernetesSettings,
    "handler": HandlerSettings,
}


def _of_its_kind(document: object) -> object:
    """Left to the union, errors would speak of tags, and put the kind into the place they name."""
    if isinstance(document, Input):
        return document
    if not isinstance(document, dict) or not (model := _SETTINGS.get(str(document.get("kind")))):
        raise ValueError(f"A connector needs a `kind`, which is one of {', '.join(_SETTINGS)}.")
    return model.model_validate(document)


ConnectorSettings = Annotated[
    SlurmSettings | KubernetesSettings | HandlerSettings,
    Field(discriminator="kind"),
    BeforeValidator(_of_its_kind),
]


class BackEndChange(Reply):
    action: Literal["add", "change", "remove"]
    kind: str = Field(description="Such as `account`, `reservation` or `machine`.")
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
    notes: list[str] = Field([], description="Leases that the pass moved, cut back or failed.")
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
    mail: MailStatus | None = Field(description="Null if the site has no mail server.")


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


class AccountTotals(Reply):
    """Seconds of one unit, such as CPU-seconds, without those of accounts under it."""

    account: str
    allocation: str | None
    tenure_seconds: int
    slurm_seconds: int


class UsageComparison(Reply):
    cluster: str
    type: str
    start: datetime
    end: datetime
    accounts: list[AccountTotals]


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


class CompareUsage(BackEndOperation, Operation[UsageComparison]):
    """Show each account's use as Tenure has recorded it, beside Slurm's own total."""

    route = Route("GET", "/v1/clusters/{cluster}/slurm/usage")
    access = ADMINISTRATORS

    cluster: Ref
    type: Literal["cpu", "gpu", "billing"] = "cpu"
    start: When | None = Field(None, description="By default, 30 days before the end.")
    end: When = "now"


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
