"""Slurm's own reasons for keeping a job pending, in plain words."""

import re
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from tenure.authority.connectors.entitlements import Entitlements
from tenure.connectors.slurm.values import Job, Observation
from tenure.core.leases.reservations import reservation_name
from tenure.core.times import MINUTE, show_time


class Cause(NamedTuple):
    code: str
    message: str
    waiting_helps: bool
    numbers: Mapping[str, Any] = MappingProxyType({})


_RESUBMIT = "Cancel it and submit it again."
_ADMINISTRATOR = "Ask a Slurm administrator."
# By the start of Slurm's reason. A longer start comes before a shorter one that it begins with.
_PLAIN = {
    "Priority": Cause("busy", "Jobs with a higher priority are ahead of it in {partition}.", True),
    "Resources": Cause(
        "busy", "It is next in {partition}, and waits for nodes to come free.", True
    ),
    "Nodes required": Cause("busy", "The nodes that it needs are down, drained or reserved.", True),
    "ReqNodeNotAvail": Cause("busy", "A node that it needs is down, drained or reserved.", True),
    "NodeDown": Cause("busy", "A node that it needs is down.", True),
    "Licenses": Cause("busy", "It waits for a licence that other jobs have.", True),
    "BurstBuffer": Cause("busy", "It waits for its burst buffer.", True),
    "MaxPoweredUpNodes": Cause("busy", "No more nodes may be powered up for now.", True),
    "MpiPortsBusy": Cause("busy", "It waits for MPI ports that other jobs have.", True),
    "NvidiaImexChannels": Cause("busy", "It waits for an IMEX channel to come free.", True),
    "FedJobLock": Cause("busy", "Another cluster of the federation is considering it.", True),
    "Cleaning": Cause("busy", "Its previous run is still being cleaned up.", True),
    "Prolog": Cause("busy", "Its prolog is running, so it is about to start.", True),
    "SchedDefer": Cause("busy", "Slurm has put off looking at it for a moment.", True),
    "JobLaunchFailure": Cause("job", "Its launch failed, and it waits to be tried again.", True),
    "SystemFailure": Cause("slurm", f"Slurm or a file system failed. {_ADMINISTRATOR}", False),
    "BeginTime": Cause("job", "Its earliest start has not come, or it was just requeued.", True),
    "JobArrayTaskLimit": Cause("job", "Its array already runs as many tasks as it may.", True),
    "DeadLine": Cause("job", f"It cannot end by its deadline. {_RESUBMIT}", False),
    "JobHeldUser": Cause("held", "Its owner has held it. Run `scontrol release {id}`.", False),
    "JobHeldAdmin": Cause("held", "An administrator has held it, and must release it.", False),
    "JobHoldMaxRequeue": Cause("held", f"It was requeued too often. {_ADMINISTRATOR}", False),
    "launch failed": Cause("held", f"Its launch failed, so it is held. {_ADMINISTRATOR}", False),
    "job requeued in held": Cause(
        "held", "It was requeued held. Run `scontrol release {id}`.", False
    ),
    "DependencyNeverSatisfied": Cause(
        "dependency",
        f"It depends on {{dependency}}, which can no longer happen. {_RESUBMIT}",
        False,
    ),
    "Dependency": Cause("dependency", "It waits for another job: {dependency}.", True),
    "PartitionDown": Cause("partition", "{partition} is down until it is reopened.", True),
    "PartitionInactive": Cause("partition", "{partition} is inactive until it is reopened.", True),
    "PartitionTimeLimit": Cause("partition", "Its time limit is over that of {partition}.", False),
    "PartitionNodeLimit": Cause(
        "partition", "{partition} does not allow its number of nodes.", False
    ),
    "PartitionConfig": Cause(
        "partition", "It asks for more than {partition} has or allows.", False
    ),
    "MaxMemPerLimit": Cause("partition", "It asks for more memory than {partition} allows.", False),
    "AccountNotAllowed": Cause(
        "partition", "{partition} is closed to the account {account}.", False
    ),
    "QOSNotAllowed": Cause("qos", "The QOS {qos} may not be used here.", False),
    "InvalidQOS": Cause("qos", f"The QOS {{qos}} is not open to it. {_RESUBMIT}", False),
    "QOSUsageThreshold": Cause("qos", "Its fair share is too low for the QOS {qos} for now.", True),
    "InvalidAccount": Cause("membership", "Its owner may not use the account {account}.", False),
    "AccountingPolicy": Cause("account", "A limit of {account} or of its QOS is reached.", True),
    "BadConstraints": Cause("unsatisfiable", "No nodes can ever meet its constraints.", False),
    "Constraints": Cause("busy", "No nodes meet its constraints for now.", True),
}
_LIMIT = re.compile(r"(Assoc(?:iation)?|QOS|(?=Max))(Grp|Max|Min)?(\w+)")
_GROUP_LIMIT = re.compile(r"AssocGrp(?!Jobs|Wall|\w*Run)")
_NOUNS = {
    "cpu": "CPUs",
    "mem": "memory",
    "gres": "GPUs or other devices",
    "node": "nodes",
    "billing": "billing units",
    "license": "licences",
    "energy": "energy",
    "bb": "burst buffer",
    "submit": "submitted jobs",
    "job": "running jobs",
    "wall": "wall time",
    "time": "time",
}


def is_group_limit(reason: str) -> bool:
    """Whether it comes of GrpTRES, GrpTRESMins or GrpSubmitJobs, which Tenure can work out."""
    return bool(_GROUP_LIMIT.match(reason))


def cause_of(job: Job, seen: Observation, records: Entitlements) -> Cause:
    if cause := _of_reservation(job, seen, records):
        return cause
    if not job.reason:
        return Cause("busy", "Slurm has not looked at it yet.", True)
    for start, cause in _PLAIN.items():
        if job.reason.startswith(start):
            partition = f"the partition {' or '.join(job.partitions)}"
            message = cause.message.format(**job._asdict(), partition=partition)
            return cause._replace(message=message[0].upper() + message[1:])
    if limit := _LIMIT.fullmatch(job.reason):
        return _of_limit(job, *limit.groups())
    return Cause("slurm", f"Slurm says: {job.reason}. {_ADMINISTRATOR}", True)


def _of_limit(job: Job, owner: str, kind: str | None, rest: str) -> Cause:
    """Slurm spells these from parts: whose limit, of what kind, on what, and per what."""
    is_account = owner.startswith("Assoc")
    code = "account" if is_account else "qos"
    whose = f"The account {job.account}, or one above it," if is_account else f"The QOS {job.qos}"
    noun = next((n for start, n in _NOUNS.items() if rest.lower().startswith(start)), "resources")
    in_minutes = "Min" in rest
    what = f"minutes of {noun}" if in_minutes else noun
    if kind == "Min":
        return Cause(code, f"{whose} requires more {noun} than it asks for.", False)
    if per := re.search(r"Per(Job|Node)", rest):
        message = f"{whose} limits the {what} of one {per[1].lower()}, and it asks for more."
        return Cause(code, message, False)
    if (in_minutes and "Run" not in rest) or rest.startswith("Wall"):
        return Cause(code, f"{whose} has run out of {what} for it. {_ADMINISTRATOR}", False)
    each = f" for each {per[1].lower()}" if (per := re.search(r"Per(User|Account)", rest)) else ""
    advice = "It can start when other jobs end, unless it is over that limit by itself."
    return Cause(code, f"{whose} has reached its limit on {what}{each}. {advice}", True)


def _of_reservation(job: Job, seen: Observation, records: Entitlements) -> Cause | None:
    def show(time: int) -> str:
        return show_time(time, records.zone)

    if job.reason.startswith("Reservation"):
        lease = next((x for x in records.leases if reservation_name(x) == job.reservation), None)
        name = f"The lease {lease.id}" if lease else f"The reservation {job.reservation}".strip()
        own = seen.reservations.get(job.reservation)
        if job.reason != "Reservation" or not own or own.end <= records.now:
            what = "lease" if "tenure-L" in f"{job.reason}{job.reservation}" else "reservation"
            return Cause("reservation", f"Its {what} has ended or is gone. {_RESUBMIT}", False)
        if own.start > records.now:
            return Cause("reservation", f"{name} begins {show(own.start)}.", True)
        return Cause("reservation", f"{name} has no room for it now.", True)
    if job.reservation or not job.reason.startswith(("ReqNodeNotAvail", "Resources", "Nodes req")):
        return None
    nodes = {n for n, node in seen.nodes.items() if set(node.partitions) & set(job.partitions)}
    until = records.now + job.minutes * MINUTE if job.minutes else None
    in_way = [
        r
        for r in seen.reservations.values()
        if r.nodes & nodes and r.end > records.now and (until is None or r.start < until)
    ]
    if not (first := min(in_way, key=lambda reservation: reservation.start, default=None)):
        return None
    message = (
        f"It waits for nodes. The reservation {first.name} has {len(first.nodes & nodes):,} of "
        f"the {len(nodes):,} in its partition, from {show(first.start)} to {show(first.end)}."
    )
    if (minutes := (first.start - records.now) // MINUTE) > 0:
        message += f" With a time limit under {minutes:,} minutes it may fit before that."
    return Cause("reservation", message, True)
