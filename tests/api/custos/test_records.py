from tenure.contract import all_operations
from tenure.contract.allocations import ChangeAllocation, RemoveAllocation, ShowGrant
from tenure.contract.clusters import RemoveCluster
from tenure.contract.site import ExportSite
from tenure.contract.users import ChangeUser, RemoveUser
from tests.api.custos.client import (
    ALLOCATIONS,
    LOGINS,
    MEMBERS,
    OVERRIDES,
    RESOURCES,
    TIDES,
    USAGES,
)
from tests.site import Site, asking


def test_a_site_file_reads_sensibly(custos):
    (cluster,) = custos.get("/compute-clusters")
    tides = custos.get(TIDES)
    assert tides == {
        "id": tides["id"],
        "project_id": custos.get("/projects/ocean")["id"],
        "name": "tides",
        "status": "ACTIVE",
        "compute_cluster_id": cluster["id"],
        "initial_su_amount": 1000,
        "start_time": "0001-01-01T00:00:00Z",
        "end_time": "2028-01-01T00:00:00Z",
    }
    cpu, gpu = custos.get(f"{TIDES}/resources")
    assert (cpu["resource_amount"], gpu["resource_amount"]) == (40, 2)
    assert custos.get(f"{RESOURCES}/{gpu['id']}/rates/effective")["rate"] == 10
    seats = custos.get(f"{TIDES}/memberships")
    assert [(s["display_name"], s["role"]) for s in seats] == [("ana", "PI"), ("ben", "MEMBER")]


def test_odd_records_are_enforced_exported_and_applied_again(site, custos, new_location):
    site.apply("clusters: [{name: lab, nodes: [{names: 'm[1-2]', cpus: 8, gpus: 2}]}]")
    custos.post("/compute-clusters", name="Big Red (Ω)")
    cpu, gpu = custos.resource("Standard CPU", rate=2), custos.resource("A100s", "gres/gpu", 0.5)
    custos.resource("Standard CPU")
    name = "Q2 2026 Climate Run"
    first, second = (
        custos.allocation(name=name, compute_cluster_id="lab", initial_su_amount=su)
        for su in (100, 0)
    )
    assert first["name"] == second["name"] == name
    custos.attach(first, cpu, resource_amount=8)
    custos.attach(first, gpu)
    custos.member(first, "ben")
    custos.member(second, "ben")

    exported = site.call(ExportSite()).site
    assert site.apply(exported, prune=True) == []
    copy = Site(new_location())
    try:
        copy.apply(exported)
        assert copy.call(ExportSite()).site == exported
        for either in (site, copy):
            ben = {"user": "ben", "allocation": "q2-2026-climate-run", "nodes": 1}
            assert either.lease(**ben).price == 8 * 2 + 2 * 0.5
            assert either.refusal(asking(**ben)).code == "grant"
            without_grants = asking(**ben | {"allocation": "q2-2026-climate-run-2"}, cluster="lab")
            assert either.refusal(without_grants).code == "grant"
    finally:
        copy.close()


def test_one_resource_serves_each_allocation_on_its_own_cluster(site, custos):
    site.apply(
        "clusters: [{name: a, nodes: [{names: a1, cpus: 2}]},"
        " {name: b, nodes: [{names: b1, cpus: 4}]}]"
    )
    cpu = custos.resource("batch", rate=3)
    for cluster in "ab":
        allocation = custos.allocation(name=cluster, compute_cluster_id=cluster)
        custos.attach(allocation, cpu)
        custos.member(allocation, "ana")
    assert "grants of allocation a" in site.refusal(RemoveCluster(cluster="a")).message
    assert site.refusal(ChangeAllocation(allocation="a", cluster="b")).code == "conflict"
    leases = [site.lease(allocation=name, nodes=1) for name in "ab"]
    assert [(lease.nodes, lease.price) for lease in leases] == [(["a1"], 6), (["b1"], 12)]


def test_of_two_resources_that_cover_the_same_a_lease_pays_for_its_own(site, custos):
    allocation = custos.allocation()
    custos.attach(allocation, custos.resource("cpu", rate=3))
    custos.member(allocation, "ana")
    assert [site.lease(allocation=name, nodes=1).price for name in ("new", "tides")] == [24, 8]


def test_names_that_differ_only_in_case_get_different_accounts(site, custos):
    made = [custos.allocation(name=name) for name in ("BIO1", "bio1", "Bio1")]
    assert [allocation["name"] for allocation in made] == ["BIO1", "bio1", "Bio1"]
    assert len({site.balance(allocation["id"]).name.lower() for allocation in made}) == 3


def test_a_clients_spelling_lasts_until_the_value_changes(site, custos):
    organization = custos.post("/organizations", name="U")["id"]
    sent = {"first_name": "Di", "middle_name": "van", "last_name": "Dam", "status": "PENDING"}
    user = custos.post("/users", email="di@example.org", organization_id=organization, **sent)
    assert user.items() >= sent.items()
    site.call(ChangeUser(user="di", full_name="Di Berg", active=False))
    now = custos.get("/users/di")
    assert (now["last_name"], now["status"], "middle_name" in now) == ("Berg", "INACTIVE", False)
    assert now["organization_id"] == organization


def test_a_status_that_is_not_known_gives_no_access(site, custos):
    seat = custos.get(f"{TIDES}/memberships")[0]
    changed = custos.put(f"{MEMBERS}/{seat['id']}", **seat | {"membership_status": "ON_LEAVE"})
    assert changed["membership_status"] == "ON_LEAVE"
    assert site.refusal(asking(allocation="tides", nodes=1)).code == "membership"


def test_a_mapping_can_be_read_and_its_allocation_changed_and_removed(site, custos):
    allocation, memory = custos.allocation(), custos.resource("fat", "mem")
    mapping = custos.attach(allocation, memory, resource_amount=64, resource_time=600)
    path = f"{ALLOCATIONS}/{allocation['id']}"
    assert custos.get(f"{path}/resources/{memory['id']}") == mapping
    assert site.call(ShowGrant(allocation="new", resource="fat")).amount == 64

    custos.ask(5, compute_allocation_id=allocation["id"])
    site.call(ChangeAllocation(allocation=allocation["id"], name="newer", status="inactive"))
    assert custos.get(path) == allocation | {"name": "newer", "status": "INACTIVE"}
    site.call(RemoveAllocation(allocation=allocation["id"]))
    custos.get(path, 404)


def test_nonsense_that_custos_stores_is_refused(custos):
    backwards = {"start_time": "2027-06-01T00:00:00Z", "end_time": "2027-05-01T00:00:00Z"}
    custos.allocation(400, initial_su_amount=-1)
    custos.allocation(400, **backwards)
    custos.post(RESOURCES, 400, name="small", resource_type="cpu", resource_amount=-1)
    allocation, small = custos.allocation(), custos.resource("small", resource_amount=16)
    custos.member(allocation, "ben", 400, **backwards)
    seat = custos.member(allocation, "ben")
    override = {
        "compute_allocation_membership_id": seat["id"],
        "compute_allocation_resource_id": small["id"],
    }
    assert "not attached" in custos.post(OVERRIDES, 400, **override)["error"]
    assert "has only 16" in custos.attach(allocation, small, 400, resource_amount=17)["error"]
    custos.attach(allocation, small, resource_amount=8)
    custos.post(OVERRIDES, 400, overridden_resource_amount=9, **override)
    custos.put(f"{MEMBERS}/{seat['id']}", 400, user_id="nobody")
    custos.put(f"{MEMBERS}/{seat['id']}", 400, user_id="cho")


def test_an_override_takes_either_spelling_even_beside_a_stale_one(custos):
    seat, cpu = custos.get(f"{TIDES}/memberships")[0], custos.get(RESOURCES)[0]
    made = custos.post(
        OVERRIDES,
        compute_allocation_membership_id=seat["id"],
        compute_allocation_resource_id=cpu["id"],
        override_resource_amount=4,
        override_resource_time=60,
    )
    changed = custos.put(f"{OVERRIDES}/{made['id']}", **made | {"overridden_resource_amount": 2})
    assert (changed["override_resource_amount"], changed["override_resource_time"]) == (2, 60)


def test_a_repeated_id_is_a_conflict_and_a_repeated_key_is_the_same_answer(custos):
    first = custos.allocation(id="mine", key="k")
    assert custos.allocation(id="mine", key="k") == first
    assert custos.allocation(409, id="mine")["error"].startswith("record already exists: ")
    usage = {"id": "u", "compute_allocation_id": "tides"}
    custos.post(USAGES, **usage)
    custos.post(USAGES, 409, **usage)


def test_logins_are_unique_on_a_cluster_and_go_with_their_user(site, custos):
    login = custos.post(LOGINS, compute_cluster_id="hpc", user_id="ben", local_username="b1")
    custos.post(LOGINS, 409, compute_cluster_id="hpc", user_id="cho", local_username="b1")
    custos.post(LOGINS, 400, compute_cluster_id="hpc", user_id="cho", local_username="b1,root")
    assert site.call(ChangeUser(user="ben")).logins == {"hpc": "b1"}
    site.call(RemoveUser(user="ben"))
    custos.get(f"{LOGINS}/{login['id']}", 404)


def test_permissions_are_tenures(custos):
    assert custos.http.get("/users").json()["code"] == "missing_bearer"
    tides = custos.get(TIDES, by="ben")
    assert custos.get(ALLOCATIONS, by="ben") == {"items": [tides], "total": 1}
    for path in (TIDES, f"{TIDES}/memberships", f"{TIDES}/usages/total", f"{TIDES}/diffs"):
        assert custos.get(path, 403, by="cho")["code"] == "insufficient_privilege"
    seat = custos.get(f"{TIDES}/memberships")[1]
    custos.get(f"{MEMBERS}/{seat['id']}", 404, by="cho")
    custos.get("/users/ana", 404, by="cho")
    assert custos.get("/users/ben/compute-allocation-memberships", by="cho") == []

    custos.allocation(403, by="ana")
    custos.post(USAGES, 403, by="ana", compute_allocation_id="tides")
    custos.member(tides, "cho", 403, by="ben")
    custos.delete(f"{MEMBERS}/{seat['id']}", 403, by="ben")
    custos.member(tides, "cho", by="ana")


def test_pages_filter_and_count(custos):
    def names(query):
        page = custos.get(f"{ALLOCATIONS}?{query}")
        return [allocation["name"] for allocation in page["items"]], page["total"]

    custos.allocation(name="100% Ice", status="INACTIVE")
    assert names("limit=1&offset=1&unknown=1") == (["yeast"], 3)
    assert names("project_id=ocean&status=ACTIVE") == (["tides"], 1)
    assert names("q=%25") == names("q=ICE") == (["100% Ice"], 1)
    custos.get(f"{ALLOCATIONS}?limit=many", 400)
    custos.post("/projects", title="Old", project_pi_id="cho", status="INACTIVE")
    (project,) = custos.get("/projects?pi_id=cho&status=ACTIVE")["items"]
    assert project["title"] == "cells"


def test_wrong_types_and_odd_text_are_bad_input(custos):
    for wrong in (
        {"name": 5},
        {"initial_su_amount": "1"},
        {"initial_su_amount": True},
        {"name": "a\0"},
        {"end_time": "2027-02-30T00:00:00Z"},
        {"unknown": None},
    ):
        assert custos.allocation(400, **wrong)["error"].startswith("invalid input: ")
    custos.get("/users/a%00", 400)


def test_none_of_this_is_offered_under_v1():
    assert not [kind for kind in all_operations() if "custos" in kind.__module__]
