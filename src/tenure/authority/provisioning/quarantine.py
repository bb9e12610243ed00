"""A node on which a lease could not be deleted takes no new one."""

from collections.abc import Iterable, Sequence

from tenure.authority import records
from tenure.authority.handlers import handler
from tenure.authority.leases.back_end import runs_handlers
from tenure.authority.leases.confirming import open_leases, store_foreign_use
from tenure.authority.leases.saving import save_lease
from tenure.authority.leases.showing import reply_for
from tenure.authority.reading import Reading, Record
from tenure.authority.records import by_id, find_lease_row, page
from tenure.authority.writing import Writing
from tenure.contract import leases as lease_contract
from tenure.contract import provisioning as contract
from tenure.contract.operation import Page
from tenure.core.leases.foreign import ForeignUse
from tenure.core.leases.instance import Phase, spanning
from tenure.core.leases.lease import Lease
from tenure.core.leases.states import State
from tenure.core.placement import FOREVER, Placement
from tenure.core.refusal import Refusal
from tenure.core.times import moment
from tenure.store.lease_rows import lease_of
from tenure.store.tables import clusters, leases


def footprint(lease: Lease) -> Placement:
    """Wherever some of its instance may be, given that a modify may be half done."""
    instance = lease.instance
    if instance.applied and instance.phase is not Phase.PRESENT:
        return instance.applied
    return spanning(instance.applied, instance.overtaken, lease.placement)


def quarantined_by(own: Iterable[Lease]) -> list[str]:
    stuck = (lease for lease in own if lease.instance.phase is Phase.STUCK)
    return sorted({node for lease in stuck for node in footprint(lease).nodes})


def store_quarantine(tx: Writing, cluster: Record, own: Iterable[Lease] | None = None) -> None:
    """It is the cluster's foreign use, so every placement avoids it, and every refusal names it."""
    nodes = quarantined_by(open_leases(tx, cluster.id) if own is None else own)
    use = ForeignUse.of_nodes("quarantined after a failed clean-up", nodes, 0, FOREVER)
    store_foreign_use(tx, cluster, [use] if nodes else [])


@handler
def list_quarantine(tx: Reading, request: contract.ListQuarantine) -> Page[contract.Quarantine]:
    is_stuck = leases.c.instance["phase"].as_string() == Phase.STUCK.value
    query = leases.select().filter_by(open=True, state=State.ENDING.value).where(is_stuck)
    query = records.narrowed(tx, query, cluster=request.cluster)

    def present(rows: Sequence[Record]) -> list[contract.Quarantine]:
        return [
            contract.Quarantine(
                lease=lease.id,
                cluster=by_id(tx, clusters)[lease.cluster_id].name,
                nodes=list(footprint(lease).nodes),
                since=moment(lease.end),
                error=lease.instance.error,
            )
            for lease in map(lease_of, rows)
        ]

    return page(tx, request, query, leases.c.serial, present)


@handler
def lift_quarantine(tx: Writing, request: contract.LiftQuarantine) -> lease_contract.Lease:
    lease = lease_of(find_lease_row(tx, request.lease))
    if not lease.is_open:
        return reply_for(tx, lease)
    cluster = tx.get(clusters, lease.cluster_id)
    is_unattended = lease.is_over and lease.instance.may_exist and not runs_handlers(cluster)
    if lease.instance.phase is not Phase.STUCK and not is_unattended:
        raise Refusal("conflict", f"Lease {lease.id} is {lease.state}, and quarantines nothing.")
    lease = lease.noting("An administrator freed its hardware, though it had not been deleted.")
    # It does not queue again, since a second instance would share the id of the one that is left.
    # Should a survey find that one, its delete must be told where to look.
    ended = lease.with_policy(queued=None).cleared().with_instance(applied=footprint(lease))
    lease = save_lease(tx, ended, "lease.force")
    store_quarantine(tx, cluster)
    return reply_for(tx, lease)
