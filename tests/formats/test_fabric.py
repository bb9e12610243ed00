import pytest

from tenure.core.amounts import GIB
from tenure.core.placement import Calendar, Graph, Shape
from tenure.core.refusal import Refusal
from tenure.formats import fabric
from tenure.formats.hardware import read_graph
from tenure.formats.node_groups import graph_of, hardware_of
from tests.formats.fabric_models import Model, small_network, small_site


def devices(graph, node):
    whole = Calendar(graph).ideal(Shape.of_nodes(1, None).within(names=[node]))
    return {device.name: device.labels for device in whole.devices}


def refusal_of(model):
    with pytest.raises(Refusal) as caught:
        fabric.read_graph(str(model))
    assert caught.value.code == "invalid"
    return caught.value.message


def test_only_servers_are_workers_and_an_nvme_is_no_part_of_their_disk():
    graph = fabric.read_graph(str(small_site()))
    assert graph.node_names == ("w1.example.net", "w2.example.net")
    assert [graph.amounts[t] for t in ("cpu", "memory", "disk")] == [32_000, 128 * GIB, 600 * GIB]
    assert graph.components == {"gpu": 1, "nvme": 1, "smartnic": 1, "sharednic": 2}
    assert (graph.amounts["sharednic"], graph.pools) == (4, {})


def test_a_smart_nic_is_one_card_and_a_shared_nics_lists_are_zipped():
    assert devices(fabric.read_graph(str(small_site())), "w2.example.net") == {
        "slot3": {
            "pci": "0000:41:00.0,0000:41:00.1",
            "numa": "1",
            "mac": "02:00:00:00:00:01,02:00:00:00:00:02",
        },
        "slot7/0000:e2:00.2": {"pci": "0000:e2:00.2", "mac": "02:00:00:00:02:02", "vlan": "2000"},
        "slot7/0000:e2:00.3": {"pci": "0000:e2:00.3", "mac": "02:00:00:00:02:03", "vlan": "2001"},
    }


def test_a_network_model_gives_pools_without_what_fabric_keeps_for_itself():
    pools = fabric.read_graph(str(small_network())).pools
    assert {name: (p.size, p.label(next(p.numbers())).value) for name, p in pools.items()} == {
        "EAST-FABNetv4": (127, "10.128.1.0/24"),
        "EAST-FABNetv4Ext": (13, "192.0.2.2/28"),
        "EAST-FABNetv6": (65_534, "2001:db8:0:1::/64"),
        "campus": (9 + 95, "1"),
        "lab": (1, "1000"),
    }
    assert pools["EAST-FABNetv6"].number_of("2001:db8:0:ffff::/64") is None


def test_a_model_can_be_written_as_a_site_file_and_as_a_document():
    graph = fabric.read_graph(str(small_site()))
    assert graph_of(hardware_of(graph)["nodes"]) == graph
    both = graph.attach(fabric.read_graph(str(small_network())))
    assert Graph.from_document(both.to_document()).pools == both.pools != {}


def test_it_is_known_by_its_content_however_it_was_saved(tmp_path):
    text = f'<?xml version="1.0"?>\n<!-- saved -->\n{small_site()}'.replace("\n", "\r\n")
    (path := tmp_path / "site.txt").write_text(text, encoding="utf-8-sig")
    assert read_graph(path) == fabric.read_graph(str(small_site()))


@pytest.mark.parametrize(
    ("port", "message"),
    [
        (
            {"bdf": ["a", "b"], "mac": ["c"]},
            "The lists of its port differ in length: 2 pci, 1 mac.",
        ),
        ({"bdf": ["a", "A"]}, "The function 'a' is listed twice."),
        ({}, "This shared NIC has no port that lists its functions."),
    ],
)
def test_a_shared_nic_whose_functions_are_in_doubt_is_refused(port, message):
    model = Model()
    model.card(model.worker("w1"), "SharedNIC", "slot7", port)
    assert refusal_of(model) == f"line 11, 'slot7': {message}"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"core": 16', '"core": 1.5', "'w1': '1.5' is not a whole number"),
        ('"core": 16', '"cores": 16', "'w1': Its Capacities give no `core`."),
        ('"core": 16', "core: 16", "'w1': Capacities: "),
        ("NetworkNode", "Node", "'w1': Its Class, 'Node', is none of FABRIC's."),
        ("Server", "VM", "no workers and no pools"),
        ("</graph>", '<edge source="1" target="9"/></graph>', "An edge names '9'"),
        ("</graph>", '<node id="1"/></graph>', "Two nodes have the id '1'."),
        ("</graph>", "", "This is not valid XML"),
        ("</graph>", "<a>" * 40, "over 32 deep"),
        ("<graphml", '<!DOCTYPE graphml [<!ENTITY a "b">]><graphml', "declares an entity"),
    ],
)
def test_a_damaged_file_is_refused_with_its_cause(old, new, message):
    model = Model()
    model.worker("w1")
    assert message in refusal_of(str(model).replace(old, new))
