"""The demo site's past. What people ask for is made up, and the authority decides all of it."""

from collections.abc import Callable, Iterator
from datetime import date, timedelta
from itertools import count
from operator import attrgetter
from random import Random
from typing import Any, NamedTuple

from tenure.contract.clusters import MarkDown
from tenure.contract.leases import CreateLease
from tenure.contract.maintenance import AddMaintenance
from tenure.contract.money import RefundJobs
from tenure.contract.operation import Operation
from tenure.contract.requests import ApproveRequest, DenyRequest, RequestAllocation, RequestChange
from tenure.contract.usage import RecordJobs
from tenure.core.amounts import CPU, MILLI
from tenure.core.ledger.jobs import JobRun
from tenure.core.times import DAY, HOUR, MINUTE, moment

WEEKS = 20
DAYS = 7 * WEEKS

# Carries an operation out, as the user named.
Call = Callable[[str, Operation[Any]], Any]


class Workload(NamedTuple):
    """One account's batch jobs. A user who is named twice submits twice as many."""

    account: str
    users: tuple[str, ...]
    weeks: range
    a_day: int
    cpus: tuple[int, ...]
    gpus: tuple[int, ...] = (0,)


_WORKLOADS = (
    Workload("climate", ("ana", "dev", "dev", "fay"), range(WEEKS), 10, (32, 64, 64)),
    Workload("climate-course", ("gus", "ida", "ida", "jun"), range(8, WEEKS), 6, (4, 8)),
    Workload("vision", ("ben", "eli", "eli", "fay"), range(WEEKS), 5, (8, 16), (1, 1, 2)),
    Workload("proteins-trial", ("cho",), range(6), 3, (8, 16)),
    Workload("proteins", ("cho", "ida"), range(6, WEEKS), 5, (16, 32), (0, 0, 1)),
    # No allocation has this name, so its jobs wait for an administrator.
    Workload("chem-old", ("kim",), range(WEEKS - 1, WEEKS), 2, (16,)),
)
# What is booked on every so many days, and from which day.
_HABITS = (
    (7, 2, "ana", CreateLease(allocation="climate", nodes=16, duration="18h")),
    (5, 1, "ben", CreateLease(nodes=2, gpus=4, cpus="16", duration="1d")),
    (14, 45, "cho", CreateLease(allocation="proteins", nodes=4, duration="8h")),
)
_OUTAGE_DAY = 101
# Who asks for what on which day, and the decision of the next day, given the request's id.
_REQUESTS: dict[int, tuple[str, Operation[Any], Callable[[str], Operation[Any]] | None]] = {
    76: (
        "ben",
        RequestChange(allocation="vision", more="400000", reason="A second year of radar scenes."),
        lambda id_: ApproveRequest(
            request=id_, service_units="250000", reason="GPUs are short this term."
        ),
    ),
    112: (
        "cho",
        RequestChange(allocation="proteins", more="500000", reason="Longer runs."),
        lambda id_: DenyRequest(request=id_, reason="Please add a scaling test, and ask again."),
    ),
    135: (
        "cho",
        RequestChange(
            allocation="proteins", more="80000", reason="Runs scale to 32 CPUs at 91% efficiency."
        ),
        None,
    ),
    138: (
        "ana",
        RequestAllocation(
            project="climate",
            name="climate-ml",
            title="Learned downscaling",
            service_units="60000",
            end="+180d",
            resources=["hpc/cpu", "hpc/gpu"],
            reason="To train an emulator on the ensembles.",
        ),
        None,
    ),
}


def live_through(first: int, call: Call, set_clock: Callable[[int], None]) -> None:
    """From the time `first` until `DAYS` later, where the clock is left."""
    job_ids = count(410_001)
    runs: list[JobRun] = []
    for day in range(DAYS):
        morning = first + day * DAY
        for every, since, user, lease in _HABITS:
            if day >= since and (day - since) % every == 0:
                call(user, lease)
        user, request, decide = _REQUESTS.get(day, ("", None, None))
        asked = request and call(user, request)
        set_clock(morning + DAY)
        today = [run for load in _WORKLOADS for run in _runs(load, day, morning)]
        for run in sorted(today, key=attrgetter("submit")):
            id_ = str(next(job_ids))
            runs.append(run._replace(id=id_, label=id_))
        # Weekly, which is quicker than daily, and whenever someone is about to look.
        if day % 7 == 6 or day == _OUTAGE_DAY or day + 1 in _REQUESTS:
            call("admin", RecordJobs(cluster="hpc", runs=list(runs)))
            runs.clear()
        if asked and decide:
            call("admin", decide(asked.id))
        if day == _OUTAGE_DAY:
            why = "The scratch file system was down."
            call("admin", RefundJobs(cluster="hpc", start="-1d", end="now", reason=why))
    for user, plan in _plans(moment(first + DAYS * DAY).date()):
        call(user, plan)


def _plans(today: date) -> Iterator[tuple[str, Operation[Any]]]:
    """The coming week. It leaves the tour n[01-24] for three days, and two GPU nodes."""

    def at(days: int, hour: int) -> str:
        return f"{today + timedelta(days=days)} {hour:02}:00"

    yield "admin", MarkDown(cluster="hpc", nodes=["n32"], reason="A memory module has failed.")
    window = {"start": at(5, 6), "duration": "20h", "reason": "New firmware."}
    yield "admin", AddMaintenance.parse({"cluster": "hpc", "nodes": "n[17-32]"} | window)
    gpus = {"nodes": 2, "gpus": 4, "cpus": "16"}
    for user, id_, allocation, start, duration, size in (
        ("eli", "sweep", "vision", "now", "30h", gpus | {"preemptable": True}),
        ("ben", "deadline", "vision", at(4, 9), "2d", gpus),
        ("dev", "spin-up", "climate", at(1, 8), "3d", {"nodes": 4, "on": "n[25-28]"}),
        ("cho", "docking", "proteins", at(2, 12), "1d", {"nodes": 2, "on": "n[29-30]"}),
        ("fay", "hindcast", "climate", at(4, 8), "36h", {"nodes": 8, "on": "n[05-12]"}),
        ("ana", "class", "climate-course", at(6, 10), "3h", {"nodes": 2, "on": "n[01-02]"}),
    ):
        term = {"id": id_, "allocation": allocation, "start": start, "duration": duration}
        yield user, CreateLease.parse(term | size)


def _runs(load: Workload, day: int, morning: int) -> Iterator[JobRun]:
    week, weekday = day // 7, moment(morning).weekday()
    if week not in load.weeks:
        return
    # Whichever weekday the history begins on, each week has the same jobs, and so the same total.
    chance = Random(f"{load.account} {week} {weekday}")
    busy = Random(f"{load.account} {week}").uniform(0.4, 1.6) * (0.4 if weekday >= 5 else 1)
    for _ in range(round(load.a_day * busy)):
        seconds = chance.randrange(15 * MINUTE, 14 * HOUR, 15 * MINUTE)
        start = morning + chance.randrange(DAY - seconds)
        (state,) = chance.choices(("COMPLETED", "FAILED", "TIMEOUT"), (18, 1, 1))
        state = "NODE_FAIL" if day == _OUTAGE_DAY else state
        gpus = chance.choice(load.gpus)
        node = f"g{chance.randint(3, 4)}" if gpus else f"n{chance.randint(21, 32)}"
        submit, end = start - chance.randrange(HOUR), start + seconds
        run = JobRun("", "", submit, start, end, seconds, state, "", load.account, models={})
        amounts = {CPU: chance.choice(load.cpus) * MILLI} | ({"gpu": gpus} if gpus else {})
        yield run._replace(user=chance.choice(load.users), nodes=node, amounts=amounts)
