"""Importing the real cluster."""

import pytest

from tests.connectors.slurm.marks import ON_REAL_SLURM

pytestmark = ON_REAL_SLURM


@pytest.fixture
def centre(tenure, slurm):
    """A site that knows nothing yet, and accounts that were made by hand."""
    tenure.apply("{}")
    tenure("apply site.yaml --prune")
    for line in (
        "add account science GrpTRES=cpu=20",
        "add account tides parent=science GrpTRES=cpu=8,mem=1536,gres/gpu:a100=2",
        "modify account tides set GrpTRESMins=billing=6000",
        "add user labu1 account=tides GrpTRES=cpu=2",
        "add user labu2 account=tides partition=gpu",
    ):
        slurm(f"sacctmgr -i {line}")
    return tenure


def test_the_live_cluster_gives_nodes_rates_and_limits(centre):
    assert centre.json("slurm import hpc --dry-run")["changes"]
    assert centre.json("cluster list") == []
    imported = centre.json("slurm import hpc")
    assert (imported["nodes"], imported["accounts"], imported["mode"]) == (3, 2, "observe")
    assert imported["parents"] == {"science": "root", "tides": "science"}
    assert {r["name"]: r["rate"] for r in imported["resources"] if not r["partition"]} == {
        "hpc/cpu": "1",
        "hpc/gpu": "10",
        "hpc/gpu-a100": "10",
        "hpc/memory": None,
    }
    tides = centre.json("allocation show tides")
    limits = {grant["resource"]: grant["amount"] for grant in tides["grants"] if grant["amount"]}
    assert (tides["granted"], limits) == (
        "100",
        {"hpc/cpu": 8, "hpc/memory": 1.5, "hpc/gpu-a100": 2},
    )
    assert centre.json("slurm import hpc")["changes"] == []


def test_its_dump_and_its_listing_say_the_same_as_it_does(centre, slurm, tmp_path):
    centre("slurm import hpc")
    slurm(f"sacctmgr dump lab file={tmp_path}/dump.cfg")
    (tmp_path / "listing.txt").write_text(slurm("sacctmgr -p show associations"))
    for file in ("listing.txt", "dump.cfg"):
        again = centre.json(f"slurm import hpc --file {file} --conf {slurm.conf}")
        assert {change["action"] for change in again["changes"]} <= {"slurm.import"}
        assert (again["accounts"], again["users"], again["warnings"]) == (2, 3, [])


def test_a_read_that_shows_nothing_removes_nothing(centre, intercept):
    centre("slurm import hpc")
    intercept("sacctmgr", 'case "$*" in *assoc*) echo "Account|User"; exit;; esac')
    assert centre.error("slurm import hpc", status=3)["code"] == "unreachable"
    assert centre.json("allocation show tides")["status"] == "active"


def test_a_pass_follows_what_is_changed_outside_and_otherwise_journals_nothing(centre, slurm):
    centre("slurm import hpc")
    slurm("sacctmgr -i add user labu3 account=tides")
    slurm("sacctmgr -i delete user labu1 account=tides")
    slurm("sacctmgr -i modify account tides set GrpTRESMins=billing=9000")
    assert centre.sync() == []
    assert [member["user"] for member in centre.json("member list --allocation tides")] == [
        "labu2",
        "labu3",
    ]
    assert centre.json("balance tides")["granted"] == "150"
    last = centre.json("log")[-1]
    centre.sync()
    assert centre.json("log")[-1] == last


def test_a_pass_points_out_a_partition_whose_nodes_have_not_been_imported(centre, slurm):
    centre("slurm import hpc")
    slurm("scontrol create PartitionName=own Nodes=n2 AllowAccounts=science")
    try:
        assert "partitions own: Slurm has other nodes" in centre("slurm apply hpc")
        assert centre.json("slurm import hpc")["restricted_partitions"] == ["own"]
        assert centre.json("slurm plan hpc")["not_enforced"] == []
    finally:
        slurm("scontrol delete PartitionName=own")
