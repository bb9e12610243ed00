import gzip
import json

import pytest

from tenure.core.refusal import Refusal
from tenure.formats.hardware import read_graph

ONE_NODE_OF_TWO_CPUS = {
    "slurm.conf": "NodeName=n1 CPUs=2",
    "scontrol": "NodeName=n1 Arch=x86_64\n   CPUTot=2 RealMemory=1",
    "R": json.dumps(
        {
            "version": 1,
            "execution": {
                "R_lite": [{"rank": "0", "children": {"core": "0-1"}}],
                "nodelist": ["n1"],
            },
        }
    ),
    "JGF": json.dumps(
        {
            "graph": {
                "nodes": [
                    {"id": path, "metadata": {"type": type_, "paths": {"containment": path}}}
                    for path, type_ in {
                        "/hpc": "cluster",
                        "/hpc/n1": "node",
                        "/hpc/n1/core0": "core",
                        "/hpc/n1/core1": "core",
                    }.items()
                ],
                "edges": [
                    {"source": path.rpartition("/")[0], "target": path}
                    for path in ("/hpc/n1", "/hpc/n1/core0", "/hpc/n1/core1")
                ],
            }
        }
    ),
    "hwloc": """<?xml version="1.0"?>
        <topology version="2.0"><object type="Machine" os_index="0">
        <info name="HostName" value="n1"/>
        <object type="Core" os_index="0"/><object type="Core" os_index="1"/>
        </object></topology>""",
}


@pytest.mark.parametrize("format_", ONE_NODE_OF_TWO_CPUS)
def test_each_format_is_known_by_its_content_even_when_gzipped(tmp_path, format_):
    path = tmp_path / "hardware"
    path.write_bytes(gzip.compress(ONE_NODE_OF_TWO_CPUS[format_].encode("utf-8-sig")))
    graph = read_graph(path)
    assert (graph.node_names, graph.amounts["cpu"]) == (("n1",), 2000)


def test_a_topology_puts_the_nodes_under_its_switches(tmp_path):
    (tmp_path / "slurm.conf").write_text("NodeName=n[1-2]\nPartitionName=p Nodes=ALL")
    (tmp_path / "topology.conf").write_text("SwitchName=s Nodes=n[2-3]")
    graph = read_graph(tmp_path / "slurm.conf", tmp_path / "topology.conf")
    paths = [graph.path_of(*graph.locate(node)) for node in graph.partitions["p"]]
    assert paths == ["/cluster0/n1", "/cluster0/s/n2"]


@pytest.mark.parametrize("content", [b"", b"name,cpus\nn1,2\n", bytes(range(256))])
def test_anything_else_is_refused_with_the_formats_that_would_do(tmp_path, content):
    (tmp_path / "odd").write_bytes(content)
    with pytest.raises(Refusal, match=r"odd: This is not a slurm\.conf"):
        read_graph(tmp_path / "odd")
