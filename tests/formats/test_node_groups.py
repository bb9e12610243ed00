import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tenure.core.amounts import GIB
from tenure.core.placement import Graph, NodeGroup
from tenure.core.refusal import Refusal
from tenure.formats.documents import dump_yaml, load_yaml
from tenure.formats.node_groups import graph_of, hardware_of

HARDWARE = {
    "nodes": [
        {"names": "n[01-04]", "cpus": "1.5", "memory": "8GiB", "disk": "1TiB"},
        {
            "names": "g1",
            "cpus": 2,
            "gpus": {"a100": 2, "": 1},
            "components": {"fpga": 1, "nic": {"cx6": 2}},
            "features": ["nvlink"],
        },
    ],
    "partitions": {"main": "n[01-04]", "gpu": "g1"},
    "default_partition": "main",
}


def test_entries_give_what_each_node_has_and_are_written_back_alike():
    graph = graph_of(**HARDWARE)
    sizes = {"memory": 32 * GIB, "disk": 4096 * GIB}
    assert graph.amounts == {"cpu": 8000, "gpu": 3, "fpga": 1, "nic": 2, **sizes}
    assert hardware_of(graph) == HARDWARE


@pytest.mark.parametrize(
    "enrich",
    [
        lambda graph: graph.under_switches({"s": ["g1"]}),
        lambda graph: graph.with_status(["g1"], up=False),
        lambda graph: graph.with_property("g1", "rack", "7"),
    ],
    ids=["switch", "down", "property"],
)
def test_a_graph_that_entries_cannot_express_is_written_whole(enrich):
    graph = enrich(graph_of(**HARDWARE))
    assert hardware_of(graph) == {"graph": graph.to_document()}


@settings(derandomize=True, max_examples=50, deadline=None)
@given(
    st.lists(
        st.tuples(
            st.dictionaries(st.sampled_from(["cpu", "memory", "mps"]), st.integers(1, 2**40)),
            st.dictionaries(st.sampled_from(["a100", "2080", "no"]), st.integers(1, 3)),
            st.lists(st.sampled_from(["ib", "2024", "true"])),
        ),
        min_size=1,
        max_size=4,
    )
)
def test_any_groups_survive_a_site_file(parts):
    graph = Graph.of_nodes(
        NodeGroup([f"n{n}"], {**amounts, "gpu": 9}, {"gpu": models}, features)
        for n, (amounts, models, features) in enumerate(parts)
    )
    assert graph_of(**load_yaml(dump_yaml(hardware_of(graph)))) == graph


@pytest.mark.parametrize(
    ("entry", "problem"),
    [
        ({"names": "m", "cpu": 1}, "Did you mean 'cpus'"),
        ({"cpus": 1}, "names: No node is named"),
        ({"names": "n1"}, r"n1 is already defined at nodes\[0\]"),
        ({"names": "m", "memory": 128}, "memory: The size 128 needs a unit"),
        ({"names": "m", "gpus": {"a100": -1}}, "gpus: '-1' is not a whole number"),
        ({"names": "m", "components": {"gpu": 1}}, "with the key 'gpus'"),
        ({"names": "m", "components": ["fpga"]}, "Expected components such as"),
        ({"names": "m", "features": [7.5]}, "Put it in quotes"),
        ("m", "Expected an entry"),
    ],
    ids=["key", "nameless", "twice", "unit", "negative", "gpu", "list", "feature", "text"],
)
def test_a_wrong_entry_is_refused_by_its_position(entry, problem):
    with pytest.raises(Refusal, match=rf"nodes\[1\]: .*{problem}"):
        graph_of([{"names": "n1"}, entry])


def test_partitions_must_name_what_exists():
    with pytest.raises(Refusal, match="'main' names 'n2'"):
        graph_of([{"names": "n1"}], {"main": "n[1-2]"})
    with pytest.raises(Refusal, match="Did you mean 'main'"):
        graph_of([{"names": "n1"}], {"main": "n1"}, "mian")
