"""What becomes of leases when their hardware changes."""

from collections.abc import Set

from msgspec.structs import replace

from tenure.authority.leases.saving import save_lease
from tenure.authority.leases.showing import describe_holding, describe_placement
from tenure.authority.leases.standing import admission_for, calendar_of
from tenure.authority.reading import Record
from tenure.authority.writing import Writing
from tenure.contract.clusters import AffectedLease
from tenure.core import hostlist
from tenure.core.amounts import describe
from tenure.core.leases.admission import Term
from tenure.core.leases.dependencies import machines_of
from tenure.core.leases.lease import Lease
from tenure.core.leases.replacement import replacements, together, with_no_new_charge
from tenure.core.leases.states import State
from tenure.core.leases.want import Want
from tenure.core.placement import Calendar, Graph, Placement
from tenure.core.refusal import Refusal


def repair_leases(
    tx: Writing, cluster: Record, graph: Graph, changed: Set[str]
) -> list[AffectedLease]:
    """First every loss is taken, and then what is left is shared out, soonest lease first."""
    calendar_of(tx, cluster.id)
    own = [lease for lease in tx.index.leases.values() if lease.cluster_id == cluster.id]
    # Pods cannot be moved. Their leases follow what becomes of them.
    own = [lease for lease in own if not (lease.is_over or lease.gang)]
    on_changed = Calendar(graph)
    losses, short = {}, []
    for lease in sorted(own, key=lambda lease: (lease.start, lease.serial)):
        lost, kept = graph.missing(lease.placement)
        crowded_out = _crowded_out(on_changed, lease, kept, changed, tx.now)
        if lost or crowded_out:
            lost, kept = _divided(graph, lease.placement, crowded_out)
            # What a modify was giving up is not made good.
            losses[lease.id], target = _divided(graph, lease.target, crowded_out)
            lease = replace(lease, short=together(lease.short, losses[lease.id]))
            lease = lease.repaired(kept, target, tx.now)
            lease = save_lease(tx, lease, "lease.lose", describe_placement(lost))
        if lease.short:
            short.append(lease)
    # Putting off a machine may cut short or end a network that is further down the list.
    afresh = (tx.index.leases.get(lease.id) for lease in short)
    mended = (_mend(tx, x, losses.get(x.id)) for x in afresh if x and not x.is_over)
    return [affected for affected in mended if affected]


def _divided(
    graph: Graph, placement: Placement, crowded_out: Set[str]
) -> tuple[Placement, Placement]:
    """What is lost, and what is kept."""
    lost, kept = graph.missing(placement)
    whole = {key: share for key, share in placement.shares.items() if key in crowded_out}
    rest = {key: share for key, share in kept.shares.items() if key not in crowded_out}
    return Placement(lost.shares | whole), Placement(rest)


def _crowded_out(
    calendar: Calendar, lease: Lease, kept: Placement, changed: Set[str], now: int
) -> set[str]:
    """A node that has shrunk may suit each of its leases, and yet not all of them at once."""
    crowded_out = set()
    start = max(now, lease.start)
    for key in filter(changed.__contains__, kept.shares):
        part = Placement({key: kept.shares[key]})
        if calendar.free_until(part, start) < lease.end:
            crowded_out.add(key)
        else:
            calendar.hold(part, start, lease.end)
    return crowded_out


def _mend(tx: Writing, lease: Lease, lost: Placement | None) -> AffectedLease | None:
    admission = admission_for(tx, lease, counts_as_lease=False, is_repair=True)
    found, still_short = replacements(lease, admission, tx.now)
    story = [f"Lost {_in_words(lost)}."] if lost else []
    if lost and still_short and lease.state is State.RESERVED:
        may_start_later = lease.is_emptied and not found and not machines_of(lease)
        if moved := _moved_whole(tx, lease, or_later=may_start_later):
            story.append(f"Now starts {tx.show(moved.start)}, on {_in_words(moved.placement)}.")
            return AffectedLease(lease=lease.id, outcome="moved", message=" ".join(story))
    if found:
        merge = admission.calendar.graph.merge
        held, target = merge([lease.placement, found]), merge([lease.target, found])
        lease = replace(lease.repaired(held, target, tx.now), short=still_short)
        save_lease(tx, lease, "lease.replace", describe_placement(found))
        story.append(f"Got {_in_words(found)}.")
    elif not lost:
        return None
    if still_short:
        story.append(f"Short of {_in_words(still_short)}; pays only for what it holds.")
        outcome = "emptied" if lease.is_emptied else "short"
    elif lost:
        outcome = "moved" if lease.state is State.RESERVED else "replaced"
    else:
        outcome = "restored"
    return AffectedLease(lease=lease.id, outcome=outcome, message=" ".join(story))


def _moved_whole(tx: Writing, lease: Lease, *, or_later: bool) -> Lease | None:
    """A lease that has not begun, placed afresh as if it held nothing."""
    term = Term(lease.start, lease.end - lease.start, or_later)
    shape = with_no_new_charge(lease.shape, together(lease.placement, lease.short), lease)
    with tx.index.supposing(lease.id, None):
        admission = admission_for(tx, replace(lease, meter=()), is_repair=True)
        granted = admission.attempt(Want(jobspec=shape), term)
    if isinstance(granted, Refusal):
        return None
    moved = lease.moved(granted.placement, granted.start)
    return save_lease(tx, moved, "lease.move", describe_holding(granted))


def _in_words(placement: Placement) -> str:
    where = hostlist.compress(placement.nodes)
    if where and all(share.parts is None for share in placement.shares.values()):
        return where
    what = ", ".join(f"{describe(type_, n)} {type_}" for type_, n in placement.amounts.items())
    return f"{what} of {where}" if where else what
