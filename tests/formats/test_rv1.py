import json

import pytest

from tenure.core import hostlist
from tenure.core.placement import FOREVER, Calendar, Graph, Placement
from tenure.core.refusal import Refusal
from tenure.formats import rv1
from tests.core.placement.machines import cpus, group, racks, racks_document, small_site, whole

EXECUTION = {
    "R_lite": [
        {"rank": "0,3", "children": {"core": "0-1"}},
        {"rank": "1-2", "children": {"core": "0-3,8", "gpu": "0"}},
    ],
    "nodelist": ["thin10", "fat[04-05]", "login"],
    "properties": {"debug": "2-3"},
    "starttime": 5,
    "expiration": 60,
}


def text(**changes):
    return json.dumps({"version": 1, "execution": EXECUTION | changes})


def test_hosts_name_the_ranks_in_order_and_their_ids_come_from_their_names():
    graph = rv1.read_graph(text())
    fat = graph.vertex_at("/cluster0/fat05")
    assert (fat.rank, fat.id, fat.properties) == (2, 5, (("debug", ""),))
    assert graph.amounts == {"cpu": 14_000, "gpu": 2}


def test_a_scheduling_key_takes_the_place_of_the_ranks():
    document = json.loads(text()) | {"scheduling": racks_document()}
    assert rv1.read_graph(json.dumps(document)) == racks()


def test_writing_all_of_a_graph_gives_back_its_file():
    graph = rv1.read_graph(text())
    written = rv1.write(graph, Calendar(graph).ideal(whole(4)), 5, 60)["execution"]
    assert hostlist.expand(",".join(written["nodelist"])) == list(graph.node_names)
    assert written | {"nodelist": []} == EXECUTION | {"nodelist": []}


def test_names_keep_their_zeros_and_their_gaps():
    graph = Graph.of_nodes([group("n[08-12],m[9-10]")])
    placement = Calendar(graph).ideal(whole(6).within(not_names=["n11"]))
    nodelist = rv1.write(graph, placement, 0, 1)["execution"]["nodelist"]
    assert hostlist.expand(",".join(nodelist)) == ["n08", "n09", "n10", "n12", "m9", "m10"]


def test_a_placement_written_out_releases_itself():
    graph = small_site()
    placement = Calendar(graph).ideal(cpus(2, nodes=2, gpu=1))
    document = rv1.write(graph, placement, 0, FOREVER)
    assert document["execution"]["R_lite"] == [
        {"rank": "0-1", "children": {"core": "0-1", "gpu": "0"}}
    ]
    assert document["execution"]["expiration"] == 0
    paths = rv1.released_paths(graph, json.dumps(document))
    assert graph.split(placement, paths=paths) == (placement, Placement())


def test_a_release_of_unknown_ranks_is_refused_without_counting_them():
    with pytest.raises(Refusal, match="no rank 6"):
        rv1.released_paths(small_site(), text(R_lite=[{"rank": "0-4000000000"}]))


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"nodelist": ["n[1-3]"]}, "4 ranks, and 3 hosts"),
        ({"nodelist": ["a,b,c,a"]}, "'a' is listed twice"),
        ({"R_lite": [{"rank": "0-2"}, {"rank": "2"}]}, "rank 2 twice"),
        ({"R_lite": [{"rank": "0-4000000000"}]}, "limit of 500,000 nodes"),
        ({"R_lite": [{"rank": "0", "children": {"core": "0-4000000000"}}]}, "in one node"),
        ({"properties": {"big": "0-4000000000"}}, "limit"),
    ],
)
def test_a_mistake_is_named(changes, complaint):
    with pytest.raises(Refusal, match=complaint):
        rv1.read_graph(text(**changes))


def released_of_g1(**children):
    graph = small_site()
    held = Calendar(graph).ideal(cpus(2, gpu=2, memory=1))
    return rv1.released_paths(graph, text(R_lite=[{"rank": "0", "children": children}]), held)


def test_a_lease_gives_up_a_node_only_if_r_lists_all_or_none_of_what_it_holds_there():
    assert released_of_g1() == released_of_g1(core="0-1", gpu="0-1") == ["/cluster0/g1"]
    assert released_of_g1(gpu="1") == ["/cluster0/g1/gpu1"]
    assert released_of_g1(core="0-1") == ["/cluster0/g1/cpu"]


def test_some_of_the_cpus_of_a_pool_cannot_be_named():
    with pytest.raises(Refusal, match="no core 1 that can be named by itself"):
        released_of_g1(core="1")
