"""Bringing reservations in line with leases, and telling the leases what came of it."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from tenure.authority import Authority
from tenure.authority.connectors.accounts import known_serials
from tenure.authority.connectors.entitlements import Entitlements
from tenure.authority.leases import confirming
from tenure.authority.reading import Record
from tenure.authority.writing import Writing
from tenure.connectors.claims import Claim
from tenure.connectors.slurm import reservations
from tenure.connectors.slurm.commands import Failed, Slurm
from tenure.connectors.slurm.values import Key, Observation, Reservation, ReservationChange
from tenure.core.leases.lease import Lease
from tenure.core.leases.reservations import reservation_name, serial_of_reservation

UNKNOWN_RESERVATION = "Tenure made this reservation, but this database has no record of it."
NO_EFFECT = "Slurm reported success, but reading back shows no such change."


class Plan(NamedTuple):
    records: Entitlements
    wanted: Mapping[str, Reservation]
    changes: list[ReservationChange]
    # Removals of reservations that no lease here has ever had.
    strays: list[ReservationChange]


def plan(
    authority: Authority,
    cluster: Record,
    records: Entitlements,
    accounts: Mapping[str, str],
    seen: Observation,
) -> Plan:
    wanted = {}
    for lease in (lease for lease in records.leases if lease.placement and not lease.is_over):
        if account := accounts.get(lease.allocation_id):
            wanted[reservation_name(lease)] = reservations.reservation_for(lease, account, records)
    changes = reservations.differences(wanted, seen.reservations, records.now)
    going = {c.name: serial_of_reservation(c.name) or 0 for c in changes if c.after is None}
    known = authority.read(lambda tx: known_serials(tx, cluster.id, list(going.values())))
    unknown = {name for name, serial in going.items() if serial not in known}
    return Plan(
        records,
        wanted,
        [change for change in changes if change.name not in unknown],
        [change for change in changes if change.name in unknown],
    )


class Round:
    """One attempt at a plan. A lease that it moves needs another."""

    def __init__(self, slurm: Slurm, claim: Claim, cluster: Record, plan: Plan) -> None:
        self._slurm, self._claim, self._cluster, self._plan = slurm, claim, cluster, plan
        self._failures: dict[str, Failed] = {}
        self._refused: set[str] = set()

    @property
    def has_moved_leases(self) -> bool:
        return bool(self._refused)

    def act(self, seen: Observation) -> Observation:
        """Gives Slurm as it is afterwards."""
        if not self._plan.changes:
            return seen
        for change in self._plan.changes:
            self._try(change)
        # One may have been in the way of another.
        if len(self._failures) < len(self._plan.changes):
            for change in [c for c in self._plan.changes if self._failures.pop(c.name, None)]:
                self._try(change)
        return seen._replace(reservations=self._slurm.reservations(), jobs=self._slurm.jobs())

    def settle(self, tx: Writing, seen: Observation) -> None:
        leases = self._plan.records.leases
        confirming.store_foreign_use(
            tx, self._cluster, reservations.foreign_use(seen, leases, tx.now)
        )
        for lease in leases:
            if (step := self._step(lease, seen, tx.now)) and (now := confirming.as_seen(tx, lease)):
                step(tx, now)

    def outcomes(self, seen: Observation, now: int) -> list[tuple[ReservationChange, str | None]]:
        """A refusal that its lease has taken in is no longer a difference."""
        return [
            (change, None if self._is_done(change, seen, now) else self._error(change.name))
            for change in self._plan.changes
            if change.name not in self._refused
        ]

    def _try(self, change: ReservationChange) -> None:
        self._claim.check()
        now = self._plan.records.now
        try:
            if change.after:
                self._slurm.reserve(change.before, change.after, now)
            elif change.before:
                self._slurm.unreserve(change.before, now)
        except Failed as failure:
            self._failures[change.name] = failure

    def _step(self, lease: Lease, seen: Observation, now: int) -> partial[None] | None:
        """What Slurm's state means for the lease, if anything new."""
        name = reservation_name(lease)
        wanted, held = self._plan.wanted.get(name), seen.reservations.get(name)
        if lease.is_over:
            is_cleared = reservations.is_cleared(lease, seen, now)
            return partial(confirming.confirm_cleared) if is_cleared else None
        if not wanted:
            why = "Its allocation has no account there. It needs a grant on the cluster."
            return (
                partial(confirming.move_or_fail, why=why, may_move=False)
                if lease.placement
                else None
            )
        if held and reservations.is_same(held, wanted, now):
            partition = reservations.partition_for(lease, seen.nodes)
            is_news = not lease.is_set_up or partition != lease.job_partition
            return partial(confirming.confirm_set_up, job_partition=partition) if is_news else None
        failure = self._failures.get(name)
        if not failure or not self._is_final(failure, lease, wanted, seen):
            return None
        self._refused.add(name)
        why = str(failure).rpartition(": ")[2]
        if held and failure.is_about_nodes and (held.end < wanted.end or wanted.nodes - held.nodes):
            return partial(confirming.cut_back, nodes=held.nodes, end=held.end, why=why)
        return partial(confirming.move_or_fail, why=why, may_move=failure.is_about_nodes)

    def _is_final(
        self, failure: Failed, lease: Lease, wanted: Reservation, seen: Observation
    ) -> bool:
        """Not while its account is still to be made, or its nodes still to be cleared."""
        if failure.is_about_people:
            return Key(wanted.accounts) in seen.accounting.associations and not lease.is_set_up
        return failure.is_about_nodes and not any(
            other.is_over and wanted.nodes & other.placement.shares.keys()
            for other in self._plan.records.leases
        )

    def _is_done(self, change: ReservationChange, seen: Observation, now: int) -> bool:
        held = seen.reservations.get(change.name)
        if change.after:
            return bool(held and reservations.is_same(held, change.after, now))
        return not held or held.end <= now

    def _error(self, name: str) -> str:
        return str(self._failures.get(name, NO_EFFECT))
