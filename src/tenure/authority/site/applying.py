"""Making the site match a description, by the same handlers that single commands use."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from tenure.authority import projects as projects_
from tenure.authority import records
from tenure.authority.allocations import changing as allocations_
from tenure.authority.allocations import grants as grants_
from tenure.authority.handlers import handler
from tenure.authority.members.changing import drop_member, new_member, update_member
from tenure.authority.members.overrides import remove_override, set_override
from tenure.authority.money import ledger
from tenure.authority.quota.excess import OverQuota, over_quota
from tenure.authority.quota.trees import apply_trees, check_leaves_in_use
from tenure.authority.reading import Record
from tenure.authority.records import find, find_resource, given
from tenure.authority.resources.changing import remove_resource
from tenure.authority.settings import store_settings
from tenure.authority.site.applying_clusters import apply_cluster, apply_resource, prune_clusters
from tenure.authority.site.slips import likely_slips
from tenure.authority.usage.zones import remember_zones
from tenure.authority.users.changing import add_user, change_user, remove_user
from tenure.authority.writing import Writing
from tenure.contract import site as contract
from tenure.contract.allocations import AddGrant, ChangeGrant, GrantFields, RemoveAllocation
from tenure.contract.members import RemoveOverride, SetOverride
from tenure.contract.operation import gives
from tenure.contract.projects import AddProject, ChangeProject, RemoveProject
from tenure.contract.resources import RemoveResource
from tenure.contract.site_file import (
    AllocationEntry,
    MemberEntry,
    ProjectEntry,
    SiteDocument,
    UserEntry,
)
from tenure.contract.users import AddUser, ChangeUser, RemoveUser, UserFields
from tenure.core.ledger.money import show_su
from tenure.core.refusal import Refusal, invalid
from tenure.formats.places import parsed
from tenure.formats.times import parse_zone
from tenure.store import tables


@handler
def apply_site(tx: Writing, request: contract.ApplySite) -> contract.Changes:
    document, prune = request.site, request.prune
    _check_no_repeats(document)
    _apply_timezone(tx, document.timezone)
    for section in ("portal", "mail"):
        if prune or gives(document, section):
            store_settings(tx, section, getattr(document, section))
    for cluster in document.clusters:
        with _in_entry(f"cluster {cluster.name}"):
            apply_cluster(tx, cluster, prune=prune)
    for resource in document.resources:
        with _in_entry(f"resource {resource.name}"):
            apply_resource(tx, None, resource, prune)
    for user in document.users:
        with _in_entry(f"user {user.name}"):
            _apply_user(tx, user, prune=prune)
    trees_before = tx.quota_trees
    apply_trees(tx, document.quota, prune=prune)
    for project in document.projects:
        with _in_entry(f"project {project.name}"):
            _apply_project(tx, project, prune=prune)
    if prune:
        _prune(tx, document)
    over = OverQuota([], [])
    if tx.quota_trees != trees_before or any(e["action"] == "lease.recount" for e in tx.entries):
        check_leaves_in_use(tx)
        over = over_quota(tx)
    changes = [
        contract.Change(action=entry["action"], subject=entry["subject"], details=entry["details"])
        for entry in tx.entries
        if entry["action"] != allocations_.RESTATE
    ]
    return contract.Changes(
        changes=changes,
        over_quota=over.leases,
        warnings=[*likely_slips(tx), *tx.forest.warnings(), *over.warnings],
        dry_run=request.dry_run,
    )


@contextmanager
def _in_entry(place: str) -> Iterator[None]:
    """Names the place in the file. There, a name that does not exist is bad input."""
    try:
        yield
    except Refusal as refusal:
        code = "invalid" if refusal.code == "not_found" else refusal.code
        raise Refusal(code, refusal.message, **refusal.details).at(place) from None


def _check_no_repeats(document: SiteDocument) -> None:
    allocations = [entry for project in document.projects for entry in project.allocations]
    for noun, names in (
        ("cluster", [cluster.name for cluster in document.clusters]),
        ("resource", [f"{c.name}/{r.name}" for c in document.clusters for r in c.resources]),
        ("resource", [resource.name for resource in document.resources]),
        ("user", [user.name for user in document.users]),
        ("project", [project.name for project in document.projects]),
        ("allocation", [allocation.name for allocation in allocations]),
        ("member", [f"{m.user} of {a.name}" for a in allocations for m in a.members]),
    ):
        for name, times in Counter(names).items():
            if times > 1:
                raise invalid(f"The {noun} {name} is listed {times} times.")


def _apply_timezone(tx: Writing, name: str | None) -> None:
    if name is not None:
        parsed("timezone", parse_zone, name)
        if name != tx.site.timezone:
            remember_zones(tx, [row for row in tx.rows(tables.clusters) if not row.timezone])
        if changed := tx.change(tables.site, tx.site, {"timezone": name}):
            tx.record("site.change", "site", records.differences(changed))


def _apply_user(tx: Writing, entry: UserEntry, *, prune: bool) -> None:
    fields = given(entry, *UserFields.model_fields)
    if user := tx.row(tables.users, name=entry.name):
        if prune:
            listed = {find(tx, tables.clusters, ref).id: v for ref, v in entry.logins.items()}
            present = [row.cluster_id for row in tx.rows(tables.logins, user_id=user.id)]
            fields["logins"] = dict.fromkeys(present) | listed
        change_user(tx, ChangeUser(user=entry.name, **fields))
    else:
        add_user(tx, AddUser(name=entry.name, **fields))


def _apply_project(tx: Writing, entry: ProjectEntry, *, prune: bool) -> None:
    fields = given(entry, "title", "pi")
    if project := tx.row(tables.projects, name=entry.name):
        listed = {find(tx, tables.users, ref).id for ref in entry.managers}
        present = [row.user_id for row in tx.rows(tables.managers, project_id=project.id)]
        fields["remove_managers"] = [id_ for id_ in present if prune and id_ not in listed]
        change = ChangeProject(project=project.id, add_managers=entry.managers, **fields)
        projects_.change_project(tx, change)
    else:
        projects_.add_project(tx, AddProject(name=entry.name, managers=entry.managers, **fields))
    project = find(tx, tables.projects, entry.name)
    for allocation in entry.allocations:
        with _in_entry(f"allocation {allocation.name}"):
            _apply_allocation(tx, project, allocation, prune=prune)


def _apply_allocation(tx: Writing, project: Record, entry: AllocationEntry, *, prune: bool) -> None:
    if allocation := tx.row(tables.allocations, name=entry.name):
        if allocation.project_id != project.id:
            owner = tx.get(tables.projects, allocation.project_id).name
            raise Refusal("conflict", f"It belongs to the project {owner}, and cannot move.")
        values = allocations_.given_values(tx, entry, allocation)
        # A figure that has not changed in the file must not undo what was approved since.
        if values.get("service_units", allocation.service_units) == allocation.service_units:
            values.pop("service_units", None)
        _check_raise_takes_nothing(tx, allocation, values.get("service_units"))
        if values["end"] == (allocation.extended_from or allocation.end):
            del values["end"]
        allocations_.update(tx, allocation, values)
    else:
        name = records.new_name(tx, tables.allocations, entry.name)
        allocation = allocations_.new_allocation(tx, project, name, entry)
    granted = [_apply_grant(tx, allocation, ref, limits) for ref, limits in entry.grants.items()]
    listed = [_apply_member(tx, allocation, member, prune=prune) for member in entry.members]
    if prune:
        for member in _others(tx.rows(tables.members, allocation_id=allocation.id), "id", listed):
            drop_member(tx, member)
        for grant in _others(tx.rows(tables.grants, allocation_id=allocation.id), "id", granted):
            grants_.drop_grant(tx, grant)


def _check_raise_takes_nothing(tx: Writing, allocation: Record, figure: int | None) -> None:
    was, granted = allocation.service_units, ledger.posted_balance(tx, allocation.id).granted
    if figure is not None and was is not None and was < figure < granted:
        raise Refusal(
            "conflict",
            f"Its budget has grown from {show_su(was)} to {show_su(granted)} since, so "
            f"{show_su(figure)} would withdraw. "
            f"Write the whole budget: {show_su(granted)} or more.",
        )


def _apply_grant(tx: Writing, allocation: Record, ref: str, limits: GrantFields) -> str:
    with _in_entry(f"grant {ref}"):
        resource = find_resource(tx, ref)
        fields = {"allocation": allocation.id, "resource": resource.id}
        fields |= {"amount": limits.amount, "minutes": limits.minutes, **given(limits, "qos")}
        if tx.row(tables.grants, allocation_id=allocation.id, resource_id=resource.id):
            return grants_.change_grant(tx, ChangeGrant(**fields)).id
        return grants_.add_grant(tx, AddGrant(**fields)).id


def _apply_member(tx: Writing, allocation: Record, entry: MemberEntry, *, prune: bool) -> str:
    with _in_entry(f"member {entry.user}"):
        user = find(tx, tables.users, entry.user)
        if member := tx.row(tables.members, allocation_id=allocation.id, user_id=user.id):
            update_member(tx, member, entry)
        else:
            member = new_member(tx, allocation, user, entry)
        whose: dict[str, Any] = {"allocation": allocation.id, "user": user.id}
        for ref, limits in entry.overrides.items():
            set_override(tx, SetOverride(resource=ref, **whose, **dict(limits)))
        if prune:
            listed = [find_resource(tx, ref).id for ref in entry.overrides]
            for extra in _others(
                tx.rows(tables.overrides, member_id=member.id), "resource_id", listed
            ):
                remove_override(tx, RemoveOverride(resource=extra.resource_id, **whose))
        return str(member.id)


def _prune(tx: Writing, document: SiteDocument) -> None:
    """What depends on others goes first. Administrators stay, so that nobody is locked out."""
    listed = [entry.name for project in document.projects for entry in project.allocations]
    for allocation in _others(tx.rows(tables.allocations), "name", listed):
        allocations_.remove_allocation(tx, RemoveAllocation(allocation=allocation.id))
    for project in _others(tx.rows(tables.projects), "name", [p.name for p in document.projects]):
        projects_.remove_project(tx, RemoveProject(project=project.id))
    for user in _others(tx.rows(tables.users, admin=False), "name", _named_users(document)):
        if not any(tx.rows(table, user_id=user.id) for table in (tables.members, tables.managers)):
            remove_user(tx, RemoveUser(user=user.id))
    for resource in _others(
        tx.rows(tables.resources), "name", [r.name for r in document.resources]
    ):
        if resource.cluster_id is None:
            remove_resource(tx, RemoveResource(resource=resource.id))
    prune_clusters(tx, document.clusters)


def _named_users(document: SiteDocument) -> list[str]:
    return [user.name for user in document.users] + [project.pi for project in document.projects]


def _others(rows: Sequence[Record], column: str, listed: Iterable[str]) -> list[Record]:
    kept = set(listed)
    return [row for row in rows if getattr(row, column) not in kept]
