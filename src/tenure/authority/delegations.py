"""Offering, claiming and reclaiming delegations."""

from collections.abc import Sequence
from typing import Any

from tenure.authority import access, records
from tenure.authority.clusters.graphs import graph_of
from tenure.authority.handlers import handler
from tenure.authority.leases.wants import expand_all
from tenure.authority.reading import Reading, Record
from tenure.authority.records import by_id, find
from tenure.authority.writing import Writing
from tenure.contract import delegations as contract
from tenure.contract.operation import Page, Removed
from tenure.core import hostlist
from tenure.core.amounts import CPU, DISK, GPU, MEMORY, all_in_units, canonical_type
from tenure.core.placement import Graph
from tenure.core.refusal import Refusal, invalid, quoted, suggestion
from tenure.formats.places import parsed
from tenure.formats.sizes import parse_amount
from tenure.store.tables import allocations, clusters
from tenure.store.tables.access import delegations


@handler
def offer_delegation(tx: Writing, request: contract.OfferDelegation) -> contract.Delegation:
    cluster = find(tx, clusters, request.cluster)
    graph = graph_of(tx, cluster.id)
    row = tx.add(
        delegations,
        id=records.new_id(tx, delegations),
        name=records.new_name(tx, delegations, request.name),
        cluster_id=cluster.id,
        allocation_id=find(tx, allocations, request.allocation).id,
        state="offered",
        caps=[parsed(f"caps[{n}]", _stored, caps, graph) for n, caps in enumerate(request.caps)],
    )
    _record(tx, "delegation.offer", row, {"caps": [[on, _in_units(a)] for on, a in row.caps]})
    return _present(tx, [row])[0]


@handler
def list_delegations(tx: Reading, request: contract.ListDelegations) -> Page[contract.Delegation]:
    query = delegations.select().where(
        access.in_visible_allocation(tx, delegations.c.allocation_id)
    )
    query = records.narrowed(tx, query, cluster=request.cluster, allocation=request.allocation)
    return records.page(tx, request, query, delegations.c.serial, lambda rows: _present(tx, rows))


@handler
def show_delegation(tx: Reading, request: contract.ShowDelegation) -> contract.Delegation:
    row = find(tx, delegations, request.delegation)
    access.require_member(tx, tx.get(allocations, row.allocation_id).project_id)
    return _present(tx, [row])[0]


@handler
def claim_delegation(tx: Writing, request: contract.ClaimDelegation) -> contract.Delegation:
    row = find(tx, delegations, request.delegation)
    access.require_manager(tx, tx.get(allocations, row.allocation_id).project_id)
    if row.state == "reclaimed":
        access.require_admin(tx, "restore a delegation that was reclaimed")
    return _put_in_state(tx, row, "claimed", "delegation.claim")


@handler
def reclaim_delegation(tx: Writing, request: contract.ReclaimDelegation) -> contract.Delegation:
    row = find(tx, delegations, request.delegation)
    return _put_in_state(tx, row, "reclaimed", "delegation.reclaim")


@handler
def remove_delegation(tx: Writing, request: contract.RemoveDelegation) -> Removed:
    row = find(tx, delegations, request.delegation)
    tx.remove(delegations, id=row.id)
    _record(tx, "delegation.remove", row, {})
    return Removed(removed=row.name)


def _put_in_state(tx: Writing, row: Record, state: str, action: str) -> contract.Delegation:
    if tx.change(delegations, row, {"state": state}):
        _record(tx, action, row, {})
    return _present(tx, [tx.get(delegations, row.id)])[0]


def _record(tx: Writing, action: str, row: Record, details: dict[str, Any]) -> None:
    allocation = tx.get(allocations, row.allocation_id)
    tx.record(action, row.name, details, allocation=allocation, cluster_id=row.cluster_id)


def _stored(caps: contract.NodeCaps, graph: Graph) -> list[Any]:
    nodes = expand_all(caps.on, "on", graph)
    for node in set(nodes).difference(graph.node_names):
        raise Refusal("not_found", f"There is no node {quoted(node)}.")
    sizes = [(CPU, caps.cpus), (MEMORY, caps.memory), (DISK, caps.disk), (GPU, caps.gpus)]
    for component in caps.components:
        written, _, count = component.partition("=")
        if (type_ := canonical_type(written)) not in graph.amounts:
            hint = suggestion(type_, graph.amounts)
            raise invalid(f"components: The cluster has no {quoted(written)}.{hint}")
        sizes.append((type_, count or 1))
    amounts = {t: parsed(t, parse_amount, t, size) for t, size in sizes if size is not None}
    return [hostlist.compress(nodes), amounts or None]


def _in_units(amounts: dict[str, int] | None) -> dict[str, int | float] | None:
    return all_in_units(amounts) if amounts else None


def _present(tx: Reading, rows: Sequence[Record]) -> list[contract.Delegation]:
    partners = records.names_of(tx, allocations, [row.allocation_id for row in rows])
    return [
        contract.Delegation(
            id=row.id,
            name=row.name,
            cluster=by_id(tx, clusters)[row.cluster_id].name,
            allocation=partners[row.allocation_id],
            state=row.state,
            caps=[
                contract.DelegatedNodes(nodes=list(hostlist.expand(on)), amounts=_in_units(amounts))
                for on, amounts in row.caps
            ],
        )
        for row in rows
    ]
