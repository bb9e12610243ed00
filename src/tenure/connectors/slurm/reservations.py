"""Leases as reservations, and everything else on the nodes as foreign use. It is pure."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from tenure.authority.connectors.entitlements import Entitlements
from tenure.connectors.slurm.values import Node, Observation, Reservation, ReservationChange
from tenure.core.leases.foreign import ForeignUse
from tenure.core.leases.lease import Lease
from tenure.core.leases.reservations import reservation_name, serial_of_reservation
from tenure.core.placement import FOREVER
from tenure.core.times import MINUTE


def reservation_for(lease: Lease, account: str, records: Entitlements) -> Reservation:
    user = "" if lease.is_shared else records.logins.get(lease.user_id or "", "")
    nodes = frozenset(lease.placement.nodes)
    return Reservation(reservation_name(lease), nodes, lease.start, lease.end, user, account)


def differences(
    wanted: Mapping[str, Reservation], present: Mapping[str, Reservation], now: int
) -> list[ReservationChange]:
    """What frees nodes comes before what takes them."""
    changes = [
        ReservationChange(name, before, None)
        for name, before in present.items()
        # One that has reached its end goes by itself, when its jobs have.
        if serial_of_reservation(name) is not None and name not in wanted and before.end > now
    ]
    for name, after in wanted.items():
        if not (before := present.get(name)):
            changes.append(ReservationChange(name, None, after))
        elif before.start <= now < after.start:
            # Slurm cannot move a start that has passed.
            changes.append(ReservationChange(name, before, None))
        elif not is_same(before, after, now):
            changes.append(ReservationChange(name, before, after))
    return sorted(changes, key=_takes_more)


def is_same(one: Reservation, other: Reservation, now: int) -> bool:
    """Slurm rewrites the start of a reservation that has begun."""
    return one._replace(start=max(one.start, now)) == other._replace(start=max(other.start, now))


def is_cleared(lease: Lease, seen: Observation, now: int) -> bool:
    name = reservation_name(lease)
    if (reservation := seen.reservations.get(name)) and reservation.end > now:
        return False
    return not any(job.reservation == name and job.holds_nodes for job in seen.jobs)


def partition_for(lease: Lease, nodes: Mapping[str, Node]) -> str | None:
    """The one that has most of its nodes, and of those the default."""
    counts = Counter(p for n in lease.placement.nodes if n in nodes for p in nodes[n].partitions)
    return max(counts, key=counts.__getitem__, default=None)


def foreign_use(seen: Observation, leases: Sequence[Lease], now: int) -> list[ForeignUse]:
    """A node with any job on it is taken, since Slurm would reserve only all of it."""
    leased = {reservation_name(lease): lease.placement.shares for lease in leases}
    uses = [
        ForeignUse.of_nodes("reserved in Slurm", sorted(r.nodes), r.start, r.end)
        for name, r in sorted(seen.reservations.items())
        if name not in leased and r.nodes and r.end > now
    ]
    if down := sorted(name for name, node in seen.nodes.items() if not node.is_usable):
        uses.append(ForeignUse.of_nodes("down or drained in Slurm", down, 0, FOREVER))
    return uses + list(_batch_jobs(seen, leased, now))


def _batch_jobs(
    seen: Observation, leased: Mapping[str, Mapping[str, object]], now: int
) -> Iterator[ForeignUse]:
    # A job may outstay its time limit by a little.
    soonest = now - now % MINUTE + MINUTE
    ends: dict[str, int] = {}
    for job in (job for job in seen.jobs if job.holds_nodes):
        end = FOREVER if job.end is None else job.end if job.end > now else soonest
        for node in job.nodes:
            if node not in leased.get(job.reservation, ()):
                ends[node] = max(end, ends.get(node, 0))
    nodes_by_end = defaultdict(list)
    for node, end in sorted(ends.items()):
        nodes_by_end[end].append(node)
    for end, nodes in sorted(nodes_by_end.items()):
        yield ForeignUse.of_nodes("in use by batch jobs", nodes, 0, end)


def _takes_more(change: ReservationChange) -> int:
    _, before, after = change
    if not (before and after):
        return 0 if before else 3
    return 1 if after.nodes <= before.nodes and after.end <= before.end else 2
