"""Adding, showing, changing and removing resources."""

from typing import Any

from sqlalchemy import ColumnElement, select, true

from tenure.authority import records
from tenure.authority.handlers import handler
from tenure.authority.reading import Reading, Record
from tenure.authority.records import find, find_resource, resource_name
from tenure.authority.resources.pricing import priced_by_id
from tenure.authority.resources.rates import new_rate
from tenure.authority.writing import Writing
from tenure.contract import resources as contract
from tenure.contract.operation import Page, Removed
from tenure.core.amounts import canonical_type
from tenure.core.refusal import Refusal, invalid, quoted, suggestion
from tenure.store.tables import allocations, clusters, consumption, grants, leases, rates, resources

# With the type, these say what a resource covers.
SCOPE = ("partition", "qos", "model")


@handler
def add_resource(tx: Writing, request: contract.AddResource) -> contract.Resource:
    cluster = find(tx, clusters, request.cluster)
    resource = new_resource(tx, cluster.id, request.name, request, request.id)
    if request.rate is not None:
        new_rate(tx, resource, contract.RateFields(rate=request.rate))
    return _present(tx, resource)


@handler
def list_resources(tx: Reading, request: contract.ListResources) -> Page[contract.Resource]:
    query = records.narrowed(tx, resources.select(), cluster=request.cluster)
    return records.page(
        tx, request, query, resources.c.serial, lambda rows: [_present(tx, row) for row in rows]
    )


@handler
def show_resource(tx: Reading, request: contract.ShowResource) -> contract.Resource:
    return _present(tx, find_resource(tx, request.resource))


@handler
def change_resource(tx: Writing, request: contract.ChangeResource) -> contract.Resource:
    resource = find_resource(tx, request.resource)
    subject, values = resource_name(tx, resource), _given_scope(request)
    if request.name not in (None, resource.name):
        _check_name_is_free(tx, resource.cluster_id, str(request.name))
        values["name"] = request.name
    if changed := tx.change(resources, resource, values):
        if changed.keys() & set(SCOPE):
            refuse_if_leased(tx, f"The resource {subject}, as it is,", resource.id)
            _check_scope(tx, tx.get(resources, resource.id))
        tx.record("resource.change", subject, records.differences(changed))
    return _present(tx, tx.get(resources, resource.id))


@handler
def remove_resource(tx: Writing, request: contract.RemoveResource) -> Removed:
    resource = find_resource(tx, request.resource)
    name = resource_name(tx, resource)
    refuse_if_leased(tx, f"The resource {name}", resource.id)
    for noun, table, advice in (
        ("the ledger of allocation", consumption, "Remove its grants to stop its use."),
        ("the grants of allocation", grants, "Remove those first."),
    ):
        using = select(table.c.allocation_id).filter_by(resource_id=resource.id)
        names = select(allocations.c.name).where(allocations.c.id.in_(using))
        records.refuse_if_needed(tx, f"The resource {name}", noun, names, advice)
    tx.remove(rates, resource_id=resource.id)
    tx.remove(resources, id=resource.id)
    tx.record("resource.remove", name)
    return Removed(removed=name)


def new_resource(
    tx: Writing,
    cluster_id: str | None,
    name: str,
    fields: contract.ResourceFields,
    id_: str | None = None,
) -> Record:
    """Without a cluster, it takes that of each allocation to which it is granted."""
    _check_name_is_free(tx, cluster_id, name)
    values = {"type": canonical_type(fields.type)} | _given_scope(fields)
    id_ = records.new_id(tx, resources, id_)
    resource = tx.add(resources, id=id_, cluster_id=cluster_id, name=name, **values)
    _check_scope(tx, resource)
    tx.record("resource.add", resource_name(tx, resource), records.stated(values))
    return resource


def resource_named(tx: Reading, cluster_id: str | None, name: str) -> Record | None:
    return next((r for r in tx.rows(resources, name=name) if r.cluster_id == cluster_id), None)


def refuse_if_leased(
    tx: Reading,
    subject: str,
    resource_id: str,
    among: ColumnElement[bool] = true(),  # noqa: B008
) -> None:
    open_leases = tx.execute(select(leases.c.id, leases.c.meter).where(leases.c.open, among))
    using = [id_ for id_, meter in open_leases if any(line[0] == resource_id for line in meter)]
    records.refuse_naming(subject, "lease", using, "Release first.")


def _given_scope(request: contract.ResourceFields | contract.ChangeResource) -> dict[str, Any]:
    return {field: value or None for field, value in records.given(request, *SCOPE).items()}


def _check_name_is_free(tx: Reading, cluster_id: str | None, name: str) -> None:
    if taken := resource_named(tx, cluster_id, name):
        raise Refusal("conflict", f"The resource {resource_name(tx, taken)} already exists.")


def _check_scope(tx: Reading, resource: Record) -> None:
    """A resource that covers nothing, or the same as another, would never be charged."""
    if resource.cluster_id is None:
        return
    cluster = tx.get(clusters, resource.cluster_id)
    partitions = cluster.totals["partitions"]
    if partitions and resource.partition not in (None, *partitions):
        hint = suggestion(resource.partition, partitions)
        raise invalid(f"{cluster.name} has no partition {quoted(resource.partition)}.{hint}")
    for other in tx.rows(resources, cluster_id=cluster.id, type=resource.type):
        if other.id != resource.id and all(
            getattr(other, f) == getattr(resource, f) for f in SCOPE
        ):
            raise Refusal(
                "conflict",
                f"{resource_name(tx, other)} already covers this {resource.type}. "
                "Give one of them a partition, a QOS or a model.",
            )


def _present(tx: Reading, row: Record) -> contract.Resource:
    return contract.Resource(
        id=row.id,
        name=resource_name(tx, row),
        cluster=row.cluster_id and records.by_id(tx, clusters)[row.cluster_id].name,
        type=row.type,
        partition=row.partition,
        qos=row.qos,
        model=row.model,
        rate=records.optional_su(priced_by_id(tx)[row.id].rate_at(tx.now)),
    )
