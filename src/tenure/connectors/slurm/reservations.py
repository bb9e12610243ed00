"""Leases and maintenance as reservations, and all else on the nodes as foreign use. It is pure."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set

from tenure.authority.connectors.entitlements import Entitlements
from tenure.connectors.slurm.values import (
    IGNORE_JOBS,
    MAINT,
    Key,
    Node,
    Observation,
    Reservation,
    ReservationChange,
)
from tenure.core.leases.foreign import ForeignUse
from tenure.core.leases.lease import Lease
from tenure.core.leases.maintenance import Window
from tenure.core.leases.reservations import (
    reservation_name,
    serial_of_reservation,
    serial_of_window,
)
from tenure.core.placement import FOREVER
from tenure.core.times import DAY, MINUTE

# Slurm has no endless reservation, so such a window's is kept nearly a year ahead.
_STEP, _STEPS_AHEAD = 30 * DAY, 12


def reservation_for(
    lease: Lease, account: str, records: Entitlements, seen: Observation
) -> Reservation | None:
    """None if its user has no login."""
    user = "" if lease.is_shared else records.logins.get(lease.user_id or "")
    if user is None:
        return None
    nodes = frozenset(lease.placement.nodes)
    places = {"", *(p.lower() for n in nodes & seen.nodes.keys() for p in seen.nodes[n].partitions)}
    own = {p for p in places if Key(account, user.lower(), p) in seen.accounting.associations}
    # Slurm will neither make nor change a reservation for someone without an association.
    has_left = user and not (own or seen.outage) and lease.is_set_up and _is_out(lease, records)
    if lease.redeem_by is not None or has_left:
        user, account = "root", ""
    elif user and own and "" not in own:
        # Given both, Slurm looks for the user's association without a partition.
        account = ""
    # Only with this flag can jobs start while a maintenance reservation has the nodes too.
    flags = frozenset([MAINT] if any(_overlaps(lease, nodes, w) for w in records.windows) else [])
    name = reservation_name(lease)
    return Reservation(name, nodes, lease.start, lease.end, user, account, flags)


def reservations_for(
    window: Window, accounts: Mapping[str, str], records: Entitlements, seen: Observation
) -> Iterator[Reservation]:
    """The exempt get others beside it: one would admit only those who are on both its lists."""
    start = max(window.start, records.now)
    end = window.end if window.end < FOREVER else (start // _STEP + _STEPS_AHEAD) * _STEP
    if not (nodes := frozenset(window.nodes).intersection(seen.nodes)):
        return
    flags = frozenset([MAINT, IGNORE_JOBS])
    closed = Reservation(f"tenure-{window.id}", nodes, window.start, end, "root", "", flags)
    yield closed
    if users := _listed(records.logins, window.users):
        yield closed._replace(name=f"{closed.name}-users", users=users)
    if names := _listed(accounts, window.allocations):
        yield closed._replace(name=f"{closed.name}-accounts", users="", accounts=names)


def differences(
    wanted: Mapping[str, Reservation], present: Mapping[str, Reservation], now: int
) -> list[ReservationChange]:
    """What frees nodes comes before what takes them."""
    changes = [
        ReservationChange(name, before, None)
        for name, before in present.items()
        # One that has reached its end goes by itself, when its jobs have.
        if _is_tenures(name) and name not in wanted and before.end > now
    ]
    for name, after in wanted.items():
        if not (before := present.get(name)):
            changes.append(ReservationChange(name, None, after))
        elif before.start <= now < after.start:
            # Slurm cannot move a start that has passed.
            changes.append(ReservationChange(name, before, None))
        elif not is_same(before, after, now):
            start = before.start if max(before.start, after.start) <= now else after.start
            changes.append(ReservationChange(name, before, after._replace(start=start)))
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
        if name not in leased and serial_of_window(name) is None and r.nodes and r.end > now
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


def _is_out(lease: Lease, records: Entitlements) -> bool:
    members = (m for a in records.allocations if a.id == lease.allocation_id for m in a.members)
    return all(member.user_id != lease.user_id for member in members)


def _is_tenures(name: str) -> bool:
    return serial_of_reservation(name) is not None or serial_of_window(name) is not None


def _overlaps(lease: Lease, nodes: Set[str], window: Window) -> bool:
    is_meanwhile = lease.start < window.end and window.start < lease.end
    return is_meanwhile and not nodes.isdisjoint(window.nodes)


def _listed(names: Mapping[str, str], ids: Iterable[str]) -> str:
    return ",".join(sorted(names[id_] for id_ in ids if id_ in names))


def _takes_more(change: ReservationChange) -> int:
    _, before, after = change
    if not (before and after):
        return 0 if before else 3
    return 1 if after.nodes <= before.nodes and after.end <= before.end else 2
