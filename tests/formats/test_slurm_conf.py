import pytest

from tenure.core.refusal import Refusal
from tenure.formats.hardware import read_graph
from tenure.formats.node_groups import hardware_of
from tenure.formats.slurm_lines import MAX_INCLUDES


@pytest.fixture
def read(tmp_path):
    def read(*lines):
        (tmp_path / "slurm.conf").write_text("\n".join(lines))
        return hardware_of(read_graph(tmp_path / "slurm.conf"))

    return read


def test_defaults_accumulate_and_apply_only_to_later_lines(read):
    assert read(
        "NodeName=first",
        "NodeName=DEFAULT RealMemory=2048 Procs=8 Gres=gpu:2 Feature=old",
        "nodename=default TmpDisk=1024",
        "NodeName=n[01-02]",
        'NodeName=last CPUs=4 Gres="" Features=new,fast',
    )["nodes"] == [
        {"names": "first", "cpus": 1, "memory": "1MiB"},
        {"names": "n[01-02]", "cpus": 8, "memory": "2GiB", "disk": "1GiB", "gpus": 2}
        | {"features": ["old"]},
        {"names": "last", "cpus": 4, "memory": "2GiB", "disk": "1GiB", "features": ["new", "fast"]},
    ]


def test_cpus_are_counted_from_the_layout_unless_they_are_stated(read):
    nodes = read(
        "NodeName=a Boards=2 SocketsPerBoard=2 CoresPerSocket=3 ThreadsPerCore=2",
        "NodeName=b Sockets=2 CoresPerSocket=3 ThreadsPerCore=2 CPUs=6",
    )["nodes"]
    assert [node["cpus"] for node in nodes] == [24, 6]


def test_gres_keep_their_models_and_those_never_used_up_are_left_out(read):
    [node] = read("NodeName=g Gres=gpu:a100:2,gpu:1g.5gb,fpga,mps:1K,net:ib:no_consume:40,")[
        "nodes"
    ]
    assert node["gpus"] == {"a100": 2, "1g.5gb": 1}
    assert node["components"] == {"fpga": 1, "mps": 1024}


def test_partitions_may_come_first_and_name_sets_or_all(read):
    hardware = read(
        "PartitionName=DEFAULT Nodes=ALL",
        "PartitionName=everything Default=YES",
        "PartitionName=mixed Nodes=fast,n1,n4 Default=yes",
        'PartitionName=empty Nodes=""',
        "NodeSet=fast Feature=nvme Nodes=n3",
        "NodeName=n[1-3]",
        "NodeName=n4 Features=nvme",
    )
    assert hardware["partitions"] == {"everything": "n[1-4]", "mixed": "n[3-4,1]", "empty": ""}
    assert hardware["default_partition"] == "mixed"


def test_comments_continuations_spaces_and_quotes(read):
    assert read(
        'SlurmctldParameters = "a b"  # NodeName=hidden CPUTot=9',
        "NodeName = n1\tCPUs = 2 \\  # two",
        '  Reason="disk \\# 3 CPUs=9" RealMemory=1024',
    )["nodes"] == [{"names": "n1", "cpus": 2, "memory": "1GiB"}]


def test_a_comment_in_another_encoding_does_no_harm(tmp_path):
    (tmp_path / "slurm.conf").write_bytes("# Zoë's\r\nNodeName=n1\r\n".encode("cp1252"))
    assert read_graph(tmp_path / "slurm.conf").node_names == ("n1",)


def test_includes_are_found_in_a_copy_of_the_sites_folder(read, tmp_path):
    (tmp_path / "hpc.nodes").write_text("NodeName=n1")
    hardware = read("ClusterName=HPC", "NodeName=DEFAULT CPUs=3", "include /absent/%c.nodes")
    assert hardware["nodes"][0]["cpus"] == 3


def test_a_fault_in_an_included_file_names_that_file(read, tmp_path):
    (tmp_path / "nodes.conf").write_text("\nNodeName=n1 CPUs=many")
    with pytest.raises(Refusal, match=r"nodes\.conf, line 2: CPUs is 'many'"):
        read("Include nodes.conf")


def test_a_default_cannot_give_every_node_an_endless_list(read):
    with pytest.raises(Refusal, match="line 2: Gres or Features is over the limit"):
        read("NodeName=DEFAULT Features=" + "a," * 5000, "NodeName=n1")


def test_includes_cannot_multiply_without_end(read, tmp_path):
    (tmp_path / "empty").write_text("")
    with pytest.raises(Refusal, match="The limit is 1,000 included files"):
        read(*["Include empty"] * (MAX_INCLUDES + 1))


FAULTS = {
    "NodeName=n[2-3]": "The node n2 is already defined at .*line 1",
    "NodeName=m[1-9999999999]": "is too large",
    "NodeName=a/b": "cannot hold '/'",
    "NodeName=m RealMemory=128G": "RealMemory is '128G', where a whole number of megabytes",
    "NodeName=m RealMemroy=1": "Did you mean 'realmemory'",
    "NodeName=m Gres=gpu:a:b:1": "is not NAME",
    "NodeName=m Features=a b": "Expected Key=Value, but found 'b'",
    "NodeName=m NodeName=k": "must begin a line",
    "NodeName=m Boards=999999999 Sockets=999999999": "than can be counted",
    "NodName=m": "Did you mean 'nodename'",
    "RealMemory=1024": "To continue a line, end it with a backslash",
    "PartitionName=p Nodes=n[1-4]": r"'p' names 'n\[3-4\]', but no such nodes",
    "PartitionName=p Default=maybe": "YES or NO",
    "NodeSet=n1 Nodes=n2": "already the name of a node",
    "SwitchName=s Nodes=n1": "given with --topology",
    "Include slurm.conf": "includes itself",
    "Include absent.conf": "'absent.conf' is missing",
}


@pytest.mark.parametrize("line", FAULTS)
def test_a_fault_is_refused_with_its_file_and_line(read, line):
    with pytest.raises(Refusal, match=rf"slurm\.conf, line 2: .*{FAULTS[line]}") as caught:
        read("NodeName=n[1-2]", line)
    assert caught.value.code == "invalid"


def test_a_file_without_nodes_points_to_scontrol(read):
    with pytest.raises(Refusal, match="scontrol show nodes"):
        read("ClusterName=hpc")
