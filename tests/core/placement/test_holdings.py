import json

import pytest

from tenure.core.amounts import GIB
from tenure.core.placement import Calendar, Graph, Placement, Shape
from tenure.core.refusal import Refusal
from tests.core.placement.machines import PLAIN, cpus, group, racks, shape, small_site, take, whole

ONE_GPU = Shape.of_nodes(1, {"gpu": 1})


def stored(placement):
    return Placement.from_document(json.loads(json.dumps(placement.to_document())))


def test_a_placement_of_many_nodes_is_stored_as_a_host_list():
    placement = Calendar(Graph.of_nodes([group("n[001-500]")])).ideal(whole(400))
    assert placement.to_document()[0][0] == "n[001-400]"
    assert stored(placement) == placement
    assert placement.amounts == {"cpu": 400 * 8000, "memory": 400 * 32 * GIB}


def test_a_placement_outlives_an_import_that_renumbers_the_nodes():
    placement = Calendar(Graph.of_nodes([group("n[1-3]")])).ideal(whole(2))
    calendar = Calendar(Graph.of_nodes([group("n3,n2,n0")]))
    calendar.hold(placement, 0, 100)
    assert calendar.place(whole(2), 0, 100).nodes == ("n3", "n0")
    assert calendar.place(whole(3), 0, 100) is None


def test_a_placement_counts_its_devices_by_model():
    placement = stored(Calendar(small_site()).ideal(whole(6)))
    assert placement.models == {"gpu": {"a100": 6, "v100": 2}}


def test_after_a_restart_another_lease_takes_exactly_the_gpu_that_was_released():
    graph, gpu = racks(), "/cluster0/rack0/node1/socket0/gpu0"
    placement = take(Calendar(graph), shape("node:2(slot:1(socket:2(core:2,gpu:1)))"))
    released, kept = graph.split(stored(placement), paths=[gpu])
    assert released.amounts == {"gpu": 1}
    assert kept.amounts["gpu"] == 3

    calendar = Calendar(Graph.from_document(graph.to_document()))
    calendar.hold(stored(kept), 0, 100)
    assert graph.resources_of(take(calendar, ONE_GPU)) == {gpu: 1}
    assert calendar.place(ONE_GPU, 0, 100) is None


def test_a_gpu_of_a_whole_node_can_be_released_and_the_rest_stays_held():
    graph = small_site()
    calendar = Calendar(graph)
    released, kept = graph.split(take(calendar, whole(6)), paths=["g2/gpu2"])
    calendar.free(released, 0, 100)
    assert calendar.place(cpus(1), 0, 100) is None
    assert graph.resources_of(calendar.place(ONE_GPU, 0, 100)) == {"/cluster0/g2/gpu2": 1}
    calendar.free(kept, 0, 100)
    assert calendar.next_change(-1) is None


def test_a_path_releases_all_that_is_held_beneath_it():
    graph = racks()
    placement = Calendar(graph).ideal(shape("rack:2(node:2!,ssd:100!)"))
    released, kept = graph.split(placement, paths=["/cluster0/rack0"])
    assert (released.nodes, kept.nodes) == (("node0", "node1"), ("node2", "node3"))
    assert released.amounts["ssd"] == kept.amounts["ssd"] == 100
    assert graph.merge([kept, released]) == placement


def test_a_node_released_from_a_whole_rack_can_be_had():
    graph = racks()
    calendar = Calendar(graph)
    released, _ = graph.split(take(calendar, shape("rack:2!")), nodes=["node1"])
    calendar.free(released, 0, 100)
    assert calendar.place(whole(1), 0, 100).nodes == ("node1",)


def test_a_release_names_all_that_is_not_held():
    graph = small_site()
    with pytest.raises(Refusal) as refusal:
        graph.split(Calendar(graph).ideal(cpus(2)), ["n1", "n2", "nowhere"], ["n1/memory"])
    assert refusal.value.details == {"not_held": ["n2", "nowhere", "n1/memory"]}


def test_merging_adds_up_shares_of_one_node():
    calendar = Calendar(small_site())
    merged = calendar.graph.merge([take(calendar, cpus(2)), take(calendar, cpus(3))])
    assert calendar.graph.resources_of(merged) == {"/cluster0/n1/cpu": 5000}


def test_what_is_down_or_gone_is_missing_and_its_like_replaces_it():
    graph = Graph.of_nodes([group("small1", {"cpu": 1000}), group("n[1-5]")])
    placement = Calendar(graph).ideal(whole(3).within(not_names=["small1"]))
    changed = graph.with_status(["n1"], up=False).without(["n3"])
    lost, kept = changed.missing(placement)
    assert (lost.nodes, kept.nodes) == (("n1", "n3"), ("n2",))

    calendar = Calendar(changed)
    calendar.hold(kept, 0, 100)
    assert calendar.place(Shape.replacing(changed, lost), 0, 100).nodes == ("n4", "n5")


def test_a_gpu_that_fails_is_lost_alone_and_replaced_by_its_model():
    graph = small_site()
    placement = Calendar(graph).ideal(whole(1).within(names=["g1"]))
    changed = graph.with_status(["g1/gpu3"], up=False)
    lost, kept = changed.missing(placement)
    assert (lost.amounts, lost.models) == ({"gpu": 1}, {"gpu": {"v100": 1}})
    assert changed.missing(kept) == (Placement(), kept)
    replacement = Calendar(changed).place(Shape.replacing(changed, lost), 0, 100)
    assert changed.resources_of(replacement) == {"/cluster0/g2/gpu3": 1}


def test_a_whole_node_that_shrinks_loses_the_difference():
    placement = Calendar(Graph.of_nodes([group("n1")])).ideal(whole(1))
    lost, kept = Graph.of_nodes([group("n1", PLAIN | {"cpu": 6000})]).missing(placement)
    assert lost.amounts == {"cpu": 2000}
    assert kept.amounts == PLAIN | {"cpu": 6000}


def test_unlike_losses_are_replaced_on_nodes_of_their_own():
    calendar = Calendar(small_site())
    parts = [take(calendar, cpus(n).within(names=[f"n{n}"])) for n in (1, 2)]
    like = Shape.replacing(calendar.graph, calendar.graph.merge(parts))
    assert sorted(calendar.graph.resources_of(calendar.ideal(like)).values()) == [1000, 2000]


def test_a_lost_ssd_is_replaced_by_another():
    graph = racks()
    changed = graph.without(["/cluster0/rack0/ssd0"])
    lost, _ = changed.missing(Calendar(graph).ideal(shape("ssd:50!")))
    replacement = Calendar(changed).ideal(Shape.replacing(changed, lost))
    assert changed.resources_of(replacement) == {"/cluster0/rack1/ssd1": 100}
