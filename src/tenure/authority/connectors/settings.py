"""Giving a cluster a connector, changing it, or taking it away."""

from tenure.authority import records
from tenure.authority.connectors.passes import store_cursor
from tenure.authority.leases.back_end import is_driven
from tenure.authority.leases.confirming import (
    end_gangs,
    leave_to_clock,
    open_leases,
    store_foreign_use,
)
from tenure.authority.reading import Record
from tenure.authority.usage.charging import release_holds
from tenure.authority.writing import Writing
from tenure.contract.connectors import ConnectorSettings
from tenure.store.tables import clusters


def set_connector(tx: Writing, cluster: Record, settings: ConnectorSettings | None) -> None:
    document = settings.model_dump(exclude_defaults=True) if settings else None
    if not (changed := tx.change(clusters, cluster, {"connector": document})):
        return
    tx.record("cluster.change", cluster.name, records.differences(changed), cluster_id=cluster.id)
    if not settings or settings.kind != "handler":
        made = [lease.id for lease in open_leases(tx, cluster.id) if lease.instance.may_exist]
        advice = "Nothing would delete what its handlers made. Release first, or only observe."
        records.refuse_naming(f"The connector of {cluster.name}", "lease", made, advice)
    if not settings or settings.kind != "kubernetes":
        end_gangs(tx, cluster)
    # What one kind of back end has confirmed means nothing to another.
    is_other_kind = settings and cluster.connector and settings.kind != cluster.connector["kind"]
    if is_other_kind or not is_driven(tx.get(clusters, cluster.id)):
        leave_to_clock(tx, cluster)
    if is_other_kind or not settings:
        release_holds(tx, cluster.id)
        store_cursor(tx, cluster.id, None)
    if not settings:
        store_foreign_use(tx, cluster, ())
