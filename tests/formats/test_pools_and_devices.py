import pytest

from tenure.core.placement import Graph
from tenure.core.refusal import Refusal
from tenure.formats.node_groups import graph_of, hardware_of
from tenure.formats.pools import pools_of

SUBNETS = {"name": "a", "type": "subnet", "range": "10.0.0.0/16"}
TAGS = {"name": "a", "type": "vlan"}


def test_pools_are_read_as_people_write_them_and_written_back():
    pools = pools_of(
        [
            {"name": 2024, "type": "VLAN", "range": ["10-12", 20], "reserved": 11},
            SUBNETS | {"prefix": "/26"},
        ]
    )
    assert [pool.size for pool in pools.values()] == [3, 1024]
    written = hardware_of(Graph.of_nodes([], pools=pools.values()))
    assert list(written) == ["pools"]
    assert pools_of(written["pools"]) == pools


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ([TAGS], "pools[0]: range: This is required."),
        ([TAGS | {"range": "1-4096"}], "has a tag outside 1-4094"),
        ([TAGS | {"range": "1-5,5-9"}], "lists a tag twice"),
        ([TAGS | {"range": 5, "reserved": 5}], "has no vlan to give"),
        ([TAGS | {"range": 5, "prefix": 24}], "gives no subnets"),
        ([SUBNETS | {"type": "subnets"}], "Did you mean 'subnet'?"),
        ([SUBNETS | {"range": "10.0.0.1/16"}], "has host bits set"),
        ([SUBNETS | {"range": "10.0.0.0/25"}], "Give a prefix from 25 to 30."),
        ([SUBNETS | {"reserved": "10.0.0.7"}], "reserves '10.0.0.7', which is no subnet of it"),
        ([SUBNETS | {"type": "address", "range": "10.0.0.1"}], "has no address to give"),
        ([SUBNETS | {"name": "a/b"}], "cannot name a pool"),
        ([SUBNETS, SUBNETS], "The pool a is listed twice."),
        ([SUBNETS, {"name": "b", "type": "address", "range": "10.0.9.0/28"}], "a and b overlap"),
    ],
)
def test_a_mistaken_pool_is_refused(entries, message):
    with pytest.raises(Refusal) as caught:
        pools_of(entries)
    assert message in caught.value.message


def test_listed_devices_are_numbered_after_counted_ones_and_written_back():
    node = {"names": "n1", "gpus": 2, "devices": [{"type": "gpu", "labels": {"pci": "a"}}]}
    graph = graph_of([node])
    assert graph.vertex_at("n1/gpu2").properties == (("pci", "a"),)
    assert graph_of(hardware_of(graph)["nodes"]) == graph


@pytest.mark.parametrize(
    ("devices", "message"),
    [
        ({"gpu": 1}, "Expected devices as a list"),
        ([{"model": "T4"}], "nodes[0]: devices[0]: type: This is required."),
        ([{"type": "memory"}], "'memory' is no type of device."),
        ([{"type": "nic", "pci": "a"}], "The key 'pci' is unknown."),
        ([{"type": "nic", "functions": [{"vlan": 2}]}], "Every function needs its `pci` address."),
        ([{"type": "nic"}, {"type": "nic", "name": "nic0"}], "Two devices are named 'nic0'."),
    ],
)
def test_a_mistaken_device_is_refused(devices, message):
    with pytest.raises(Refusal) as caught:
        graph_of([{"names": "n1", "devices": devices}])
    assert message in caught.value.message
