"""Runs of batch jobs, and the rules that count each once however often it is reported.

To record a report: find the recorded runs with its `id` or its `label`, take the one that
`is_same_run`, replace it with `merged`, and post the difference, which can be negative.
"""

from collections.abc import Mapping
from datetime import tzinfo
from types import MappingProxyType
from typing import NamedTuple

from tenure.core.amounts import Amounts
from tenure.core.times import MINUTE, moment, seconds_of

# The most by which the clock that dates jobs is taken to differ from the database's.
CLOCKS_DIFFER_BY = 5 * MINUTE
_OPEN_STATES = frozenset(
    {"PENDING", "CONFIGURING", "RUNNING", "SUSPENDED", "STOPPED", "SIGNALING", "COMPLETING"}
)


class JobRun(NamedTuple):
    """A job from one submission to its end. A requeue or a resize begins another run.

    Text that the report lacks is empty, and a time that it lacks is None.
    """

    id: str  # Slurm's JobIDRaw, or the label if the report has none.
    label: str  # Slurm's JobID, such as `15_2` for a task of an array, or else the id.
    submit: int | None
    start: int | None
    end: int | None
    elapsed: int  # As Slurm reports it; `seconds` is what to charge.
    state: str = ""
    cluster: str = ""
    account: str = ""
    user: str = ""
    partition: str = ""
    qos: str = ""
    reservation: str = ""
    nodes: str = ""  # A host list.
    time_limit: int | None = None
    amounts: Amounts = MappingProxyType(
        {}
    )  # Totals across the nodes, `billing` and `node` among them.
    models: Mapping[str, Mapping[str, int]] = MappingProxyType({})  # Part of the amounts.

    @property
    def seconds(self) -> int:
        """How long this run held its amounts.

        After a resize, Submit is the time of the resize, while Start and Elapsed still cover the
        whole job, whose earlier part is a run of its own.
        """
        submit, start = self.submit, self.start
        if submit is None or start is None or submit <= start:
            return self.elapsed
        return max(0, self.elapsed - (submit - start))

    @property
    def since(self) -> int | None:
        """When `seconds` began, as nearly as the report says."""
        submit, start = self.submit, self.start
        return submit if start is None or (submit is not None and submit > start) else start

    @property
    def has_started(self) -> bool:
        """A run that has not is never recorded: pending tasks of an array even share an id."""
        return self.start is not None or self.elapsed > 0

    @property
    def is_finished(self) -> bool:
        return self.state not in _OPEN_STATES if self.state else self.end is not None


def is_same_run(one: JobRun, other: JobRun) -> bool:
    """Whether two reports from one cluster are of the same run.

    Id and Submit decide, as in Slurm's own database, so an id that is reused is another run. The
    rest lets reports with other columns find each other.
    """
    if one.id != other.id and one.label != other.label:
        return False
    if one.submit is not None and other.submit is not None:
        return one.submit == other.submit
    return one.start is None or other.start is None or one.start == other.start


def as_if_read_in(other: tzinfo, run: JobRun, zone: tzinfo) -> JobRun:
    """The run with the Submit that it would have had, had its local time been read in `other`."""
    if run.submit is None:
        return run
    local = moment(run.submit).astimezone(zone)
    return run._replace(submit=seconds_of(local.replace(tzinfo=other)))


def merged(recorded: JobRun, reported: JobRun) -> JobRun:
    """What is known of a run from two reports, whichever order they came in.

    A finished report beats a running one even if it is shorter, since Slurm shows a job as running
    for as long as its database is out of touch. So does one with an end, for the same reason.
    Otherwise the longer is the later. What the better report lacks is kept from the other.
    """
    if recorded == reported:
        return recorded
    worse, better = sorted((recorded, reported), key=_finality)
    run = JobRun._make(
        old if new in (None, "") else new for old, new in zip(worse, better, strict=True)
    )
    amounts = {**worse.amounts, **better.amounts}
    if _finality(worse) == _finality(better):
        # Neither is later, and a file that was cut short can only have lost digits.
        amounts = {type_: max(n, worse.amounts.get(type_, 0)) for type_, n in amounts.items()}
    named = better if better.id != better.label else worse
    return run._replace(
        id=named.id,
        label=named.label,
        state=better.state or (worse.state if worse.is_finished == better.is_finished else ""),
        amounts=amounts,
        models={**worse.models, **better.models},
    )


def _finality(run: JobRun) -> tuple[bool, bool, int]:
    return run.is_finished, run.end is not None, run.elapsed
