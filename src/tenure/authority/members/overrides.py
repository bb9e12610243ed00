"""A member's own limits, within those of a grant."""

from tenure.authority import records
from tenure.authority.allocations import grants
from tenure.authority.handlers import handler
from tenure.authority.members.changing import record_member
from tenure.authority.members.showing import find_member, reply_for
from tenure.authority.records import resource_name
from tenure.authority.writing import Writing
from tenure.contract import members as contract
from tenure.core.refusal import Refusal, invalid
from tenure.store.tables import allocations, overrides, resources


@handler
def set_override(tx: Writing, request: contract.SetOverride) -> contract.Member:
    member = find_member(tx, request.allocation, request.user)
    grant = grants.find_grant(tx, tx.get(allocations, member.allocation_id), request.resource)
    resource = tx.get(resources, grant.resource_id)
    limits = grants.given_limits(request, resource)
    if override := tx.row(overrides, member_id=member.id, resource_id=resource.id):
        changed = tx.change(overrides, override, limits)
        limits = {key: limits[key] for key in changed}
        action, details = "override.change", grants.limit_differences(changed, resource)
    else:
        limits, id_ = grants.NO_LIMITS | limits, records.new_id(tx, overrides, request.id)
        tx.add(overrides, id=id_, member_id=member.id, resource_id=resource.id, **limits)
        action, details = "override.add", grants.shown_limits(limits, resource)
    for key, limit in limits.items():
        if 0 < getattr(grant, key) < limit:
            most = grants.shown_limits({key: getattr(grant, key)}, resource)[key]
            raise invalid(f"{key}: An override only narrows, and the grant's is {most}.")
    if details:
        record_member(tx, action, member, {"resource": resource_name(tx, resource), **details})
    return reply_for(tx, member)


@handler
def remove_override(tx: Writing, request: contract.RemoveOverride) -> contract.Member:
    member = find_member(tx, request.allocation, request.user)
    resource = records.find_resource(tx, request.resource)
    name = resource_name(tx, resource)
    if not (override := tx.row(overrides, member_id=member.id, resource_id=resource.id)):
        raise Refusal("not_found", f"{request.user} has no override of {name}.")
    tx.remove(overrides, id=override.id)
    record_member(tx, "override.remove", member, {"resource": name})
    return reply_for(tx, member)
