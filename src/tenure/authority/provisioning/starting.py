"""Comparing each lease with its instance, and beginning the runs that are due."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from tenure.authority.leases.confirming import confirm_cleared, leave_to_clock, open_leases
from tenure.authority.leases.saving import save_lease
from tenure.authority.leases.standing import calendar_of
from tenure.authority.provisioning import runs
from tenure.authority.provisioning.documents import Documents
from tenure.authority.provisioning.failing import fail, move
from tenure.authority.provisioning.quarantine import footprint, quarantined_by, store_quarantine
from tenure.authority.provisioning.registry import UNREGISTERED, Registered, registry_of
from tenure.authority.provisioning.runs import Run, Runner, Step
from tenure.authority.reading import Record
from tenure.authority.writing import Writing
from tenure.contract.handler_settings import HandlerSettings
from tenure.core import hostlist
from tenure.core.leases.dependencies import may_clear, may_set_up, resource_type
from tenure.core.leases.instance import Phase, spanning
from tenure.core.leases.lease import Lease
from tenure.core.leases.maintenance import ExemptCalendar
from tenure.core.leases.states import State
from tenure.core.leases.tallies import ClusterTally
from tenure.core.placement import FOREVER, Placement

# By this long after its deadline a run has been killed, whatever became of its server.
_DEAD_AFTER = 5


@dataclass
class Started:
    runs: list[Run] = field(default_factory=list)
    # When the clock alone makes something more due.
    more_at: int = FOREVER
    # Each lease that cannot be brought in line for now, its operation, and why.
    troubles: list[tuple[Lease, str, str]] = field(default_factory=list)


def observe(tx: Writing, cluster: Record) -> Started:
    """In place of a `Starter`, where no handler may change anything."""
    leave_to_clock(tx, cluster)
    own = open_leases(tx, cluster.id)
    store_quarantine(tx, cluster, own)
    why = "It waits for its {} handler, which an observer does not run."
    return Started(troubles=[(x, x.pending, why.format(x.pending)) for x in own if x.pending])


class Starter:
    """One turn at the lock. Recovery after a crash is nothing but the next such turn."""

    def __init__(self, tx: Writing, cluster: Record, runner: Runner) -> None:
        self._tx, self._cluster, self._runner = tx, cluster, runner
        self._graph = calendar_of(tx, cluster.id).graph
        self._settings = HandlerSettings.parse(cluster.connector)
        self._registry = registry_of(self._settings)
        self._leases = tx.index.leases
        own = [lease for lease in self._leases.values() if lease.cluster_id == cluster.id]
        # What ends goes first, since it frees hardware; and a network before its machines.
        self._own = sorted(own, key=lambda lease: lease.serial * (-1 if lease.is_over else 1))
        self._quarantined = frozenset(quarantined_by(own))
        ending = (lease for lease in own if lease.is_over and lease.instance.may_exist)
        self._being_cleared = {key for lease in ending for key in lease.placement.shares}
        self._slices: defaultdict[str, list[str]] = defaultdict(list)
        for lease in own:
            if lease.in_slice:
                self._slices[lease.in_slice.slice_id].append(lease.id)
        self._started = Started()

    def start(self, is_gone: Callable[[Runner], bool]) -> Started:
        store_quarantine(self._tx, self._cluster, self._own)
        busy = self._still_running(is_gone)
        for seen in self._own:
            # Saving one lease may have changed another of its slice.
            if not (lease := self._leases.get(seen.id)):
                continue
            # An ending lease may still bear the error of something that it once asked for.
            is_current = not lease.is_over or lease.instance.phase is Phase.STUCK
            if lease.pending and lease.instance.error and is_current:
                self._started.troubles.append((lease, lease.pending, lease.instance.error))
            if lease.id in busy or not (operation := self._operation_due(lease)):
                continue
            if len(busy) < self._settings.parallel and (step := self._step(lease, operation)):
                self._started.runs.append(self.begin(self._leases[lease.id], step))
                busy.add(lease.id)
        return self._started

    def begin(self, lease: Lease, step: Step) -> Run:
        tx, handlers = self._tx, self._handlers(lease)
        if step.operation == "create" and not lease.instance.may_exist:
            creating = lease.with_instance(phase=Phase.CREATING, applied=lease.placement)
            lease = save_lease(tx, creating, "lease.provision")
        placement, previous = _shapes(lease, step.operation)
        documents = Documents(tx, self._graph, self._slice_of(lease))
        document = documents.of(lease, step.operation, placement, previous)
        command = handlers.command(step.operation)
        timeout = command.timeout if command else 0
        serial = runs.begin(tx, lease, step, self._runner, timeout)
        return Run(serial, lease.id, step, placement, handlers, document)

    def _still_running(self, is_gone: Callable[[Runner], bool]) -> set[str]:
        busy = set()
        for row in runs.unfinished(self._tx, self._cluster.id):
            if is_gone(row.runner) or self._has_come(row.deadline + _DEAD_AFTER):
                runs.interrupt(self._tx, row)
            else:
                busy.add(row.lease_id)
        return busy

    def _operation_due(self, lease: Lease) -> str | None:
        """What needs no handler is done on the way."""
        if lease.is_over and not may_clear(lease, self._slice_of(lease)):
            return None
        if lease.instance.may_exist:
            must_wait = lease.pending == "create" and not may_set_up(lease, self._leases)
            return None if must_wait else lease.pending
        if lease.is_over:
            confirm_cleared(self._tx, lease)
        elif lease.state in (State.STARTING, State.ACTIVE) and not lease.is_emptied:
            if self._handlers(lease) is UNREGISTERED:
                fail(self._tx, lease, f"The cluster has no handler for a {resource_type(lease)}.")
                self._started.more_at = self._tx.now
            elif may_set_up(lease, self._leases) and self._has_clear_hardware(lease):
                return "create"
        return None

    def _has_clear_hardware(self, lease: Lease) -> bool:
        """A lease on a quarantined node is moved if it can be. Otherwise it waits, uncharged."""
        tx = self._tx
        if shut := [node for node in lease.placement.nodes if node in self._quarantined]:
            why = f"{hostlist.compress(shut)} is quarantined after a failed clean-up."
            if not move(tx, lease, shut, why):
                self._started.troubles.append((lease, "create", why))
                if (note := f"{why} It waits, uncharged.") not in lease.notes:
                    save_lease(tx, lease.noting(note), "lease.wait")
                return False
            lease = self._leases[lease.id]
        if self._being_cleared.isdisjoint(lease.placement.shares):
            return True
        # Maintenance stops no lease that has been granted.
        tally = tx.tally(ClusterTally, lease.cluster_id)
        calendar = ExemptCalendar(tally.calendar, tally.windows)
        with tx.index.supposing(lease.id, None):
            return calendar.free_until(lease.placement, tx.now) > tx.now

    def _step(self, lease: Lease, operation: str) -> Step | None:
        """The first attempt; or the next one, once its time has come."""
        sequel = runs.sequel_of(self._tx, lease)
        may_undo = operation == "modify" and lease.instance.may_undo
        if not sequel or sequel.operation not in (operation, may_undo and "undo"):
            return Step(operation)
        return sequel if self._has_come(sequel.not_before) else None

    def _has_come(self, time: int) -> bool:
        if time > self._tx.now:
            self._started.more_at = min(self._started.more_at, time)
        return time <= self._tx.now

    def _slice_of(self, lease: Lease) -> dict[str, Lease]:
        ids = self._slices[lease.in_slice.slice_id] if lease.in_slice else ()
        return {id_: self._leases[id_] for id_ in ids if id_ in self._leases}

    def _handlers(self, lease: Lease) -> Registered:
        return self._registry.get(resource_type(lease), UNREGISTERED)


def _shapes(lease: Lease, operation: str) -> tuple[Placement, Placement | None]:
    """The hardware that the operation is about; and for a change, what it had before."""
    applied, overtaken, target = lease.instance.applied, lease.instance.overtaken, lease.target
    if operation == "modify":
        reached = overtaken.shares if overtaken else {}
        to_clear = {key: share for key, share in reached.items() if key not in target.shares}
        return target, spanning(applied, Placement(to_clear))
    if operation == "undo" and applied:
        return applied, target
    return footprint(lease), None
