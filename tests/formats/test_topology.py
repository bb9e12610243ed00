import pytest

from tenure.core.refusal import Refusal
from tenure.formats.topology import read_switches


@pytest.fixture
def read(tmp_path):
    def read(*lines):
        (tmp_path / "topology.conf").write_text("\n".join(lines))
        return read_switches(tmp_path / "topology.conf", {"n1", "n2", "n3"})

    return read


def test_a_fat_tree_becomes_a_tree_of_the_clusters_own_nodes(read):
    assert read(
        "SwitchName=core1 Switches=leaf[1-3]",
        "SwitchName=core2 Switches=leaf[1-3]",
        "switchname=leaf1 nodes=n[1-2] LinkSpeed=100",
        "SwitchName=leaf2 Nodes=n[2-4]",
        "SwitchName=leaf3 Nodes=storage1",
    ) == {"core1": ["leaf1", "leaf2"], "leaf1": ["n1", "n2"], "leaf2": ["n3"]}


def test_block_sizes_join_neighbouring_blocks(read):
    assert read(*(f"BlockName=b{n} Nodes=n{n}" for n in (1, 2, 3)), "BlockSizes=1,2,4") == {
        "b1": ["n1"],
        "b2": ["n2"],
        "b3": ["n3"],
        "b1+2": ["b1", "b2"],
        "b3+2": ["b3"],
        "b1+2+4": ["b1+2", "b3+2"],
    }


FAULTS = {
    "SwitchName=s Nodes=n2": "'s' is already defined",
    "SwitchName=t Switches=u": "names 'u', but no such switches",
    "SwitchName=t Switches=t": "'t' is beneath itself",
    "SwitchName=n2 Nodes=n3": "has the name of a node",
    "SwitchName=t Node=n2": "Expected Nodes or Switches",
    "NodeName=n2": "Expected SwitchName",
    "BlockSizes=2,3": "a multiple of the one before",
}


@pytest.mark.parametrize("line", FAULTS)
def test_a_fault_is_refused_with_its_file_and_line(read, line):
    with pytest.raises(Refusal, match=rf"topology\.conf, line 2: .*{FAULTS[line]}"):
        read("SwitchName=s Nodes=n1", line)


def test_another_clusters_topology_is_refused(read):
    with pytest.raises(Refusal, match="none of the cluster's nodes"):
        read("SwitchName=s Nodes=m[1-9]")
