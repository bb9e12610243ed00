"""Importing again takes in what has changed in Slurm, and nothing else."""

import pytest

from tenure.contract.allocations import ChangeAllocation, ChangeGrant, RemoveGrant, ShowGrant
from tenure.contract.booking import ChangeBooking, ShowBooking
from tenure.contract.members import RemoveMember, ShowMember
from tenure.contract.resources import AddRate, ListRates
from tenure.contract.usage import MapAccount
from tests.authority.adoption.centre import (
    CONF,
    DUMP,
    changes,
    grants,
    hand_back,
    hand_over,
    importing,
    members,
    rates,
)


@pytest.fixture
def site(blank_site):
    blank_site.call(importing())
    return blank_site


def test_members_limits_and_budgets_follow(site):
    later = DUMP.replace("'ana'", "'dee'").replace("cpu=16", "cpu=12").replace(":GrpTRES=cpu=4", "")
    site.call(importing(later.replace("billing=6000\n", "billing=9000\n")))
    assert members(site, "tides") == {"ben": {}, "dee": {}}
    assert grants(site, "tides")["hpc/cpu"] == (12, 0)
    assert site.balance("tides").granted == 150


def test_an_administrators_changes_outlast_slurms(site):
    site.call(ChangeAllocation(allocation="tides", name="waves", service_units=500))
    site.call(ChangeGrant(allocation="waves", resource="hpc/cpu", minutes=77))
    site.call(RemoveMember(allocation="waves", user="ana"))
    site.call(ChangeBooking(cluster="hpc", open=True))
    assert changes(site, DUMP.replace("cpu=16", "cpu=12")) == ["grant.change hpc/cpu to waves"]
    assert grants(site, "waves")["hpc/cpu"] == (12, 77)


def test_an_account_that_goes_keeps_its_ledger_and_can_come_back(site):
    without = "\n".join(
        line for line in DUMP.splitlines() if "arts" not in line and "cho" not in line
    )
    assert changes(site, without) == ["allocation.change arts", "member.remove cho in arts"]
    assert site.balance("arts").status == "deleted"
    assert changes(site, without) == []
    site.call(importing(DUMP.replace("cho", "dee")))
    assert site.balance("arts").status == "active"
    assert list(members(site, "arts")) == ["dee"]


def test_one_users_listing_removes_nothing(site):
    listing = "Cluster|Account|User\nlab|tides|ben\nlab|arts|ben\n"
    assert changes(site, listing, None) == ["member.add ben in arts"]


def test_a_member_who_leaves_with_a_lease_becomes_inactive(site):
    site.call(ChangeBooking(cluster="hpc", open=True))
    site.lease(nodes=1)
    site.call(importing(DUMP.replace("'ana'", "'dee'")))
    assert site.call(ShowMember(allocation="tides", user="ana")).status == "inactive"
    site.call(importing())
    assert site.call(ShowMember(allocation="tides", user="ana")).status == "active"


def test_a_partition_that_changes_hands_changes_grants(site):
    site.call(importing(conf=CONF.replace("AllowAccounts=science", "AllowAccounts=arts")))
    assert "hpc/own-cpu" in grants(site, "arts").keys() - grants(site, "tides")
    site.call(importing(conf=CONF.replace("AllowAccounts=science", "")))
    assert site.call(ShowBooking(cluster="hpc")).restricted_partitions == []


def test_a_new_weight_holds_from_now_once_the_old_has_been_charged(site):
    site.call(ChangeBooking(cluster="hpc", open=True))
    site.lease(nodes=1, partition="own")
    site.advance(hours=2)
    site.call(importing(conf=CONF.replace("0.5", "2").replace("gpu=10", "gpu=20")))
    assert rates(site) == {"hpc/cpu": 1, "hpc/gpu": 20, "hpc/own-cpu": 2}
    assert [rate.start for rate in site.all(ListRates(resource="hpc/gpu"))] == [None]
    assert [rate.start for rate in site.all(ListRates(resource="hpc/own-cpu"))] == [
        None,
        site.clock.now,
    ]


def test_an_account_that_was_handed_over_is_no_longer_read(site):
    hand_over(site, "tides")
    later = DUMP.replace("cpu=16", "cpu=12") + "User - dee\nParent - root\nAccount - tenure"
    assert changes(site, later) == ["user.add dee", "member.add dee in arts"]


def test_an_accounts_one_qos_is_its_grants(site):
    def qos():
        return site.call(ShowGrant(allocation="arts", resource="hpc/cpu")).qos

    assert qos() is None
    site.call(importing(DUMP.replace("'fine arts'", "'fine arts':QOS='long'")))
    assert qos() == "long"
    site.call(importing(DUMP.replace("'fine arts'", "'fine arts':QOS='+long'")))
    assert qos() is None


def test_a_new_rate_does_not_move_a_budget_that_the_site_has_set(blank_site):
    dump = "Account - tides:GrpTRESMins=cpu=6000"
    blank_site.call(importing(dump, None))
    blank_site.call(ChangeAllocation(allocation="tides", service_units=500))
    blank_site.call(AddRate(resource="hpc/cpu", rate=2))
    assert changes(blank_site, dump, None) == []
    blank_site.call(importing(dump.replace("6000", "9000"), None))
    assert blank_site.balance("tides").granted == 300


def test_an_account_mapped_to_anothers_allocation_does_not_change_it(site):
    site.call(MapAccount(cluster="hpc", account="arts", allocation="tides"))
    assert changes(site, DUMP.replace("'cho'", "'ben'")) == []
    assert "allocation.change tides" not in changes(site, DUMP.replace("arts", "music"))


def test_a_login_in_other_capitals_is_the_same_member(site):
    assert changes(site, DUMP.replace("'cho'", "'Cho'") + "User - CHO") == []


def test_no_override_is_made_for_a_grant_that_was_withdrawn(site):
    site.call(RemoveGrant(allocation="tides", resource="hpc/gpu"))
    assert changes(site, DUMP.replace("GrpTRES=cpu=4", "GrpTRES=cpu=4,gres/gpu=1")) == []


def test_the_grants_of_an_account_that_was_handed_over_follow_partitions_and_weights(site):
    hand_over(site, "tides")
    site.call(RemoveGrant(allocation="tides", resource="hpc/gpu"))
    conf = CONF.replace("AllowAccounts=science", "AllowAccounts=arts")
    site.call(importing(conf=conf.replace("CPU=1,", "CPU=1,Mem=1G,GRES/gpu:a100=5,")))
    assert "hpc/gpu-a100" in rates(site)
    assert grants(site, "tides") == {
        "hpc/cpu": (16, 0),
        "hpc/gpu-memory": (0, 0),
        "hpc/memory": (0, 0),
    }


def test_the_minutes_that_tenure_left_in_slurm_are_no_new_budget_once_handed_back(site):
    hand_over(site, "tides")
    site.call(importing())
    hand_back(site, "tides")
    left = DUMP.replace("billing=6000\n", "billing=306000,gres/gpu=70\n")
    left = left.replace("GrpTRES=cpu=4", "GrpTRES=cpu=3:GrpTRESMins=cpu=90")
    assert changes(site, left) == ["override.change ben in tides"]
    assert site.balance("tides").granted == 100
    site.call(importing(DUMP.replace("billing=6000\n", "billing=9000\n")))
    assert site.balance("tides").granted == 150


def test_a_limit_of_no_minutes_is_a_budget_of_nothing(site):
    site.call(ChangeAllocation(allocation="tides", service_units=500))
    assert site.call(importing(DUMP.replace("billing=6000\n", "billing=0\n"))).warnings == []
    assert (site.balance("tides").granted, site.balance("tides").state) == (0, "spent")


def test_a_new_partition_is_priced_and_restricted_once_its_nodes_are_known(site):
    fat = 'PartitionName=fat{0} Nodes=n3 AllowAccounts=arts TRESBillingWeights="CPU=3"\n'
    later = importing(conf=CONF + "".join(map(fat.format, "abc")))
    site.call(later.model_copy(update={"graph": None}))
    assert site.call(later).restricted_partitions == ["fata", "fatb", "fatc", "own"]
    assert (rates(site)["hpc/cpu"], rates(site)["hpc/fata-cpu"]) == (1, 3)
    assert "hpc/main-cpu" not in rates(site)
    assert site.call(importing()).restricted_partitions == ["own"]
    assert changes(site) == []
