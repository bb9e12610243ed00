import json

import pytest

from tenure.core.placement import Calendar, Placement
from tenure.core.refusal import Refusal
from tenure.formats import jgf
from tests.core.placement.machines import cpus, racks, racks_document, shape, small_site, whole


def node(id_, type_, path, **facts):
    return {"id": id_, "metadata": {"type": type_, "paths": {"containment": path}, **facts}}


def read(*nodes, edges=()):
    return jgf.read_graph(json.dumps({"graph": {"nodes": nodes, "edges": edges}}))


def test_defaults_are_filled_in_and_children_may_come_first():
    graph = read(
        node("5", "core", "/c/login12/core5", status=1),
        node("1", "node", "/c/login12", name="login12", properties={"fast": ""}),
        node("0", "cluster", "/c"),
    )
    assert graph.vertex_at("login12").id == 12
    assert graph.vertex_at("login12/core5").id == 5
    assert (graph.down, graph.features) == ({"/c/login12/core5"}, {"fast"})


def test_other_subsystems_are_left_out():
    panel = {"id": "1", "metadata": {"type": "panel", "paths": {"power": "/panel0"}}}
    edge = {"source": "1", "target": "0", "metadata": {"subsystem": "power"}}
    assert read(node("0", "node", "/n0"), panel, edges=[edge]).types == {"node"}


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda g: g["nodes"].append(node("x", "core", "/elsewhere/core0")), "has no parent"),
        (lambda g: g["nodes"].append(node("x", "rack", "/cluster0/rack0")), "have the path"),
        (lambda g: g["nodes"].append(node("0", "rack", "/cluster0/rack9")), "same id"),
        (lambda g: g["nodes"].append(node("x", "ssd", "/cluster0/s", size=-1)), "negative"),
        (lambda g: g["edges"].append({"source": "0", "target": "99"}), "'99'"),
        (lambda g: g["edges"].append({"source": "0", "target": "2"}), "unlike its path"),
        (lambda g: g["nodes"][3]["metadata"].pop("type"), r"`type` - at `\$.graph.nodes\[3\]"),
    ],
)
def test_a_mistake_is_named(change, complaint):
    document = racks_document()
    change(document["graph"])
    with pytest.raises(Refusal, match=complaint):
        jgf.read_graph(json.dumps(document))


def test_broken_json_is_refused_with_its_line():
    with pytest.raises(Refusal, match="line 2"):
        jgf.read_graph('{"graph":\n{"nodes": [,]}}')


@pytest.mark.parametrize(
    ("make", "wanted"),
    [(racks, shape("rack:1(node:1(slot:1(gpu:1)),ssd:1!)")), (small_site, cpus(2, gpu=1))],
)
def test_a_placement_written_out_releases_itself(make, wanted):
    graph = make()
    placement = Calendar(graph).ideal(wanted)
    paths = jgf.released_paths(graph, json.dumps(jgf.write(graph, placement)))
    assert graph.split(placement, paths=paths) == (placement, Placement())


def test_the_ancestors_in_a_release_release_nothing_more():
    graph = racks()
    text = json.dumps(jgf.write(graph, graph.placement_of(["node0/socket1/gpu1"])))
    released, _ = graph.split(
        Calendar(graph).ideal(whole(4)), paths=jgf.released_paths(graph, text)
    )
    assert released.amounts == {"gpu": 1}


def test_what_is_written_reads_as_a_graph():
    graph = racks()
    everything = Calendar(graph).ideal(shape("cluster:1!"))
    again = jgf.read_graph(json.dumps(jgf.write(graph, everything)))
    assert (again.amounts, again.node_names) == (graph.amounts, graph.node_names)


def test_a_release_of_less_than_is_held_of_a_pool_is_refused():
    graph = small_site()
    less, held = (Calendar(graph).ideal(cpus(count)) for count in (1, 2))
    with pytest.raises(Refusal, match="released together"):
        jgf.released_paths(graph, json.dumps(jgf.write(graph, less)), held)
