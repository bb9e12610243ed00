import pytest

from tenure.core.refusal import Refusal
from tenure.formats.site_file import read_site

SLURM_CONF = """\
NodeName=n[1-4] CPUs=8 RealMemory=1024
PartitionName=batch Nodes=n[1-2] Default=YES
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "slurm.conf").write_text(SLURM_CONF)
    return tmp_path


def read(folder, text):
    (folder / "site.yaml").write_text(text, encoding="utf-8")
    return read_site(folder / "site.yaml")


def refusal_of(folder, text):
    with pytest.raises(Refusal) as refused:
        read(folder, text)
    assert refused.value.code == "invalid"
    return refused.value.message.replace(f"{folder}/", "")


def test_a_file_of_nodes_is_found_beside_the_site_file_and_written_into_it(folder):
    assert read(folder, "clusters: [{name: hpc, nodes: slurm.conf}]")["clusters"] == [
        {
            "name": "hpc",
            "nodes": [{"names": "n[1-4]", "cpus": 8, "memory": "1GiB"}],
            "partitions": {"batch": "n[1-2]"},
            "default_partition": "batch",
        }
    ]


def test_a_topology_makes_the_hardware_a_graph(folder):
    (folder / "topology.conf").write_text("SwitchName=left Nodes=n[1-4]\n")
    site = read(folder, "clusters: [{name: hpc, nodes: slurm.conf, topology: topology.conf}]")
    (cluster,) = site["clusters"]
    assert set(cluster) == {"name", "graph"}
    assert "left" in str(cluster["graph"])


def test_a_file_saved_on_windows_reads_like_any_other(folder):
    assert read(folder, "\ufeffusers:\r\n  - ana\r\n") == {"users": ["ana"]}


def test_a_file_of_nothing_but_comments_is_refused_as_empty(folder):
    assert refusal_of(folder, "# users: [ana]\n") == "site.yaml: The file is empty."


def test_a_list_is_not_a_site(folder):
    assert refusal_of(folder, "- ana").startswith("site.yaml: A site file has keys")


def test_bad_yaml_names_the_file_and_the_line(folder):
    assert refusal_of(folder, "users: [ana]\nusers: []").startswith("site.yaml: line 2")


def test_a_missing_file_of_nodes_is_named_with_the_place_that_names_it(folder):
    assert refusal_of(folder, "clusters: [{name: hpc, nodes: gone.conf}]") == (
        "site.yaml: clusters[0]: Cannot read gone.conf: No such file or directory."
    )


def test_a_topology_without_a_file_of_nodes_is_not_ignored(folder):
    assert "`nodes: FILE`" in refusal_of(folder, "clusters: [{name: hpc, topology: t.conf}]")


def test_partitions_given_in_both_files_are_not_silently_replaced(folder):
    text = "clusters: [{name: hpc, nodes: slurm.conf, partitions: {debug: n4}}]"
    assert "Both this file and slurm.conf give `partitions`" in refusal_of(folder, text)
