"""What is done alike to every collection."""

from collections.abc import Mapping
from typing import Any, TypeVar

from sqlalchemy import Select, Table, func, select

from tenure.authority import access, records
from tenure.authority.custos import accounting, allocations, change_requests, clusters, people
from tenure.authority.custos.collection import Collection, View, perform
from tenure.authority.handlers import handler
from tenure.authority.reading import Reading, Record
from tenure.authority.writing import Writing
from tenure.contract.custos import operations as contract
from tenure.contract.custos.bodies import Body, MembershipStatus
from tenure.contract.custos.operations import Answer
from tenure.contract.operation import gives
from tenure.contract.usage import TotalUsage
from tenure.core.refusal import Refusal, invalid, quoted
from tenure.store import tables

DEFAULT_PAGE = 50
MAX_PAGE = 200

COLLECTIONS: Mapping[contract.CollectionName, Collection] = {
    "organizations": people.ORGANIZATIONS,
    "users": people.USERS,
    "projects": people.PROJECTS,
    "clusters": clusters.CLUSTERS,
    "logins": clusters.LOGINS,
    "resources": clusters.RESOURCES,
    "rates": clusters.RATES,
    "allocations": allocations.ALLOCATIONS,
    "mappings": allocations.MAPPINGS,
    "memberships": allocations.MEMBERSHIPS,
    "overrides": allocations.OVERRIDES,
    "usages": accounting.USAGES,
    "diffs": accounting.DIFFS,
    "change_requests": change_requests.CHANGE_REQUESTS,
    "events": change_requests.EVENTS,
}

# What the fields of a body must name.
_REFERENCES = {
    "organization_id": tables.custos.organizations,
    "user_id": tables.users,
    "project_pi_id": tables.users,
    "project_id": tables.projects,
    "compute_cluster_id": tables.clusters,
    "compute_allocation_id": tables.allocations,
    "compute_allocation_resource_id": tables.resources,
    "compute_allocation_membership_id": tables.members,
    "compute_allocation_change_request_id": tables.requests.requests,
}
# Where a path may give a name in place of an id.
_NAMED = {
    "user_id": tables.users,
    "pi_id": tables.users,
    "project_id": tables.projects,
    "cluster_id": tables.clusters,
    "allocation_id": tables.allocations,
}
_LEFT_OUT_IF_EMPTY = ("middle_name", "description", "approver_id")

B = TypeVar("B", bound=Body)


@handler
def get_one(tx: Reading, request: contract.GetOne) -> Answer:
    collection = COLLECTIONS[request.collection]
    return Answer(body=_present(tx, collection, _find(tx, collection, request.where)))


@handler
def get_all(tx: Reading, request: contract.GetAll) -> Answer:
    return Answer(body=_sorted_views(tx, request))


@handler
def get_latest(tx: Reading, request: contract.GetLatest) -> Answer:
    return _last(_sorted_views(tx, request))


@handler
def get_effective_rate(tx: Reading, request: contract.GetEffectiveRate) -> Answer:
    time, rates = tx.time(request.at or "now", "at"), tables.rates
    query = _select(tx, clusters.RATES, request.where).where(
        func.coalesce(rates.c.start, 0) <= time, records.lasts_past(rates, time)
    )
    rows = sorted(tx.execute(query), key=lambda rate: rate.start or 0)
    return _last([_present(tx, clusters.RATES, row) for row in rows])


@handler
def get_page(tx: Reading, request: contract.GetPage) -> Answer:
    collection = COLLECTIONS[request.collection]
    filters = {
        name: value
        for name, value in records.given(request, "q", "status", "pi_id", "project_id").items()
        if name in collection.filters or name in collection.table.c
    }
    query = _select(tx, collection, filters)
    total = tx.execute(select(func.count()).select_from(query.order_by(None).subquery())).scalar()
    size = min(request.limit or DEFAULT_PAGE, MAX_PAGE)
    rows = tx.execute(query.limit(size).offset(request.offset)).all()
    return Answer(body={"items": [_present(tx, collection, row) for row in rows], "total": total})


@handler
def get_total(tx: Reading, request: contract.GetTotal) -> Answer:
    ref, user = request.where["allocation_id"], request.where.get("user_id")
    total = 0
    if records.lookup(tx, tables.allocations, ref):
        total = round(perform(tx, TotalUsage, allocation=ref, user=user).charged)
    whose = {"user_id": user} if user else {}
    return Answer(body={"compute_allocation_id": ref, **whose, "total_su_amount": total})


@handler
def create(tx: Writing, request: contract.Create) -> Answer:
    collection = _writable(tx, request)
    in_path = {f"compute_{name}": value for name, value in request.where.items()}
    body = collection.body.parse(request.body | in_path)
    for name in collection.required:
        if not gives(body, name):
            raise invalid(f"{name}: This is required.")
    body = _with_ids(tx, collection, body)
    return _written(tx, collection, collection.create(tx, body), body)


@handler
def update(tx: Writing, request: contract.Update) -> Answer:
    collection = _writable(tx, request)
    body = collection.body.parse(request.body)
    row = _find(tx, collection, request.where)
    assert collection.update, "No path updates this collection."
    body = _with_ids(tx, collection, body)
    collection.update(tx, row, body)
    return _written(tx, collection, row.id, body)


@handler
def update_status(tx: Writing, request: contract.UpdateStatus) -> Answer:
    MembershipStatus.parse(request.body)
    return update(tx, request)


@handler
def delete(tx: Writing, request: contract.Delete) -> Answer:
    collection = _writable(tx, request)
    assert collection.delete, "No path deletes from this collection."
    try:
        row = _find(tx, collection, request.where)
    except Refusal:
        if collection is change_requests.EVENTS:
            return Answer()  # As in Custos.
        raise
    collection.delete(tx, row)
    return Answer()


def _writable(tx: Reading, request: contract.Call) -> Collection:
    collection = COLLECTIONS[request.collection]
    if not collection.for_managers:
        access.require_admin(tx, f"change {request.collection}")
    return collection


def _select(tx: Reading, collection: Collection, where: Mapping[str, str]) -> Select[Any]:
    table = collection.table
    query = collection.query(tx).order_by(table.c.serial)
    for name, value in where.items():
        named = table if name == "id" and table in _NAMED.values() else _NAMED.get(name)
        if named is not None and (row := records.lookup(tx, named, value)):
            value = row.id
            if named is tables.allocations:
                access.require_member(tx, row.project_id)
        matches = collection.filters.get(name)
        query = query.where(matches(value) if matches else table.c[name] == value)
    return query


def _find(tx: Reading, collection: Collection, where: Mapping[str, str]) -> Record:
    """What the caller may not see is not found."""
    if row := tx.execute(_select(tx, collection, where)).first():
        return row
    raise records.not_found(collection.table, "/".join(where.values()))


def _sorted_views(tx: Reading, request: contract.Call) -> list[View]:
    collection = COLLECTIONS[request.collection]
    rows = tx.execute(_select(tx, collection, request.where)).all()
    views = (_present(tx, collection, row) for row in rows)
    return sorted(views, key=lambda view: [view[name] for name in collection.order])


def _last(views: list[View]) -> Answer:
    if not views:
        raise Refusal("not_found", "There is none.")
    return Answer(body=views[-1])


def _present(tx: Reading, collection: Collection, row: Record) -> View:
    view = {"id": row.id} | collection.view(tx, row)
    for name, (sent, stood_for) in (getattr(row, "as_sent", None) or {}).items():
        if getattr(row, collection.as_sent[name]) == stood_for:
            view[name] = sent
    return {
        name: "" if value is None else value
        for name, value in view.items()
        if value or name not in _LEFT_OUT_IF_EMPTY
    }


def _with_ids(tx: Reading, collection: Collection, body: B) -> B:
    ids = {}
    for name, table in _REFERENCES.items():
        # Usage may be anyone's, even if they are no user.
        if gives(body, name) and (collection, name) != (accounting.USAGES, "user_id"):
            ids[name] = _id_of(tx, table, name, getattr(body, name))
    return body.model_copy(update=ids)


def _id_of(tx: Reading, table: Table, field: str, ref: str) -> str:
    row = records.lookup(tx, table, ref) if table in _NAMED.values() else tx.row(table, id=ref)
    if not row or getattr(row, "hidden", False):
        raise invalid(f"{field}: {quoted(ref)} does not exist.")
    return str(row.id)


def _written(tx: Writing, collection: Collection, id_: str, body: Body) -> Answer:
    """Keep the client's spellings, and answer with the record."""
    table = collection.table
    row = tx.get(table, id_)
    sent = {
        name: [getattr(body, name), getattr(row, column)]
        for name, column in collection.as_sent.items()
        if gives(body, name) or name in people.NAME_PARTS
    }
    if sent and tx.change(table, row, {"as_sent": (row.as_sent or {}) | sent}) and not tx.entries:
        tx.record("custos.respell", id_, {name: value for name, (value, _) in sent.items()})
    return Answer(body=_present(tx, collection, _find(tx, collection, {"id": id_})))
