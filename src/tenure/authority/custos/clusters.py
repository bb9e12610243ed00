"""Clusters, logins on them, resources and rates."""

from sqlalchemy import select

from tenure.authority import records
from tenure.authority.custos.collection import (
    Collection,
    View,
    perform,
    refuse_move,
    su_in,
    time_out,
)
from tenure.authority.reading import Reading, Record
from tenure.authority.resources.changing import new_resource, resource_named
from tenure.authority.resources.pricing import partition_on
from tenure.authority.users.logins import set_login
from tenure.authority.writing import Writing
from tenure.contract.clusters import AddCluster
from tenure.contract.custos import bodies
from tenure.contract.resources import AddRate, ResourceFields
from tenure.core.amounts import CPU, GIB, GPU, MEMORY, MIB, NODE
from tenure.core.ledger.money import SU
from tenure.core.refusal import Refusal, quoted
from tenure.formats.times import LAST_TIME
from tenure.store.tables import clusters, grants, logins, rates, resources, users


def size_of(tx: Reading, resource: Record) -> int:
    """As a client stated it, or else the cluster's if it covers all of that. 0 is unknown."""
    if stated := (resource.as_sent or {}).get("resource_amount"):
        return int(stated[0])
    if resource.cluster_id is None or resource.model:
        return 0
    totals = records.by_id(tx, clusters)[resource.cluster_id].totals
    if resource.partition:
        return int(totals["partitions"].get(resource.partition, 0)) if resource.type == NODE else 0
    sizes: dict[str, int] = {
        CPU: totals["cpus"],
        GPU: totals["gpus"],
        NODE: totals["nodes"],
        MEMORY: -(-totals["memory_mb"] * MIB // GIB),
    }
    return sizes.get(resource.type, 0)


def _create_cluster(tx: Writing, body: bodies.Cluster) -> str:
    if any(body.name in _names_of(row) for row in tx.rows(clusters)):
        raise Refusal("conflict", f"The cluster {quoted(body.name)} already exists.")
    return perform(tx, AddCluster, id=body.id, name=records.free_name(tx, clusters, body.name)).id


def _names_of(row: Record) -> set[str]:
    """Tenure's, and that which a client sent for it."""
    sent, stood_for = (row.as_sent or {}).get("name", (row.name, row.name))
    return {row.name, sent} if stood_for == row.name else {row.name}


def _view_login(tx: Reading, row: Record) -> View:
    return {
        "compute_cluster_id": row.cluster_id,
        "user_id": row.user_id,
        "local_username": row.login,
    }


def _create_login(tx: Writing, body: bodies.Login) -> str:
    user, cluster = tx.get(users, body.user_id), tx.get(clusters, body.compute_cluster_id)
    if tx.row(logins, cluster_id=cluster.id, user_id=user.id):
        raise Refusal("conflict", f"{user.name} already has a login on {cluster.name}.")
    id_ = records.new_id(tx, logins, body.id)
    set_login(tx, user, cluster, body.local_username, id_)
    return id_


def _update_login(tx: Writing, row: Record, body: bodies.Login) -> None:
    refuse_move(body, compute_cluster_id=row.cluster_id, user_id=row.user_id)
    _change_login(tx, row, body.local_username or row.login)


def _change_login(tx: Writing, row: Record, login: str | None = None) -> None:
    set_login(tx, tx.get(users, row.user_id), tx.get(clusters, row.cluster_id), login)


def _view_resource(tx: Reading, row: Record) -> View:
    return {
        "name": row.name,
        "resource_type": row.type,
        "resource_amount": size_of(tx, row),
        "compute_cluster_id": row.cluster_id,
    }


def _create_resource(tx: Writing, body: bodies.Resource) -> str:
    cluster_id, partition = body.compute_cluster_id, body.name or None
    if cluster_id:
        if any(body.name in _names_of(r) for r in tx.rows(resources, cluster_id=cluster_id)):
            raise Refusal("conflict", f"The cluster already has a resource {quoted(body.name)}.")
        partition = partition_on(tx.get(clusters, cluster_id), partition)
    name = body.name
    if not records.is_name(name) or resource_named(tx, cluster_id, name):
        name = records.new_name(tx, resources, None, name)
    # Slurm writes a device's model after its type: gres/gpu:a100.
    type_, _, model = body.resource_type.partition(":")
    fields = ResourceFields.parse({"type": type_.strip(), "partition": partition, "model": model})
    return str(new_resource(tx, cluster_id, name, fields, body.id).id)


def _view_rate(tx: Reading, row: Record) -> View:
    return {
        "compute_allocation_resource_id": row.resource_id,
        "rate": row.rate / SU,
        "start_time": time_out(row.start),
        # A client tests `at < end_time`, which the unset time would fail.
        "end_time": time_out(LAST_TIME if row.end is None else row.end),
    }


def _create_rate(tx: Writing, body: bodies.Rate) -> str:
    return perform(
        tx,
        AddRate,
        id=body.id,
        resource=body.compute_allocation_resource_id,
        rate=su_in(body.rate),
        start=body.start_time,
        end=body.end_time,
    ).id


CLUSTERS = Collection(
    clusters,
    bodies.Cluster,
    required=["name"],
    query=lambda tx: clusters.select(),
    view=lambda tx, row: {"name": row.name},
    create=_create_cluster,
    order=["name"],
    as_sent={"name": "name"},
)

LOGINS = Collection(
    logins,
    bodies.Login,
    required=["compute_cluster_id", "user_id", "local_username"],
    query=lambda tx: (
        logins.select()
        if tx.caller.is_admin
        else logins.select().filter_by(user_id=tx.caller.user_id)
    ),
    view=_view_login,
    create=_create_login,
    update=_update_login,
    delete=_change_login,
    order=["compute_cluster_id", "local_username"],
)

RESOURCES = Collection(
    resources,
    bodies.Resource,
    required=["name", "resource_type"],
    query=lambda tx: resources.select(),
    view=_view_resource,
    create=_create_resource,
    order=["name"],
    filters={
        "allocation_id": lambda id_: resources.c.id.in_(
            select(grants.c.resource_id).filter_by(allocation_id=id_)
        )
    },
    as_sent={"name": "name", "resource_type": "type", "resource_amount": "id"},
)

RATES = Collection(
    rates,
    bodies.Rate,
    required=["compute_allocation_resource_id", "start_time", "end_time"],
    query=lambda tx: rates.select(),
    view=_view_rate,
    create=_create_rate,
    order=["start_time"],
)
