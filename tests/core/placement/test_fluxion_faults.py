"""Sequences that Fluxion 0.54 answers wrongly, each with the right answer."""

import pytest

from tests.core.placement.query_console import Query
from tests.core.placement.shorthand import vertex

RACK0, RACK1 = "/cluster0/rack0", "/cluster0/rack1"


def node(number, **facts):
    return vertex("node", number, *(vertex("core", n) for n in range(4)), rank=number, **facts)


def rack(number):
    """Four nodes of four cores, and four SSDs of 100 GB. Both are numbered across racks."""
    numbers = range(4 * number, 4 * number + 4)
    ssds = [vertex("ssd", n, size=100, unit="GB") for n in numbers]
    return vertex("rack", number, *map(node, numbers), *ssds)


def node_with_sockets(number):
    sockets = [
        vertex("socket", s, *(vertex("core", 4 * s + n) for n in range(4))) for s in range(2)
    ]
    return vertex("node", number, *sockets, rank=number)


@pytest.fixture
def racks(tmp_path):
    return Query(tmp_path, vertex("cluster", 0, *map(rack, range(3))))


@pytest.fixture
def six_nodes(tmp_path):
    return Query(tmp_path, vertex("cluster", 0, *map(node, range(6))))


@pytest.fixture
def two_nodes_with_sockets(tmp_path):
    return Query(tmp_path, vertex("cluster", 0, *map(node_with_sockets, range(2))), "high")


def start(query, shape):
    """Allocate, and give the job's id."""
    answer = query.allocate(shape)
    assert answer["status"] == "allocated"
    return answer["jobid"]


def held(answer, kind):
    names = [path.rpartition("/")[2] for path in answer["resources"]]
    return {name for name in names if name.startswith(kind)}


def test_a_rack_is_not_given_away_whole_while_a_shrunk_job_runs_in_it(racks):
    job = start(racks, "node:4!(slot:1(core:1))")
    assert racks.release_ranks(job, [0])["status"] == "partial"

    assert held(racks.allocate("rack:1!"), "rack") == {"rack1"}


def test_a_node_is_not_given_away_whole_while_a_shrunk_job_keeps_cores_on_it(racks):
    job = start(racks, "node:12(slot:1(core:4))")
    cores = [f"{RACK1}/node7/core2", f"{RACK1}/node7/core3"]
    assert racks.release_paths(job, cores)["status"] == "partial"

    assert racks.allocate("node:1!(slot:1(core:1))")["status"] == "none"


def test_the_cluster_is_not_given_away_whole_while_a_shrunk_job_runs_in_it(six_nodes):
    job = start(six_nodes, "node:2(slot:1(core:1))")
    assert six_nodes.release_ranks(job, [0])["status"] == "partial"

    assert six_nodes.allocate("cluster:1!(slot:1(node:1))")["status"] == "none"


def test_cancel_frees_the_ssds_of_a_rack_whose_ranks_were_all_released(racks):
    job = start(racks, "rack:1(node:4!,ssd:400!)")
    kept = racks.release_ranks(job, range(4))
    assert kept["resources"] == {f"{RACK0}/ssd{n}": 100 for n in range(4)}
    assert racks.cancel(job)["status"] == "cancelled"

    assert racks.allocate("ssd:1200!")["status"] == "allocated"


@pytest.mark.parametrize(
    "shape", ["node:1!(slot:1(core:1)),ssd:200!", "slot:1(node:1!(slot:1(core:1)),ssd:200!)"]
)
def test_cancel_frees_ssds_that_outlived_the_only_node_of_their_job(tmp_path, shape):
    query = Query(tmp_path, vertex("cluster", 0, rack(0)), "lonodex")
    job = start(query, shape)
    assert query.release_ranks(job, [0])["resources"].keys() == {f"{RACK0}/ssd0", f"{RACK0}/ssd1"}
    assert query.cancel(job)["status"] == "cancelled"

    assert query.allocate("ssd:400!")["status"] == "allocated"


def test_a_job_keeps_its_rack_after_its_last_rank_and_until_it_is_cancelled(racks):
    job = start(racks, "slot:1(rack:1(node:1(core:1)))")

    kept = racks.release_ranks(job, [0])
    assert (kept["status"], kept["resources"]) == ("partial", {RACK0: 1})
    assert racks.allocate("rack:3!")["status"] == "none"

    assert racks.cancel(job)["status"] == "cancelled"
    assert racks.allocate("rack:3!")["status"] == "allocated"


def test_cancel_frees_a_whole_cluster_whose_ranks_were_all_released(racks):
    job = start(racks, "cluster:1!")
    assert racks.release_ranks(job, range(12))["status"] == "partial"
    assert racks.cancel(job)["status"] == "cancelled"

    assert racks.allocate("node:1!")["status"] == "allocated"


def test_a_release_that_names_one_foreign_rank_frees_nothing(six_nodes):
    before = six_nodes.allocate("node:2!(slot:1(core:1))")

    assert six_nodes.release_ranks(before["jobid"], [0, 5])["status"] == "error"

    assert six_nodes.ask(f"info {before['jobid']}")["resources"] == before["resources"]
    assert held(six_nodes.allocate("node:1!"), "node") == {"node2"}


def test_cores_named_in_a_refused_release_stay_held_and_are_freed_by_cancel(racks):
    before = racks.allocate("node:2(slot:1(core:4))")
    job, shared_node = before["jobid"], f"{RACK0}/node1"
    cores = [f"{shared_node}/core{n}" for n in range(4)]

    assert racks.release_paths(job, [*cores, shared_node])["status"] == "error"
    assert racks.ask(f"info {job}")["resources"] == before["resources"]

    assert racks.cancel(job)["status"] == "cancelled"
    assert racks.allocate("node:12(slot:1(core:4))")["status"] == "allocated"


def test_a_rank_can_be_released_after_some_of_its_cores(racks):
    job = start(racks, "node:2(slot:1(core:4))")
    cores = [f"{RACK0}/node1/core2", f"{RACK0}/node1/core3"]
    assert racks.release_paths(job, cores)["status"] == "partial"

    kept = racks.release_ranks(job, [1])

    assert kept["status"] == "partial"
    assert kept["resources"] == {f"{RACK0}/node0/core{n}": 1 for n in range(4)}


def test_cores_released_under_two_sockets_of_one_node_are_both_free(two_nodes_with_sockets):
    query = two_nodes_with_sockets
    job = start(query, "node:2(socket:2(slot:1(core:4)))")
    cores = {"/cluster0/node0/socket0/core3", "/cluster0/node0/socket1/core4"}
    assert query.release_paths(job, sorted(cores))["status"] == "partial"

    assert query.allocate("slot:2(core:1)")["resources"].keys() == cores


def test_ssds_released_from_two_racks_are_reused_and_the_rest_do_not_leak(racks):
    job = start(racks, "ssd:1200!")
    assert racks.release_paths(job, [f"{RACK0}/ssd3", f"{RACK1}/ssd4"])["status"] == "partial"
    assert held(racks.allocate("ssd:200!"), "ssd") == {"ssd3", "ssd4"}
    assert racks.cancel(job)["status"] == "cancelled"

    assert held(racks.allocate("ssd:1000!"), "ssd") == {f"ssd{n}" for n in (0, 1, 2, *range(5, 12))}


def test_every_up_node_can_be_had_when_another_was_loaded_as_down(tmp_path):
    nodes = node(0), node(1), node(2, status=1), node(3)
    query = Query(tmp_path, vertex("cluster", 0, *nodes), "high")

    assert held(query.allocate("node:3!"), "node") == {"node0", "node1", "node3"}


def test_attached_nodes_count_towards_a_job_that_needs_every_node(racks):
    job = start(racks, "node:12!(slot:1(core:1))")
    new_rack = vertex("rack", 3, node(12), node(13))
    assert racks.attach(vertex("cluster", 0, new_rack))["status"] == "ok"
    assert racks.cancel(job)["status"] == "cancelled"

    assert len(held(racks.allocate("node:14!(slot:1(core:1))"), "node")) == 14


def test_a_job_that_needs_a_down_node_is_not_unsatisfiable(two_nodes_with_sockets):
    query, both_nodes = two_nodes_with_sockets, "node:2(socket:1(slot:1(core:1)))"
    assert query.set_status("/cluster0/node1", "down")["status"] == "ok"

    assert query.match("allocate_with_satisfiability", both_nodes)["status"] == "none"
    assert query.match("satisfiability", both_nodes)["status"] == "satisfiable"


def test_reserving_more_nodes_than_there_are_is_unsatisfiable(two_nodes_with_sockets):
    three_nodes = "node:3(socket:1(slot:1(core:1)))"

    answer = two_nodes_with_sockets.match("allocate_orelse_reserve", three_nodes)

    assert answer["status"] == "unsatisfiable"


@pytest.mark.parametrize("operation", ["allocate", "allocate_orelse_reserve"])
def test_a_slot_of_cores_is_found_beneath_a_nodes_sockets(two_nodes_with_sockets, operation):
    answer = two_nodes_with_sockets.match(operation, "node:1(slot:1(core:1))")

    assert answer["status"] == "allocated"
    assert answer["resources"] == {"/cluster0/node1/socket1/core7": 1}


def test_a_rank_that_two_jobs_share_can_be_removed(six_nodes):
    jobs = [six_nodes.allocate("node:1(slot:1(core:1))") for _ in range(2)]
    assert [list(job["resources"]) for job in jobs] == [
        ["/cluster0/node0/core0"],
        ["/cluster0/node0/core1"],
    ]

    assert six_nodes.remove_rank(0)["status"] == "ok"

    assert [six_nodes.cancel(job["jobid"])["status"] for job in jobs] == ["cancelled"] * 2
    assert held(six_nodes.allocate("node:1..!"), "node") == {f"node{n}" for n in range(1, 6)}
