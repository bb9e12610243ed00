"""Adding, changing, listing and removing maintenance windows."""

from collections.abc import Sequence
from typing import Any

from tenure.authority import records
from tenure.authority.handlers import handler
from tenure.authority.leases.standing import calendar_of
from tenure.authority.leases.wants import expand_all
from tenure.authority.maintenance.clearing import clear_window
from tenure.authority.maintenance.windows import window_of
from tenure.authority.reading import Reading, Record
from tenure.authority.records import by_id, find, names_of, optional_moment
from tenure.authority.writing import Writing
from tenure.contract import maintenance as contract
from tenure.contract.operation import Page, Removed, gives
from tenure.core import hostlist
from tenure.core.placement import Graph
from tenure.core.refusal import invalid, quoted
from tenure.core.times import moment
from tenure.formats.places import parsed
from tenure.formats.times import parse_duration
from tenure.store.tables import allocations, clusters, users
from tenure.store.tables.access import maintenance

_EXEMPT = {"exempt_allocations": allocations, "exempt_users": users}


@handler
def add_maintenance(tx: Writing, request: contract.AddMaintenance) -> contract.MaintenanceChange:
    cluster = find(tx, clusters, request.cluster)
    nodes = _nodes(request, calendar_of(tx, cluster.id).graph)
    values = {"nodes": nodes, **{field: [] for field in _EXEMPT}, **_given(tx, request, None)}
    row = tx.add(maintenance, id=f"M{tx.next_seq}", cluster_id=cluster.id, **values)
    tx.record("maintenance.add", row.id, records.stated(values), cluster_id=cluster.id)
    change = _taking_effect(tx, request, row)
    return change.model_copy(update={"id": None}) if request.dry_run else change


@handler
def change_maintenance(
    tx: Writing, request: contract.ChangeMaintenance
) -> contract.MaintenanceChange:
    row = find(tx, maintenance, request.window)
    if changed := tx.change(maintenance, row, _given(tx, request, row)):
        details = records.differences(changed)
        tx.record("maintenance.change", row.id, details, cluster_id=row.cluster_id)
    return _taking_effect(tx, request, tx.get(maintenance, row.id))


@handler
def list_maintenance(tx: Reading, request: contract.ListMaintenance) -> Page[contract.Maintenance]:
    query = records.narrowed(tx, maintenance.select(), cluster=request.cluster)
    if not request.all:
        query = query.where(records.lasts_past(maintenance, tx.now))
    return records.page(tx, request, query, maintenance.c.serial, lambda rows: _present(tx, rows))


@handler
def remove_maintenance(tx: Writing, request: contract.RemoveMaintenance) -> Removed:
    row = find(tx, maintenance, request.window)
    tx.remove(maintenance, id=row.id)
    tx.record("maintenance.remove", row.id, cluster_id=row.cluster_id)
    return Removed(removed=row.id)


def _nodes(request: contract.AddMaintenance, graph: Graph) -> str | None:
    if not request.nodes and not request.resources:
        return None
    found: set[str] = set()
    named = expand_all(request.nodes, "nodes", graph) if request.nodes else ()
    for place in (*named, *(request.resources or ())):
        number, inner = graph.locate(place)
        beneath = graph.layout.keys[graph.layout.firsts[number] : number + 1]
        nodes = [key for key in beneath if key[0] != "/"]
        if inner or not nodes:
            raise invalid(f"{quoted(place)} is no node, and has none beneath it.")
        found.update(nodes)
    return hostlist.compress(node for node in graph.node_names if node in found)


def _given(tx: Reading, request: contract.SetMaintenance, row: Record | None) -> dict[str, Any]:
    start = row.start if row and not gives(request, "start") else tx.time(request.start, "start")
    end = row.end if row else None
    if request.duration is not None:
        if request.end is not None:
            raise invalid("Give either an end or a duration.")
        end = start + parsed("duration", parse_duration, request.duration)
    elif gives(request, "end"):
        end = None if request.end is None else tx.end_after(start, request.end)
    records.check_order(tx, start, end)
    if not row:
        records.check_is_ahead(tx, "end", end)
    exempt = {
        field: list({find(tx, _EXEMPT[field], ref).id: None for ref in refs})
        for field, refs in records.given(request, *_EXEMPT).items()
    }
    return {"start": start, "end": end, **exempt, **records.given(request, "reason")}


def _taking_effect(
    tx: Writing, request: contract.SetMaintenance, row: Record
) -> contract.MaintenanceChange:
    tx.change(maintenance, row, {"due_at": tx.schedule(row.end)})
    window = window_of(row, calendar_of(tx, row.cluster_id).graph)
    return contract.MaintenanceChange(
        **dict(_present(tx, [row])[0]),
        affected=clear_window(tx, row.cluster_id, window),
        dry_run=request.dry_run,
    )


def _present(tx: Reading, rows: Sequence[Record]) -> list[contract.Maintenance]:
    names = {
        field: names_of(tx, table, [id_ for row in rows for id_ in getattr(row, field)])
        for field, table in _EXEMPT.items()
    }

    def exempt(row: Record, field: str) -> list[str]:
        ids = getattr(row, field) if tx.caller.is_admin else ()
        return [names[field][id_] for id_ in ids if id_ in names[field]]

    return [
        contract.Maintenance(
            id=row.id,
            cluster=by_id(tx, clusters)[row.cluster_id].name,
            nodes=None if row.nodes is None else list(hostlist.expand(row.nodes)),
            start=moment(row.start),
            end=optional_moment(row.end),
            reason=row.reason,
            exempt_allocations=exempt(row, "exempt_allocations"),
            exempt_users=exempt(row, "exempt_users"),
        )
        for row in rows
    ]
