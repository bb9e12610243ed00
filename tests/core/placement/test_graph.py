import json

import pytest

from tenure.core.amounts import GIB
from tenure.core.placement import Calendar, Graph, Vertex
from tenure.core.refusal import Refusal
from tests.core.placement.machines import group, racks, shape, small_site, whole

SWITCHES = {"top": ["left", "right"], "left": ["g1", "n1", "n2"], "right": ["n3", "n4"]}


def test_a_site_adds_up_its_nodes():
    graph = small_site()
    assert graph.node_names == ("g1", "g2", "n1", "n2", "n3", "n4")
    assert graph.amounts == {"cpu": 48_000, "memory": 256 * GIB, "gpu": 8}
    assert graph.components == {"gpu": 8}
    assert graph.features == {"nvlink"}


def test_cores_count_as_cpu_and_sockets_and_racks_as_nothing():
    assert racks().amounts == {"cpu": 16_000, "memory": 128 * GIB, "gpu": 4, "ssd": 200}
    assert racks().components == {"gpu": 4, "ssd": 2}


def test_groups_come_back_only_from_a_graph_that_says_no_more():
    graph = small_site()
    assert Graph.of_nodes(graph.node_groups(), graph.partitions, "batch") == graph
    assert graph.node_groups()[1] == group("n[1-4]")
    assert racks().node_groups() is None
    assert graph.under_switches(SWITCHES).node_groups() is None


def test_very_many_of_one_device_are_one_pool():
    graph = Graph.of_nodes([group("n1", {"cpu": 1000, "bandwidth": 4 * GIB})])
    assert graph.vertex_count == 4
    assert graph.amounts["bandwidth"] == 4 * GIB


@pytest.mark.parametrize("make", [small_site, racks, lambda: small_site().under_switches(SWITCHES)])
def test_a_graph_survives_json(make):
    graph = make()
    graph = graph.with_status([graph.node_names[1]], up=False)
    again = Graph.from_document(json.loads(json.dumps(graph.to_document())))
    assert again.layout.paths == graph.layout.paths
    assert again.layout.vertices == graph.layout.vertices
    assert [t.outline for t in again.layout.templates] == [
        t.outline for t in graph.layout.templates
    ]
    assert (again.down, again.partitions) == (graph.down, graph.partitions)


def test_the_document_of_many_like_nodes_is_short():
    assert len(json.dumps(Graph.of_nodes([group("n[0001-4096]")]).to_document())) < 600


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"names": "n[1-600000]"}, "limit of 500,000 nodes"),
        ({"names": "n1,n1"}, "two vertices"),
        ({"names": "a/b"}, "cannot name a vertex"),
        ({"template": 9}, "no template 9"),
        ({"parent": "/nowhere"}, "no parent"),
        ({"parent": "/cluster0/g1"}, "no parent that can contain it"),
        ({"id": "one"}, "Expected `int`"),
    ],
)
def test_a_damaged_document_is_refused(change, complaint):
    document = small_site().to_document()
    document["runs"][1] |= change
    with pytest.raises(Refusal, match=complaint):
        Graph.from_document(document)


def test_a_template_may_not_contain_itself():
    document = small_site().to_document()
    document["templates"][0][1][0] = 1
    with pytest.raises(Refusal, match="no parent"):
        Graph.from_document(document)


def test_a_graph_may_be_32_levels_deep_and_no_more():
    def chain(depth):
        return {"/a" * level: Vertex("rack", "a") for level in range(1, depth + 1)}

    assert Graph.of_vertices(chain(32)).vertex_count == 32
    with pytest.raises(Refusal, match="limit of 32 levels"):
        Graph.of_vertices(chain(33))


def test_repeated_nodes_and_unknown_members_of_partitions_are_refused():
    with pytest.raises(Refusal, match="'n2' is listed twice"):
        Graph.of_nodes([group("n[1-2]"), group("n[2-3]")])
    with pytest.raises(Refusal, match="'n9'"):
        Graph.of_nodes([group("n1")], {"batch": ["n9"]})


def test_switches_keep_what_is_down_and_leave_unlisted_nodes_at_the_top():
    graph = small_site().with_status(["g1/gpu0"], up=False).under_switches(SWITCHES)
    assert graph.down == {"/cluster0/top/left/g1/gpu0"}
    assert graph.vertex_at("/cluster0/g2").type == "node"


def test_switches_that_loop_are_refused():
    with pytest.raises(Refusal, match="loop"):
        small_site().under_switches({"a": ["b", "n1"], "b": ["a"]})


def test_marking_an_unknown_node_is_refused():
    with pytest.raises(Refusal, match="'n9'") as refusal:
        small_site().with_status(["n1", "n9"], up=False)
    assert refusal.value.code == "not_found"


def test_removing_nodes_takes_them_out_of_their_partitions():
    graph = small_site().with_status(["n4"], up=False).without(["n4", "g1/gpu3"])
    assert graph.partitions == {"batch": ("n1", "n2", "n3"), "debug": ("g1",)}
    assert graph.amounts["gpu"] == 7
    assert not graph.down


def test_attaching_puts_back_a_rack_and_a_socket():
    less = racks().without(["/cluster0/rack1", "node0/socket1"])
    assert Calendar(less).ideal(shape("node:2(socket:2!)")) is None
    more = less.attach(racks())
    assert more.amounts == racks().amounts
    assert len(Calendar(more).ideal(shape("node:4(socket:2!)")).nodes) == 4


def test_a_node_cannot_be_attached_in_a_second_place():
    with pytest.raises(Refusal, match="that node is at /cluster0/g1"):
        small_site().attach(small_site().under_switches(SWITCHES))


def test_nodes_with_one_name_in_two_racks_go_by_their_paths():
    vertices = {f"/{rack}": Vertex("rack", rack) for rack in "ab"}
    graph = Graph.of_vertices(vertices | {f"/{rack}/n": Vertex("node", "n") for rack in "ab"})
    placement = Calendar(graph).ideal(whole(2))
    assert placement.nodes == ("a/n", "b/n")
    assert graph.without(["/a"]).resources_of(placement) == {"/b/n": 1}
