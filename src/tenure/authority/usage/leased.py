"""The leases in whose reservations runs took place."""

from collections.abc import Iterable
from contextlib import suppress

from tenure.authority.reading import Reading
from tenure.authority.records import rows_among
from tenure.core import hostlist
from tenure.core.leases.covering import uncovered
from tenure.core.leases.reservations import reservation_name, serial_of_reservation
from tenure.core.ledger.jobs import JobRun
from tenure.core.ledger.meter import Line, between
from tenure.core.refusal import Refusal
from tenure.store.lease_rows import lease_of
from tenure.store.tables import leases


def _nodes_of(run: JobRun) -> list[str]:
    with suppress(Refusal):
        return hostlist.expand(run.nodes)
    return []


class Leased:
    def __init__(self, tx: Reading, cluster_id: str, runs: Iterable[JobRun]) -> None:
        serials = set(map(serial_of_reservation, {run.reservation for run in runs})) - {None}
        rows = rows_among(tx, leases.c.serial, serials) if serials else ()
        # A lease that is late in being confirmed will not pay for the wait, so its jobs do.
        own = (lease_of(row).set_up(tx.now) for row in rows if row.cluster_id == cluster_id)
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
