"""Every path, with its collection and what can be done there.

A path's parameters are named after the columns that they select by.
"""

from tenure.contract.custos.operations import (
    Call,
    CollectionName,
    Create,
    Delete,
    GetAll,
    GetEffectiveRate,
    GetLatest,
    GetOne,
    GetPage,
    GetTotal,
    Update,
    UpdateStatus,
)

_ALLOCATION = "/compute-allocations/{allocation_id}"
_CLUSTER = "/compute-clusters/{cluster_id}"
_MEMBERSHIP = "/compute-allocation-memberships/{member_id}"
_REQUEST = "/compute-allocation-change-requests/{request_id}"
_RESOURCE = "/compute-allocation-resources/{resource_id}"
_USER = "/users/{user_id}"

# Each has POST, and GET by id, besides these on the whole and these on one record.
_COLLECTIONS: list[tuple[str, CollectionName, list[type[Call]], list[type[Call]]]] = [
    ("/organizations", "organizations", [GetPage], []),
    ("/users", "users", [GetPage], []),
    ("/projects", "projects", [GetPage], []),
    ("/compute-clusters", "clusters", [GetAll], []),
    ("/compute-cluster-users", "logins", [], [Update, Delete]),
    ("/compute-allocations", "allocations", [GetPage], []),
    ("/compute-allocation-resources", "resources", [GetAll], []),
    ("/compute-allocation-resource-rates", "rates", [], []),
    ("/compute-allocation-diffs", "diffs", [], [Delete]),
    ("/compute-allocation-change-requests", "change_requests", [], [Update, Delete]),
    ("/compute-allocation-change-request-events", "events", [], [Delete]),
    ("/compute-allocation-memberships", "memberships", [], [Update, Delete]),
    ("/compute-allocation-membership-resource-overrides", "overrides", [], [Update, Delete]),
    ("/compute-allocation-usages", "usages", [], [Delete]),
]

PATHS: list[tuple[str, CollectionName, list[type[Call]]]] = [
    ("/compute-allocation-memberships/{id}/status", "memberships", [UpdateStatus]),
    (_ALLOCATION + "/change-requests", "change_requests", [GetAll]),
    (_ALLOCATION + "/diffs", "diffs", [GetAll]),
    (_ALLOCATION + "/diffs/latest", "diffs", [GetLatest]),
    (_ALLOCATION + "/memberships", "memberships", [GetAll]),
    (_ALLOCATION + "/resources", "resources", [GetAll]),
    (_ALLOCATION + "/resources", "mappings", [Create]),
    (_ALLOCATION + "/resources/{resource_id}", "mappings", [GetOne, Update, Delete]),
    (_ALLOCATION + "/usages", "usages", [GetAll]),
    (_ALLOCATION + "/usages/total", "usages", [GetTotal]),
    (_ALLOCATION + "/users/{user_id}/usages/total", "usages", [GetTotal]),
    (_CLUSTER + "/users", "logins", [GetAll]),
    (_CLUSTER + "/users/{user_id}", "logins", [GetOne]),
    (_MEMBERSHIP + "/resource-overrides", "overrides", [GetAll]),
    (_REQUEST + "/events", "events", [GetAll]),
    (_REQUEST + "/events/latest", "events", [GetLatest]),
    (_RESOURCE + "/allocations", "allocations", [GetAll]),
    (_RESOURCE + "/membership-overrides", "overrides", [GetAll]),
    (_RESOURCE + "/rates", "rates", [GetAll]),
    (_RESOURCE + "/rates/effective", "rates", [GetEffectiveRate]),
    (_USER + "/change-requests", "change_requests", [GetAll]),
    (_USER + "/compute-allocation-memberships", "memberships", [GetAll]),
    (_USER + "/compute-allocation-usages", "usages", [GetAll]),
    (_USER + "/compute-cluster-users", "logins", [GetAll]),
]
for _path, _name, _whole, _one in _COLLECTIONS:
    PATHS.append((_path, _name, [Create, *_whole]))
    PATHS.append((_path + "/{id}", _name, [GetOne, *_one]))
