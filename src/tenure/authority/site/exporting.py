"""The site as a description that `apply` accepts, and that changes nothing."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import time, timedelta
from typing import Any

from sqlalchemy import Table

from tenure.authority.clusters.graphs import unmarked_graph_of
from tenure.authority.handlers import handler
from tenure.authority.reading import Reading, Record
from tenure.authority.records import by_id, resource_name
from tenure.contract import site as contract
from tenure.core.ledger.money import SU, plain_su
from tenure.core.placement import Graph
from tenure.core.times import moment
from tenure.formats.node_groups import hardware_of
from tenure.formats.quota.trees import write_tree
from tenure.formats.sizes import format_amount
from tenure.store import tables

Entry = dict[str, Any]


@handler
def export_site(tx: Reading, request: contract.ExportSite) -> contract.Export:
    site = _entry(
        timezone=tx.site.timezone,
        portal=tx.site.portal,
        mail=tx.site.mail,
        clusters=[_cluster(tx, cluster) for cluster in tx.rows(tables.clusters)],
        resources=[_resource(tx, r) for r in tx.rows(tables.resources) if r.cluster_id is None],
        users=[_user(tx, user) for user in tx.rows(tables.users)],
        quota={tree: write_tree(root) for tree, root in tx.quota_trees.items()},
        projects=[_project(tx, project) for project in tx.rows(tables.projects)],
    )
    return contract.Export(site=site)


def _cluster(tx: Reading, row: Record) -> Entry:
    graph = unmarked_graph_of(tx, row.id)
    return _entry(
        name=row.name,
        timezone=row.timezone,
        connector=row.connector,
        booking=row.booking,
        restricted_partitions=row.restricted_partitions,
        **({} if graph == Graph.of_nodes([]) else hardware_of(graph)),
        resources=[
            _resource(tx, resource) for resource in tx.rows(tables.resources, cluster_id=row.id)
        ],
    )


def _resource(tx: Reading, row: Record) -> Entry:
    rates = [
        _entry(rate=_su(rate.rate), **_term(tx, rate))
        for rate in _children(tx, tables.rates, "resource_id", row)
    ]
    priced = rates[0] if [list(rate) for rate in rates] == [["rate"]] else {"rates": rates}
    scope = {"partition": row.partition, "qos": row.qos, "model": row.model}
    return _entry(name=row.name, type=row.type, **scope, **priced)


def _user(tx: Reading, row: Record) -> Entry:
    unusual = {"admin": row.admin or None}
    unusual |= {field: False for field in ("active", "name_is_login") if not getattr(row, field)}
    clusters = by_id(tx, tables.clusters)
    logins = {
        clusters[login.cluster_id].name: login.login
        for login in _children(tx, tables.logins, "user_id", row)
    }
    return _entry(name=row.name, email=row.email, full_name=row.full_name, **unusual, logins=logins)


def _project(tx: Reading, row: Record) -> Entry:
    users = by_id(tx, tables.users)
    return _entry(
        name=row.name,
        title=row.title,
        pi=users[row.pi_id].name,
        managers=[users[m.user_id].name for m in _children(tx, tables.managers, "project_id", row)],
        allocations=[
            _allocation(tx, a) for a in _children(tx, tables.allocations, "project_id", row)
        ],
    )


def _allocation(tx: Reading, row: Record) -> Entry:
    (balance,) = _children(tx, tables.balances, "allocation_id", row)
    return _entry(
        name=row.name,
        title=row.title,
        status=_status(row),
        service_units=_su(None if row.service_units is None else balance.granted),
        **_term(tx, row),
        max_priority=row.max_priority,
        cluster=row.cluster_id and by_id(tx, tables.clusters)[row.cluster_id].name,
        grants=_limits(tx, _children(tx, tables.grants, "allocation_id", row)),
        members=[_member(tx, m) for m in _children(tx, tables.members, "allocation_id", row)],
        quota=row.quota,
    )


def _member(tx: Reading, row: Record) -> Entry | str:
    name: str = by_id(tx, tables.users)[row.user_id].name
    overrides = _limits(tx, _children(tx, tables.overrides, "member_id", row))
    rest = _entry(status=_status(row), **_term(tx, row), cap=_su(row.cap), overrides=overrides)
    return {"user": name, **rest} if rest else name


def _limits(tx: Reading, rows: Sequence[Record]) -> Entry:
    resources = by_id(tx, tables.resources)
    return {
        resource_name(tx, resources[row.resource_id]): _entry(
            amount=format_amount(resources[row.resource_id].type, row.amount) or None,
            minutes=row.minutes or None,
            qos=getattr(row, "qos", None),
        )
        for row in rows
    }


def _children(tx: Reading, table: Table, column: str, parent: Record) -> Sequence[Record]:
    """Each table is read once, whatever the size of the site."""

    def group() -> Mapping[str, Sequence[Record]]:
        groups = defaultdict(list)
        for row in tx.rows(table):
            groups[getattr(row, column)].append(row)
        return groups

    return tx.derived((table, column), group)[parent.id]


def _term(tx: Reading, row: Record) -> Entry:
    return {"start": _time(tx, row.start, end=False), "end": _time(tx, row.end, end=True)}


def _time(tx: Reading, seconds: int | None, *, end: bool) -> str | None:
    """A bare day where one means the same."""
    if seconds is None:
        return None
    local = moment(seconds).astimezone(tx.zone)
    if local.time() != time() or local.fold:
        return local.isoformat()
    return (local.date() - timedelta(days=end)).isoformat()


def _su(millionths: int | None) -> int | str | None:
    if millionths is None:
        return None
    return plain_su(millionths) if millionths % SU else millionths // SU


def _status(row: Record) -> str | None:
    return None if row.status == "active" else row.status


def _entry(**values: Any) -> Entry:
    return {key: value for key, value in values.items() if value not in (None, [], {})}
