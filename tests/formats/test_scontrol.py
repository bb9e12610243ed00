import pytest

from tenure.core.refusal import Refusal
from tenure.formats.node_groups import hardware_of
from tenure.formats.scontrol import read_graph

OUTPUT = """\
NodeName=g1 Arch=x86_64 CoresPerSocket=4
   CPUAlloc=0 CPUEfctv=6 CPUTot=8 CPULoad=0.10
   AvailableFeatures=nvlink,ib
   Gres=gpu:a100:3(S:0,1),gpu:t4:1(S:1)
   OS=Linux 6.1.0 #1 SMP
   RealMemory=2048 AllocMem=0 TmpDisk=1024
   Partitions=gpu,main
   CfgTRES=cpu=8,mem=2G

NodeName=n1 CoresPerSocket=2
   CPUAlloc=0 CPUTot=4
   AvailableFeatures=(null)
   Gres=(null)
   RealMemory=1024 TmpDisk=0
   Reason=moved from Partitions=old
"""


@pytest.mark.parametrize(
    "text",
    [OUTPUT, "$ scontrol -o show nodes\n" + OUTPUT.replace("\n   ", " ")],
    ids=["long", "-o"],
)
def test_nodes_and_partitions_are_read_but_not_from_free_text(text):
    assert hardware_of(read_graph(text)) == {
        "nodes": [
            {"names": "g1", "cpus": 8, "memory": "2GiB", "disk": "1GiB"}
            | {"gpus": {"a100": 3, "t4": 1}, "features": ["nvlink", "ib"]},
            {"names": "n1", "cpus": 4, "memory": "1GiB"},
        ],
        "partitions": {"gpu": "g1", "main": "g1"},
    }


def test_output_that_is_cut_short_is_refused_at_the_node():
    with pytest.raises(Refusal, match="line 10: The node has no RealMemory"):
        read_graph(OUTPUT[: OUTPUT.index("RealMemory=1024")])
