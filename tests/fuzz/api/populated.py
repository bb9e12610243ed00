"""A site with a record of every kind, and the words that make sense on it."""

import tenure as t
from tenure.contract.custos.operations import Create
from tenure.formats.documents import load_yaml
from tenure.formats.node_groups import graph_of
from tests.authority.test_roles import A_SLICE, AN_HOUR, SITE
from tests.fuzz import values
from tests.jobs import report, run
from tests.testbed import TESTBED

CALLERS = ("admin", "pi", "holder", "outsider")

_YEAR = {"start_time": "2027-01-01T00:00:00Z", "end_time": "2028-01-01T00:00:00Z"}
_TIDES = {"compute_allocation_id": "tides"}
_RESOURCE = {"compute_allocation_resource_id": "resources"}
# Each but the mapping is made with its collection's name as its id.
CUSTOS_RECORDS = {
    "organizations": {"name": "Institute"},
    "users": {"email": "dee@example.org", "organization_id": "organizations"},
    "projects": {"title": "Stars", "project_pi_id": "pi"},
    "clusters": {"name": "far"},
    "logins": {"compute_cluster_id": "far", "user_id": "holder", "local_username": "h1"},
    "allocations": {"name": "Dust", "project_id": "ocean", "compute_cluster_id": "far", **_YEAR},
    "resources": {"name": "nodes", "resource_type": "node"},
    "rates": {**_RESOURCE, "rate": 1.5, **_YEAR},
    "mappings": {"compute_allocation_id": "allocations", **_RESOURCE, "resource_amount": 4},
    "memberships": {"compute_allocation_id": "allocations", "user_id": "holder"},
    "overrides": {"compute_allocation_membership_id": "memberships", **_RESOURCE},
    "usages": {**_TIDES, "user_id": "holder", "job_id": "7", "used_su_amount": 2},
    "diffs": {**_TIDES, "diff_type": "USAGE_UPDATE", "status": "ACTIVE"},
    "change_requests": {**_TIDES, "requester_id": "pi", "requested_su_amount": 2000},
    "events": {"compute_allocation_change_request_id": "change_requests", "event_type": "NOTE"},
}

_QUOTA = """
org:
  name: all
  max: {cpu: 40}
  default: rest
  children: [{name: seas, guaranteed: {cpu: 24}}, {name: rest, guaranteed: {cpu: 8}}]
"""
_SLOT = {"type": "slot", "count": 1, "label": "a", "with": [{"type": "core", "count": 2}]}
_JOBSPEC = {
    "version": 1,
    "resources": [{"type": "node", "count": {"min": 1, "max": 2}, "with": [_SLOT]}],
    "tasks": [],
    "attributes": {"system": {"duration": 60, "constraints": {"not": [{"hostlist": ["n1"]}]}}},
}
_RANK = {"version": 1, "execution": {"R_lite": [{"rank": "0", "children": {"core": "0"}}]}}


# What makes a request sensible, although those records exist.
CUSTOS_CHANGES = {
    "membership_status": "ACTIVE",
    "change_status": "PENDING",
    "compute_allocation_membership_id": "second",
}


def document():
    site, testbed = load_yaml(SITE), load_yaml(TESTBED)["clusters"][0]
    hpc, tides = site["clusters"][0], site["projects"][0]["allocations"][0]
    hpc["nodes"] += testbed["nodes"]
    hpc |= {"pools": testbed["pools"], "partitions": {"batch": "n[1-4]", "cloud": "w[1-2]"}}
    tides |= {"quota": {"org": "seas"}, "max_priority": 5, "end": "2030-01-01"}
    return site | {"timezone": "Europe/Berlin", "quota": load_yaml(_QUOTA)}


def populate(site):
    """Gives the values to try, by the name of the field."""
    site.apply(document())
    tides, holders = {"allocation": "tides"}, {"allocation": "tides", "user": "holder"}
    for operation in (
        t.CreateLease(**AN_HOUR | {"duration": "20h"}, user="holder", id="held"),
        t.CreateLease(**holders, id="ahead", nodes=2, start="+3d", duration="4h", ticket=True),
        t.CreateLease(**holders, id="wide", on="n[2-3]", duration="8h", preemptable=True),
        t.CreateLease(**holders, id="waiting", on="n[2-3]", duration="1h", queue=True),
        t.CreateLease(**AN_HOUR, user="holder", id="ended"),
        t.ReleaseLease(lease="ended"),
        t.AddRate(resource="hpc/cpu", rate=2, start="+1d", id="later"),
        t.PostUsage(**tides, amount=1, id="posted"),
        t.MapAccount(cluster="hpc", account="old", **tides),
        t.OfferDelegation(name="lent", cluster="hpc", allocation="unused", caps=[{"on": "n4"}]),
    ):
        site.call(operation)
    report(site, run("1", user="holder", nodes="n1"), run("2", account="unknown"))
    for collection, body in CUSTOS_RECORDS.items():
        named = {} if collection == "mappings" else {"id": collection}
        site.call(Create(collection=collection, where={}, body=body | named))
    second = CUSTOS_RECORDS["memberships"] | {"id": "second", "user_id": "member"}
    site.call(Create(collection="memberships", where={}, body=second))
    asked = (
        t.RequestAllocation(project="ocean", name="swell", service_units=5, reason="More work"),
        t.RequestLease(**AN_HOUR, user="holder", start="+2d", reason="A deadline"),
    )
    return _words(
        slice=[site.call(t.CreateSlice(**A_SLICE | {"start": "+5d"})).id],
        window=[site.call(t.AddMaintenance(cluster="hpc", start="+9d", duration="1h")).id],
        token=[site.call(t.CreateToken(user="holder")).id],
        request=["change_requests", *(site.call(each, by="admin").id for each in asked)],
    )


def _words(**ids):
    more_nodes = graph_of([{"names": "m[1-2]", "cpus": 4, "gpus": {"a100": 2}}]).to_document()
    by_fields = {
        "user user_id pi pi_id project_pi_id requester_id approver_id actor login managers "
        "add_managers remove_managers exempt_users": ["holder", "member", "pi", "newcomer"],
        "project project_id": ["ocean", "cells", "dormant", "projects"],
        "allocation allocation_id compute_allocation_id source target exempt_allocations": [
            *("tides", "tides", "unused", "yeast", "allocations")
        ],
        "cluster cluster_id compute_cluster_id": ["hpc", "hpc", "hpc", "empty", "clusters"],
        "resource": ["hpc/cpu", "hpc/gpu", "hpc/spare", "resources"],
        "resource_id compute_allocation_resource_id": ["resources"],
        "member_id compute_allocation_membership_id": ["memberships", "second"],
        "request_id compute_allocation_change_request_id": ["change_requests"],
        "organization_id": ["organizations"],
        "lease": ["held", "ahead", "wide", "waiting", "ended"],
        "delegation": ["lent"],
        "usage": ["posted", "usages"],
        "account": ["old", "unknown", "tides"],
        "job jobs job_id": ["1", "2", "7"],
        "name id local_username": ["fresh", "other", "tides", "hpc", "holder", "held", "x" * 128],
        "email": ["dee@example.org", "new@example.org", "İ@ß"],
        "nodes on names": [1, 2, 10**12, "n1", "n[2-3]", "w[1-2]", "n[1-9999]", ",", " "],
        "resources": ["/cluster0", "/cluster0/n2", "/cluster0/w1/gpu0", "/pools/tags", "hpc/cpu"],
        "partition partitions default_partition restricted_partitions": ["batch", "cloud"],
        "type resource_type": ["cpu", "gpu", "memory", "node", "billing", "vlan"],
        "components": ["gpu:T4=1", "sharednic=2", "smartnic", "gpu=" + "9" * 18],
        "devices": ["gpu:pci=0000:25:00.0", "smartnic:name=slot3"],
        "labels": ["vlan", "vlan:tags=100", "subnet", "address", "subnet=10.7.9.0/24"],
        "status membership_status requested_status": ["active", "inactive", "ACTIVE", "DELETED"],
        "change_status": ["PENDING", "APPROVED", "REJECTED"],
        "timezone": ["UTC", "Pacific/Kiritimati", "Etc/GMT+12", "America", "zone.tab"],
        "month": ["this", "last", "2027-03", "0001-01", "1970-01", "9999-12", "2027-13"],
        "start end time since expires ends_by": values.TIMES,
        "start_time end_time at timestamp created_time last_updated": [
            *_YEAR.values(),
            *("0001-01-01T00:00:01Z", "1970-01-01T00:00:00Z", "9999-12-31T23:59:59-23:59"),
        ],
        "duration by notice horizon length patience grace": values.DURATIONS,
        "service_units cap more max_price raw_amount": values.MONEY,
        "rate": [*values.MONEY, "later", 1e12],
        "amount": values.MONEY + values.QUANTITIES,
        "cpus memory disk cpu": values.QUANTITIES,
        "guaranteed max lend approval_above": [{"cpu": n} for n in values.QUANTITIES],
        "quota": [{"org": "seas"}, {"org": "all"}, {"other": "seas"}],
        "trees": [load_yaml(_QUOTA)],
        "site": [document()],
        "graph": [more_nodes],
        "jobspec": [_JOBSPEC],
        "placement": [_RANK],
        "runs earlier": [[list(run("1", hours=2))], [list(run("3", user="holder", nodes="n2"))]],
    }
    words = {field: found for fields, found in by_fields.items() for field in fields.split()}
    return words | ids
