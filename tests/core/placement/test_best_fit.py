import json

import pytest

from tenure.core import hostlist
from tenure.core.amounts import GIB
from tenure.core.placement import Calendar, Graph, Shape
from tenure.core.refusal import Refusal
from tests.core.placement.machines import PLAIN, cpus, group, racks, shape, small_site, take, whole


def under_switches(*taken):
    """Two spines, each with two leaf switches of four nodes."""
    leaves = {f"leaf{n}": hostlist.expand(f"n[{4 * n}-{4 * n + 3}]") for n in range(4)}
    spines = {"spine0": ["leaf0", "leaf1"], "spine1": ["leaf2", "leaf3"]}
    calendar = Calendar(Graph.of_nodes([group("n[0-15]")]).under_switches(spines | leaves))
    for name in taken:
        take(calendar, whole(1).within(names=[name]))
    return calendar


def nodes_for(calendar, wanted):
    return hostlist.compress(calendar.place(wanted, 0, 100).nodes)


def test_gpu_nodes_go_last_to_a_request_without_gpus():
    calendar = Calendar(small_site())
    assert nodes_for(calendar, whole(4)) == "n[1-4]"
    assert nodes_for(calendar, whole(5)) == "g1,n[1-4]"


def test_an_idle_plain_node_goes_before_a_gpu_node_that_is_in_use():
    calendar = Calendar(small_site())
    take(calendar, cpus(1, gpu=1))
    assert nodes_for(calendar, cpus(1)) == "n1"


@pytest.mark.parametrize("text", ["rack:1(node:1!)", "slot:1(node:1)", "slot:1(core:1)"])
def test_gpu_nodes_go_last_to_a_jobspec_too(text):
    assert nodes_for(Calendar(racks()), shape(text)) == "node2"


def test_a_range_takes_all_that_it_can_gpu_nodes_too():
    assert nodes_for(Calendar(racks()), shape("rack:1..!")) == "node[0-3]"


def test_large_memory_is_kept_for_those_who_need_it():
    calendar = Calendar(Graph.of_nodes([group("big1", PLAIN | {"memory": 512 * GIB}), group("n1")]))
    assert nodes_for(calendar, cpus(1)) == "n1"
    assert nodes_for(calendar, cpus(1, memory=100 * GIB)) == "big1"


def test_a_small_request_goes_to_the_fullest_node_with_room():
    calendar = Calendar(small_site())
    for name, count in {"n2": 2, "n3": 5, "n4": 7}.items():
        take(calendar, cpus(count).within(names=[name]))
    assert nodes_for(calendar, cpus(3)) == "n3"


def test_a_slot_goes_to_the_fuller_socket():
    calendar = Calendar(racks())
    calendar.hold(calendar.graph.placement_of(["node2/socket1/core2"]), 0, 100)
    placement = calendar.place(shape("node:1(slot:1(core:1))"), 0, 100)
    assert calendar.graph.resources_of(placement) == {"/cluster0/rack1/node2/socket1/core3": 1}


def test_the_tightest_leaf_switch_that_has_room_is_chosen():
    assert nodes_for(under_switches("n0", "n1", "n8"), whole(3)) == "n[9-11]"


def test_one_leaf_switch_is_better_than_a_tighter_spine():
    assert nodes_for(under_switches("n0", "n1", "n4", "n5"), whole(4)) == "n[8-11]"


def test_more_than_a_leaf_has_comes_from_the_fewest_leaves_of_one_spine():
    assert nodes_for(under_switches("n0", "n1", "n2", "n8"), whole(6)) == "n[9-10,12-15]"


def test_a_shape_can_be_narrowed_in_every_way():
    calendar, one = Calendar(small_site()), whole(1)
    assert nodes_for(calendar, one.within("debug")) == "n4"
    assert nodes_for(calendar, one.within(features=["nvlink"])) == "g1"
    assert nodes_for(calendar, one.within(not_in_partitions=["batch", "debug"])) == "g2"
    assert nodes_for(calendar, one.within("batch").within(not_names=["n1"])) == "n2"
    assert calendar.ideal(whole(5).within(without_types=["gpu"])) is None
    assert calendar.ideal(one.within(names=[])) is None


def test_a_model_is_asked_for_by_name():
    calendar = Calendar(small_site())
    assert calendar.ideal(Shape.of_nodes(2, {"gpu": 1}, {"gpu": "V100"})).models == {
        "gpu": {"v100": 2}
    }
    assert calendar.ideal(Shape.of_nodes(1, {"gpu": 4}, {"gpu": "a100"})) is None


def test_amounts_are_rounded_up_to_whole_cores_and_pools():
    placement = Calendar(racks()).ideal(Shape.of_nodes(1, {"cpu": 2500, "memory": 17 * GIB}))
    assert placement.amounts == {"cpu": 3000, "memory": 32 * GIB}


def test_a_jobspec_takes_its_cores_and_memory_from_divisible_pools():
    calendar = Calendar(small_site())
    placement = calendar.ideal(shape("slot:3(core:3,memory:4)"))
    assert placement.nodes == ("n1", "n2")
    assert placement.amounts == {"cpu": 9000, "memory": 12 * GIB}


def test_a_lease_is_charged_for_all_that_it_keeps_from_others():
    placement = Calendar(racks()).ideal(shape("slot:1(socket:1(core:1))"))
    assert placement.amounts == {"cpu": 2000, "memory": 16 * GIB}


def test_a_lease_is_given_nothing_that_is_down():
    graph = racks().with_status(["node2", "node3/socket0"], up=False)
    calendar = Calendar(graph)
    assert calendar.place(whole(1), 0, 100).amounts["cpu"] == 2000
    assert calendar.place(shape("rack:2!"), 0, 100) is None
    assert not graph.missing(calendar.place(shape("rack:1!"), 0, 100))[0]


def test_a_whole_rack_is_given_without_the_parts_of_its_nodes_that_are_down():
    graph = racks().with_status(["node2/socket0"], up=False)
    assert Calendar(graph).place(shape("rack:2!"), 0, 100).amounts["cpu"] == 14_000


def test_a_shape_survives_json():
    wanted = shape("rack:1(slot:1..4*2(node:1(core:2)))").within("batch", ["nvlink"])
    assert Shape.from_document(json.loads(json.dumps(wanted.to_document()))) == wanted


@pytest.mark.parametrize(("count", "per_node"), [(0, None), (1, {}), (1, {"cpu": -1})])
def test_a_shape_must_ask_for_something(count, per_node):
    with pytest.raises(Refusal):
        Shape.of_nodes(count, per_node)
