"""A cluster's rules for booking: setting them, and which partitions they leave to an allocation."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from tenure.authority import records
from tenure.authority.adoption.snapshots import is_imported
from tenure.authority.clusters.graphs import graph_of
from tenure.authority.handlers import handler
from tenure.authority.reading import Reading, Record
from tenure.authority.records import find
from tenure.authority.resources.pricing import priced_resources
from tenure.authority.writing import Writing
from tenure.contract import booking as contract
from tenure.contract.operation import gives
from tenure.core.amounts import CPU, NODE, canonical_type
from tenure.core.leases.booking import NO_RULES, BookingRules, against
from tenure.core.placement import Graph
from tenure.core.refusal import Refusal, invalid, quoted, suggestion
from tenure.formats.places import parsed
from tenure.formats.sizes import parse_amount
from tenure.formats.times import parse_duration
from tenure.store.tables import clusters, grants

_DURATIONS = ("notice", "horizon", "length")


@handler
def show_booking(tx: Reading, request: contract.ShowBooking) -> contract.Booking:
    return _present(find(tx, clusters, request.cluster))


@handler
def change_booking(tx: Writing, request: contract.ChangeBooking) -> contract.Booking:
    cluster = find(tx, clusters, request.cluster)
    fields = (cluster.booking or {}) | records.given(request, *BookingRules._fields)
    set_booking(tx, cluster, contract.BookingFields(**fields))
    if gives(request, "restricted_partitions"):
        set_restricted_partitions(tx, cluster, request.restricted_partitions or ())
    return _present(tx.get(clusters, cluster.id))


def set_booking(tx: Writing, cluster: Record, fields: contract.BookingFields | None) -> None:
    document = fields.model_dump(exclude_defaults=True) if fields else {}
    if document != (cluster.booking or {}):
        rules = _parse(document)
        if rules.horizon is not None and rules.horizon <= rules.notice:
            raise invalid("horizon: It is no longer than the notice, so nothing could be booked.")
        _check_known(tx, cluster, rules.partitions or (), rules.approval_above or ())
        _store(tx, cluster, {"booking": document or None})


def set_restricted_partitions(tx: Writing, cluster: Record, names: Collection[str]) -> None:
    if set(names) != set(cluster.restricted_partitions or ()):
        _check_known(tx, cluster, names, ())
        _store(tx, cluster, {"restricted_partitions": sorted(set(names)) or None})


def rules_of(tx: Reading, cluster: Record, waived: Collection[str] = ()) -> BookingRules:
    if not cluster.booking:
        return NO_RULES
    return tx.derived(("booking", cluster.id), lambda: _parse(cluster.booking)).without(waived)


def bookable_partitions(
    tx: Reading, cluster: Record, allocation: Record, graph: Graph, named: str | None
) -> Sequence[str] | None:
    """Those that the allocation may book, best first; None if no rule bears on partitions."""
    listed, restricted = rules_of(tx, cluster).partitions, cluster.restricted_partitions or []
    if not listed and not restricted and not _has_slurms_partitions(tx, cluster, graph):
        return None
    own = {row.resource_id for row in tx.rows(grants, allocation_id=allocation.id)}
    priced = priced_resources(tx, cluster.id, allocation.id)
    granted = {r.partition for r in priced if r.id in own}
    if listed and named in graph.partitions and named not in listed:
        message = f"Of {cluster.name}, only {', '.join(listed)} may be booked."
        raise against("partitions", message, choices=list(listed))
    offered = listed or graph.partitions
    allowed = [name for name in offered if name in granted or name not in restricted]
    if not allowed or (named in restricted and named not in granted):
        raise not_granted(named or next(iter(offered), restricted[0]), allocation)
    unusable = {r.partition for r in priced if r.rates} - granted
    # One for scavenger work often has every node, and is not what is meant.
    free = {r.partition for r in priced if r.type == CPU and r.rate_at(tx.now) == 0}
    return sorted(allowed, key=lambda p: (p in unusable, p != graph.default_partition, p in free))


def not_granted(partition: str, allocation: Record) -> Refusal:
    return against(
        "restricted_partitions",
        f"The partition {partition} is restricted, and {allocation.name} has no grant there.",
        partition=partition,
    )


def _has_slurms_partitions(tx: Reading, cluster: Record, graph: Graph) -> bool:
    """Then a lease in none of them would escape their rates, and who may use them."""
    return bool(cluster.connector and graph.partitions) and is_imported(tx, cluster.id)


def _parse(document: Mapping[str, Any]) -> BookingRules:
    values = dict(document)
    for rule in values.keys() & _DURATIONS:
        values[rule] = parsed(rule, parse_duration, values[rule])
    if sizes := values.get("approval_above"):
        values["approval_above"] = {
            canonical_type(key): parsed("approval_above", parse_amount, canonical_type(key), size)
            for key, size in sizes.items()
        }
    if partitions := values.get("partitions"):
        values["partitions"] = tuple(partitions)
    return BookingRules(**values)


def _check_known(
    tx: Reading, cluster: Record, partitions: Collection[str], types: Collection[str]
) -> None:
    """A misspelt name would make a rule that never applies."""
    if not partitions and not types:
        return
    graph = graph_of(tx, cluster.id)
    for noun, names, known in (
        ("partition", partitions, list(graph.partitions)),
        ("resource of the type", types, [NODE, *graph.amounts]),
    ):
        for name in names:
            if name not in known:
                hint = suggestion(name, known)
                raise invalid(f"{cluster.name} has no {noun} {quoted(name)}.{hint}")


def _store(tx: Writing, cluster: Record, values: Mapping[str, Any]) -> None:
    changed = tx.change(clusters, cluster, dict(values))
    tx.record("booking.change", cluster.name, records.differences(changed), cluster_id=cluster.id)


def _present(cluster: Record) -> contract.Booking:
    return contract.Booking(
        cluster=cluster.name,
        restricted_partitions=cluster.restricted_partitions or [],
        **contract.BookingFields(**cluster.booking or {}).model_dump(),
    )
