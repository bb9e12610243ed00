"""What a handler's answer means for its lease, which may have changed meanwhile."""

from msgspec.structs import replace

from tenure.authority.leases.confirming import confirm_cleared, confirm_set_up
from tenure.authority.leases.reshaping import asking_for_what_it_holds
from tenure.authority.leases.saving import save_lease
from tenure.authority.leases.showing import describe_placement
from tenure.authority.leases.standing import calendar_of
from tenure.authority.provisioning import runs
from tenure.authority.provisioning.documents import interfaces_of
from tenure.authority.provisioning.failing import fail, move
from tenure.authority.provisioning.quarantine import footprint, store_quarantine
from tenure.authority.provisioning.runs import Result, Run, Step
from tenure.authority.records import find_lease_row
from tenure.authority.writing import Writing
from tenure.core import hostlist
from tenure.core.leases.dependencies import networks_of
from tenure.core.leases.instance import Instance, Phase
from tenure.core.leases.lease import Lease
from tenure.core.placement import Placement
from tenure.core.times import MINUTE
from tenure.store.lease_rows import lease_of
from tenure.store.tables import clusters

MOST_MOVES = 3
_LONGEST_WAIT = 5 * MINUTE


def finish(tx: Writing, run: Run, result: Result) -> None:
    lease = lease_of(find_lease_row(tx, run.lease_id))
    calendar_of(tx, lease.cluster_id)
    operation = run.step.operation
    error = result.error and f"The {operation} handler failed: {result.error}"
    sequel = _sequel(tx, lease, run, error) if error and lease.instance.may_exist else None
    if not runs.close(tx, lease, run, result, sequel) or not lease.instance.may_exist:
        return
    if operation == "undo" and error and sequel:
        _show_error(tx, lease, error)
    elif operation == "undo":
        _undone(tx, lease, run, error)
    elif not error:
        outputs = lease.instance.outputs | (result.outputs or {})
        done = _ON_SUCCESS.get(operation, _acted)
        done(tx, lease.with_instance(outputs=outputs, error=None), run)
    elif run.step.attempt > run.handlers.retries:
        _ON_GIVING_UP.get(operation, _not_acted)(tx, lease, error)
    if lease.is_network:
        _rejoin_if_outdated(tx, run)


def _sequel(tx: Writing, lease: Lease, run: Run, error: str) -> Step | None:
    """What frees hardware never stops trying, nor does a modify that has no old shape to keep.

    But `modify`, standing in for `undo`, has one try. It may be that it never succeeds, and then
    anyone could keep hardware from others by asking for it.
    """
    operation, attempt, _, cause = run.step
    is_spent = attempt > run.handlers.retries
    if operation == "modify" and is_spent and lease.instance.may_undo:
        return Step("undo", cause=error)
    if operation == "undo" and "undo" not in run.handlers.commands:
        return None
    if is_spent and operation not in ("modify", "undo", "delete"):
        return None
    wait = min(2 ** min(attempt - 1, 10), _LONGEST_WAIT)
    return Step(operation, attempt + 1, tx.now + wait, cause)


def _created(tx: Writing, lease: Lease, run: Run) -> None:
    lease = lease.with_instance(phase=Phase.PRESENT, failed_on=())
    if lease.is_over or lease.is_set_up:
        save_lease(tx, lease, "lease.ready")
    else:
        confirm_set_up(tx, lease)
    _rejoin_networks(tx, lease)


def _rejoin_networks(tx: Writing, machine: Lease) -> None:
    """It has been created again, moved or lost, so its networks' `create` runs again."""
    for network in networks_of(machine, tx.index.leases.values()):
        _rejoin(tx, network)


def _rejoin_if_outdated(tx: Writing, run: Run) -> None:
    """A network's machines may have changed while its handler ran."""
    leases = tx.index.leases
    network = leases.get(run.lease_id)
    if network and run.document["interfaces"] != interfaces_of(network, run.placement, leases):
        _rejoin(tx, network)


def _rejoin(tx: Writing, network: Lease) -> None:
    if network.instance.phase is Phase.PRESENT and network.pending not in ("modify", "delete"):
        save_lease(tx, network.with_instance(phase=Phase.CREATING), "lease.provision")


def _not_created(tx: Writing, lease: Lease, error: str) -> None:
    if lease.pending == "create":
        discarding = lease.with_instance(phase=Phase.DISCARDING, error=error)
        save_lease(tx, discarding, "lease.refuse", {"why": error})


def _deleted(tx: Writing, lease: Lease, run: Run) -> None:
    if lease.is_over:
        confirm_cleared(tx, lease)
        if lease.instance.phase is Phase.STUCK:
            store_quarantine(tx, tx.get(clusters, lease.cluster_id))
    elif lease.instance.phase is Phase.DISCARDING and lease.placement == run.placement:
        _try_elsewhere(tx, tx.index.leases[lease.id])
    else:
        vacated = lease if lease.instance.wanted is None else _keeping(lease, lease.target)
        save_lease(tx, replace(vacated, instance=Instance()), "lease.vacate")
        _rejoin_networks(tx, lease)


def _try_elsewhere(tx: Writing, lease: Lease) -> None:
    nodes, error = lease.placement.nodes, lease.instance.error
    why = f"On {hostlist.compress(nodes)}: {error}" if nodes else str(error)
    failed_on = (*lease.instance.failed_on, nodes)
    lease = replace(lease, instance=Instance(failed_on=failed_on))
    if not nodes or len(failed_on) > MOST_MOVES:
        fail(tx, lease, why)
    elif not move(tx, lease, [node for tried in failed_on for node in tried], why):
        fail(tx, lease, f"{why} Nothing else was free.")


def _not_deleted(tx: Writing, lease: Lease, error: str) -> None:
    instance = lease.instance
    if instance.phase is Phase.PRESENT and not lease.is_over:
        _show_error(tx, lease, error)
    elif instance.phase is not Phase.STUCK:
        stuck = lease.with_instance(phase=Phase.STUCK, applied=footprint(lease), error=error)
        if lease.is_over:
            save_lease(tx, stuck, "lease.quarantine", {"why": error})
        else:
            fail(tx, stuck, f"{instance.error or 'It lost its node.'} Cleaning up failed too.")
        store_quarantine(tx, tx.get(clusters, lease.cluster_id))


def _modified(tx: Writing, lease: Lease, run: Run) -> None:
    before, lease = lease.instance.applied, lease.with_instance(applied=run.placement)
    if lease.is_over:
        # The delete must be told where the instance now is.
        save_lease(tx, lease, "lease.apply", describe_placement(run.placement))
        return
    if lease.instance.wanted == run.placement:
        lease = asking_for_what_it_holds(tx, _keeping(lease, run.placement))
    if lease.target == run.placement:
        lease = lease.with_instance(overtaken=None)
    save_lease(tx, lease, "lease.apply", describe_placement(run.placement))
    if before and before.nodes != run.placement.nodes:
        _rejoin_networks(tx, lease)


def _not_modified(tx: Writing, lease: Lease, error: str) -> None:
    if not lease.instance.may_undo:
        _show_error(tx, lease, error)


def _undone(tx: Writing, lease: Lease, run: Run, error: str | None) -> None:
    if lease.is_over or not lease.instance.may_undo:
        return
    cause = run.step.cause or "The modify handler failed."
    note = f"{cause} It keeps its old shape.{' Undoing the attempt failed too.' * bool(error)}"
    lease = _keeping(lease, run.placement).with_instance(error=cause).noting(note)
    save_lease(tx, lease, "lease.revert", describe_placement(run.placement))


def _keeping(lease: Lease, winner: Placement) -> Lease:
    """The loser is dropped from the request on, so it was held but is not paid for."""
    return lease.holding_instead(winner, lease.since)


def _acted(tx: Writing, lease: Lease, run: Run) -> None:
    save_lease(tx, lease.with_instance(action=None), "lease.acted", {"action": run.step.operation})


def _not_acted(tx: Writing, lease: Lease, error: str) -> None:
    lease = lease.with_instance(action=None, error=error).noting(error)
    save_lease(tx, lease, "lease.acted", {"why": error})


def _show_error(tx: Writing, lease: Lease, error: str) -> None:
    if lease.instance.error != error and not lease.is_over:
        save_lease(tx, lease.with_instance(error=error), "lease.trouble", {"why": error})


_ON_SUCCESS = {"create": _created, "delete": _deleted, "modify": _modified}
_ON_GIVING_UP = {"create": _not_created, "delete": _not_deleted, "modify": _not_modified}
