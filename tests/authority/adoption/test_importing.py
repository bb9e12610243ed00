from contextlib import closing

import pytest

from tenure.contract.allocations import ListAllocations
from tenure.contract.booking import ChangeBooking
from tenure.contract.clusters import ListClusters
from tenure.contract.projects import ShowProject
from tenure.contract.site import ExportSite
from tenure.contract.users import ShowUser
from tests.authority.adoption.centre import CONF, DUMP, changes, grants, importing, members, rates
from tests.site import Site, asking


@pytest.fixture
def site(blank_site):
    return blank_site


def test_accounts_become_allocations_with_their_members_and_limits(site):
    imported = site.call(importing())
    assert (imported.nodes, imported.accounts, imported.users) == (5, 3, 3)
    assert imported.parents == {"science": "root", "arts": "root", "tides": "science"}
    assert site.balance("tides").granted == 100
    assert grants(site, "tides") == {"hpc/cpu": (16, 0), "hpc/gpu": (1, 0), "hpc/own-cpu": (0, 0)}
    assert members(site, "tides") == {"ana": {}, "ben": {"hpc/cpu": 4}}
    assert site.call(ShowProject(project="arts")).title == "fine arts"


def test_an_account_without_a_limit_is_unmetered_and_endless(site):
    site.call(importing())
    arts = site.balance("arts")
    assert (arts.granted, arts.start, arts.end, arts.state) == (None, None, None, "active")


def test_a_parents_limits_stay_in_slurm(site):
    site.call(importing())
    assert site.balance("science").granted is None
    assert set(grants(site, "science").values()) == {(0, 0)}


def test_nobody_gains_power_by_an_import(site):
    site.call(importing())
    assert not site.call(ShowUser(user="ana")).admin
    assert not site.call(ShowUser(user=site.call(ShowProject(project="tides")).pi)).active


def test_it_starts_observed_and_closed_and_an_owned_partition_needs_a_grant(site):
    site.call(importing())
    (cluster,) = site.call(ExportSite()).site["clusters"]
    assert cluster["connector"] == {"kind": "slurm", "mode": "observe", "cluster": "lab"}
    assert site.refusal(asking(nodes=1)).details["rule"] == "open"
    site.call(ChangeBooking(cluster="hpc", open=True))
    assert site.lease(nodes=1, partition="own").price == 4
    assert site.refusal(asking(user="cho", nodes=1, partition="own")).code == "policy"


def test_a_second_import_changes_nothing_and_a_dry_run_nothing_at_all(site):
    assert "allocation.add tides" in changes(site, dry_run=True)
    assert site.all(ListClusters()) == []
    site.call(importing())
    assert site.call(importing()).changes == []


def test_the_export_builds_the_same_site_and_an_import_there_only_links_it(site, new_location):
    site.call(importing())
    exported = site.call(ExportSite()).site
    assert site.apply(exported, prune=True) == []
    with closing(Site(new_location())) as other:
        other.apply(exported)
        assert {line.split()[0] for line in changes(other)} == {"account.map"}
        assert other.call(ExportSite()).site == exported


def test_a_partition_has_its_own_rates_only_where_its_weights_differ(site):
    fat = 'PartitionName=fat Nodes=g1 TRESBillingWeights="Mem=1G,GRES/gpu=10,GRES/gpu:a100=5"'
    site.call(importing(conf=CONF + fat))
    assert rates(site) == {
        **{"hpc/cpu": 1, "hpc/gpu": 10, "hpc/gpu-a100": 15, "hpc/memory": None},
        **{"hpc/gpu-gpu": 10, "hpc/gpu-gpu-a100": 10, "hpc/own-cpu": 0.5},
        **{"hpc/fat-cpu": 0, "hpc/fat-memory": 1},
    }


def test_rates_that_the_site_has_set_are_kept(site):
    site.apply("clusters: [{name: hpc, resources: [{name: cores, type: cpu, rate: 3}]}]")
    site.call(importing())
    assert rates(site) == {"hpc/cores": 3, "hpc/gpu": None, "hpc/own-cpu": 3}


def test_minutes_are_a_budget_only_if_both_run_out_together(site):
    dump = DUMP.replace("billing=6000\n", "cpu=6000\n")
    site.call(importing(dump, conf=None))
    assert (site.balance("tides").granted, grants(site, "tides")["hpc/cpu"]) == (100, (16, 0))
    site.call(importing(dump))
    assert (site.balance("tides").granted, grants(site, "tides")["hpc/cpu"]) == (None, (16, 6000))


def test_minutes_that_decay_are_no_budget(site):
    imported = site.call(importing(conf=CONF.replace("HalfLife=0", "HalfLife=7-0")))
    assert site.balance("tides").granted is None
    assert imported.warnings[0].endswith("stay in Slurm: science, tides.")


def test_associations_that_name_partitions_open_only_those(site):
    site.call(importing(DUMP.replace("User - 'cho'", "User - 'cho':Partition='gpu'")))
    assert set(grants(site, "arts")) == {"hpc/cpu", "hpc/gpu", "hpc/gpu-cpu"}
    site.call(ChangeBooking(cluster="hpc", open=True))
    assert site.refusal(asking(user="cho", nodes=1, partition="main")).code == "grant"


def test_what_the_records_cannot_say_is_left_out_and_told(site):
    odd = "User - 'dee':GrpTRES=cpu=99,license/x=1\nUser - 'eve':GrpSubmitJobs=0\nUser - 'a b'\n"
    imported = site.call(importing(DUMP.replace("User - 'ben'", f"{odd}User - 'ben'")))
    assert members(site, "tides") == {"ana": {}, "ben": {"hpc/cpu": 4}, "dee": {}, "eve": {}}
    assert [warning.rpartition(": ")[2] for warning in imported.warnings] == [
        "a b.",
        "eve in tides.",
    ]


def test_an_account_of_the_same_name_on_another_cluster_gets_its_own_allocation(site):
    site.call(importing())
    site.call(importing("Account - tides\nParent - tides\nUser - cho", None, "cloud"))
    assert list(members(site, "tides-cloud")) == ["cho"]
    assert "cho" not in members(site, "tides")


def test_an_odd_account_name_gets_a_derived_one(site):
    site.call(importing("Account - 'Deep Sea'", None))
    assert [allocation.name for allocation in site.all(ListAllocations())] == ["deep-sea"]


def test_a_user_who_has_another_login_here_is_not_taken_for_their_namesake(site):
    site.apply("{clusters: [{name: hpc}], users: [{name: ana, logins: {hpc: ben}}]}")
    site.call(importing())
    assert members(site, "tides") == {"ana-hpc": {}, "ana": {"hpc/cpu": 4}}


def test_another_clusters_dump_is_refused(site):
    site.call(importing())
    refusal = site.refusal(importing(DUMP.replace("'lab'", "'other'")))
    assert "accounts of 'other', but hpc is Slurm's lab" in refusal.message


def test_a_leases_sbatch_line_names_the_qos_that_its_partition_needs(site):
    conf = CONF.replace("PartitionName=gpu", "PartitionName=gpu AllowQos=cards")
    site.call(importing(DUMP.replace("QOS='normal'", "QOS='normal,cards'"), conf))
    site.apply("clusters: [{name: hpc, connector: {kind: slurm}, booking: {open: true}}]")
    assert " --partition=gpu --qos=cards " in site.lease(user="cho", gpus=1).sbatch
    assert "--qos" not in site.lease(nodes=1).sbatch


def test_a_lease_is_in_the_default_partition_if_that_serves_and_pays_its_partitions_rates(site):
    conf = CONF.replace("AllowAccounts=science", "").replace(
        "PartitionName=main",
        'PartitionName=spare Nodes=n[1-4],g1 TRESBillingWeights="CPU=0"\nPartitionName=main',
    )
    site.call(importing(conf=conf))
    site.apply("clusters: [{name: hpc, booking: {open: true}}]")
    leases = [site.lease(user="cho", **size) for size in ({"nodes": 1}, {"on": "n4"}, {"on": "g1"})]
    assert [(x.partition, x.price) for x in leases] == [("main", 8), ("own", 4), ("gpu", 28)]
