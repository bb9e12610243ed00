"""Bringing reservations in line with leases, and telling the leases what came of it."""

from collections.abc import Collection, Iterator, Mapping
from functools import partial
from typing import NamedTuple

from tenure.authority import Authority
from tenure.authority.connectors.accounts import known_serials, known_windows
from tenure.authority.connectors.entitlements import Entitlements
from tenure.authority.leases import confirming
from tenure.authority.reading import Reading, Record
from tenure.authority.records import find_lease_row
from tenure.authority.writing import Writing
from tenure.connectors.claims import Claim
from tenure.connectors.slurm import reservations
from tenure.connectors.slurm.commands import Slurm
from tenure.connectors.slurm.running import Failed
from tenure.connectors.slurm.values import Key, Observation, Reservation, ReservationChange
from tenure.core.leases.lease import Lease
from tenure.core.leases.reservations import (
    reservation_name,
    serial_of_reservation,
    serial_of_window,
)
from tenure.store.lease_rows import lease_of

UNKNOWN_RESERVATION = "Tenure made this reservation, but this database has no record of it."
NO_EFFECT = "Slurm reported success, but reading back shows no such change."
_NO_ACCOUNT = "Its allocation has no account there. It needs a grant on the cluster."
_NO_LOGIN = "Its user has no login there. An administrator can give them one."


class Plan(NamedTuple):
    records: Entitlements
    accounts: Mapping[str, str]
    wanted: Mapping[str, Reservation]
    changes: list[ReservationChange]
    # Removals of reservations that no lease or window here has ever had.
    strays: list[ReservationChange]


def plan(
    authority: Authority,
    cluster: Record,
    records: Entitlements,
    accounts: Mapping[str, str],
    seen: Observation,
) -> Plan:
    wanted = {r.name: r for r in _wanted(records, accounts, seen) if r}
    changes = reservations.differences(wanted, seen.reservations, records.now)
    going = [change.name for change in changes if change.after is None]
    unknown = authority.read(lambda tx: _unknown(tx, cluster.id, going)) if going else set()
    return Plan(
        records,
        accounts,
        wanted,
        [change for change in changes if change.name not in unknown],
        [change for change in changes if change.name in unknown],
    )


def _wanted(
    records: Entitlements, accounts: Mapping[str, str], seen: Observation
) -> Iterator[Reservation | None]:
    usable = {name for name, node in seen.nodes.items() if node.is_usable}
    for lease in (lease for lease in records.leases if not lease.is_over):
        held = seen.reservations.get(reservation_name(lease))
        if lease.placement and (account := accounts.get(lease.allocation_id)):
            yield reservations.reservation_for(lease, account, records, seen)
        elif lease.short and held and usable.isdisjoint(held.nodes):
            # Its nodes may come back, and removing it would take its pending jobs too.
            yield held
    for window in records.windows:
        yield from reservations.reservations_for(window, accounts, records, seen)


def _unknown(tx: Reading, cluster_id: str, names: Collection[str]) -> set[str]:
    unknown = set()
    for serial_of, known_among in (
        (serial_of_reservation, known_serials),
        (serial_of_window, known_windows),
    ):
        serials = {name: n for name in names if (n := serial_of(name)) is not None}
        known = known_among(tx, cluster_id, list(serials.values()))
        unknown |= {name for name, serial in serials.items() if serial not in known}
    return unknown


class Round:
    """One attempt at a plan. A lease that it moves needs another."""

    def __init__(self, slurm: Slurm, claim: Claim, cluster: Record, plan: Plan) -> None:
        self._slurm, self._claim, self._cluster, self._plan = slurm, claim, cluster, plan
        self._failures: dict[str, Failed] = {}
        self._refused: set[str] = set()
        # What became of the leases that Slurm refused.
        self.notes: list[str] = []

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
                if reservation_name(lease) in self._refused:
                    after = lease_of(find_lease_row(tx, lease.id))
                    self.notes.append(f"Lease {lease.id}: {after.notes[-1]}")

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
        if not lease.placement or (seen.outage and not wanted):
            return None
        if not wanted:
            self._refused.add(name)
            why = _NO_LOGIN if lease.allocation_id in self._plan.accounts else _NO_ACCOUNT
            return partial(confirming.move_or_fail, why=why, may_move=False)
        if held and reservations.is_same(held._replace(flags=wanted.flags), wanted, now):
            partition = reservations.partition_for(lease, seen.nodes)
            is_news = not lease.is_set_up or partition != lease.job_partition
            return partial(confirming.confirm_set_up, job_partition=partition) if is_news else None
        failure = self._failures.get(name)
        if not failure or not self._is_final(failure, lease, wanted, seen):
            return None
        self._refused.add(name)
        why = str(failure).rpartition(": ")[2]
        if failure.is_about_people:
            why += " Its user needs a login that the cluster knows, with an association there."
        if held and failure.is_about_nodes and (held.end < wanted.end or wanted.nodes - held.nodes):
            return partial(confirming.cut_back, nodes=held.nodes, end=held.end, why=why)
        return partial(confirming.move_or_fail, why=why, may_move=failure.is_about_nodes)

    def _is_final(
        self, failure: Failed, lease: Lease, wanted: Reservation, seen: Observation
    ) -> bool:
        """Not while its account is still to be made, or its nodes still to be cleared."""
        if failure.is_about_people:
            account = Key(self._plan.accounts[lease.allocation_id])
            is_there = not seen.outage and account in seen.accounting.associations
            return is_there and not lease.is_set_up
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
