"""The leases in whose reservations runs took place."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from tenure.authority.leases.back_end import reserves_in_slurm
from tenure.authority.reading import Reading, Record
from tenure.authority.records import rows_among
from tenure.core import hostlist
from tenure.core.leases.covering import uncovered
from tenure.core.leases.reservations import reservation_name, serial_of_reservation
from tenure.core.leases.states import State
from tenure.core.ledger.jobs import JobRun
from tenure.core.ledger.meter import Line, between
from tenure.core.refusal import Refusal
from tenure.store.lease_rows import lease_of
from tenure.store.tables import leases

_CLOCKS_DIFFER_BY = 60
_CONFIRMED = [state.value for state in (State.ACTIVE, State.ENDING, State.ENDED)]


def with_reservations(tx: Reading, cluster: Record, runs: list[JobRun]) -> list[JobRun]:
    """sacct names no reservation for a job that began in the same second as its reservation.

    That is just when a job that was waiting for a lease begins. Only a job in the reservation can
    begin on the lease's nodes, so those tell.
    """
    starts = [run.start for run in runs if run.start is not None and not run.reservation]
    if not starts or not reserves_in_slurm(cluster):
        return runs
    in_span = (leases.c.end > min(starts), leases.c.start <= max(starts) + _CLOCKS_DIFFER_BY)
    # Until Slurm has confirmed a lease, other jobs may be on its nodes.
    confirmed = leases.select().where(leases.c.state.in_(_CONFIRMED))
    rows = tx.execute(confirmed.filter_by(cluster_id=cluster.id).where(*in_span)).all()
    by_node: defaultdict[str, list[tuple[int, int, str]]] = defaultdict(list)
    for lease in map(lease_of, rows):
        for placement, since, until in (*lease.past, lease.holding):
            for node in placement.nodes if since < until else ():
                by_node[node].append((since - _CLOCKS_DIFFER_BY, until, reservation_name(lease)))

    def named(run: JobRun) -> JobRun:
        if run.start is not None and not run.reservation and (nodes := _nodes_of(run)):
            for since, until, name in sorted(by_node.get(nodes[0], ())):
                if since <= run.start < until:
                    return run._replace(reservation=name)
        return run

    return list(map(named, runs)) if by_node else runs


def _nodes_of(run: JobRun) -> list[str]:
    with suppress(Refusal):
        return hostlist.expand(run.nodes)
    return []


class Leased:
    def __init__(self, tx: Reading, cluster_id: str, runs: Iterable[JobRun]) -> None:
        serials = set(map(serial_of_reservation, {run.reservation for run in runs})) - {None}
        rows = rows_among(tx, leases.c.serial, serials) if serials else ()
        own = (lease_of(row) for row in rows if row.cluster_id == cluster_id)
        self._by_reservation = {reservation_name(lease): lease for lease in own}

    def to_charge(self, run: JobRun, lines: list[Line]) -> list[Line]:
        if not (lease := self._by_reservation.get(run.reservation)):
            return lines
        return uncovered(lines, _nodes_of(run), lease)

    def to_hold(self, run: JobRun, lines: list[Line]) -> list[Line]:
        """Slurm stops the job when its reservation ends, whatever its time limit."""
        if not (lease := self._by_reservation.get(run.reservation)):
            return lines
        return self.to_charge(run, between(lines, 0, lease.end))
