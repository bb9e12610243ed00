"""What all connectors share: claims, the schedule, and the stop on mass removal."""

import pytest

from tenure.authority.connectors import passes
from tenure.connectors.claims import LASTS_SECONDS, Claim
from tenure.connectors.removals import objection_to_removing
from tenure.connectors.runner import INTERVAL_SECONDS, Schedule
from tenure.contract.clusters import ShowCluster
from tenure.contract.connectors import ApplySlurm, PlanSlurm, ShowStatus
from tenure.contract.site import ExportSite
from tenure.contract.users import AddUser
from tenure.core.refusal import Refusal

CONNECTED = "clusters: [{name: hpc, connector: {kind: slurm, cluster: lab}}]"


@pytest.fixture
def hpc(site):
    return site.call(ShowCluster(cluster="hpc")).id


def test_a_claim_keeps_others_out_until_it_is_given_up(site, hpc):
    with Claim.take(site.authority, hpc):
        assert Claim.take(site.authority, hpc) is None
    assert Claim.take(site.authority, hpc)


def test_a_process_whose_claim_was_taken_over_can_no_longer_write(site, hpc):
    stale = Claim.take(site.authority, hpc)
    site.advance(seconds=LASTS_SECONDS)
    assert Claim.take(site.authority, hpc)
    with stale, pytest.raises(Refusal, match="taken over"):
        stale.write(lambda tx: passes.store_cursor(tx, hpc, "stale"))
    assert site.authority.read(lambda tx: passes.cursor_of(tx, hpc)) is None
    assert Claim.take(site.authority, hpc) is None


def test_a_change_to_the_records_is_news_once(site, hpc):
    def news_after(seq):
        return site.authority.read(lambda tx: passes.news_after(tx, hpc, seq))

    before, _ = news_after(None)
    site.call(AddUser(name="dee"))
    after, has_news = news_after(before)
    assert has_news
    assert news_after(after) == (after, False)


def test_retries_back_off_and_a_good_pass_resets_them():
    schedule, waits = Schedule(), []
    for _ in range(8):
        schedule.after_pass(0, ok=False, reached=False)
        waits.append(schedule.due)
    assert waits == [2, 4, 8, 16, 32, 64, 120, 120]
    schedule.after_pass(0, ok=True)
    assert (schedule.due, schedule.failures) == (INTERVAL_SECONDS, 0)


def test_a_bad_item_does_not_delay_news():
    schedule = Schedule(failures=9)
    schedule.after_pass(100, ok=False)
    schedule.wake()
    assert schedule.due == 100


def test_a_class_or_one_person_may_go_but_not_half_of_everyone():
    a_class = {("course", f"student{n}") for n in range(50)}
    one_person = {(f"allocation{n}", "ana") for n in range(50)}
    assert objection_to_removing(a_class, 60, 30) is None
    assert objection_to_removing(one_person, 60, 30) is None
    assert objection_to_removing(a_class | one_person, 400, 30) is None
    assert "100 of 200" in objection_to_removing(a_class | one_person, 200, 30)


def test_the_site_file_gives_keeps_and_prunes_a_connector(site):
    assert [change.action for change in site.apply(CONNECTED)] == ["cluster.change"]
    assert site.apply(CONNECTED) == site.apply("clusters: [{name: hpc}]") == []
    exported = site.call(ExportSite()).site
    assert exported["clusters"][0].pop("connector") == {"kind": "slurm", "cluster": "lab"}
    site.apply(exported, prune=True)
    assert "has no connector" in site.refusal(PlanSlurm(cluster="hpc")).message


def test_status_says_when_no_pass_has_run_and_is_for_administrators(site):
    site.apply(CONNECTED)
    (status,) = site.call(ShowStatus()).connectors
    assert status.errors == ["There has been no pass yet. Is `tenure serve` running?"]
    assert site.refusal(ShowStatus(), by="ana").code == "forbidden"
    assert site.refusal(ApplySlurm(cluster="hpc"), by="ana").code == "forbidden"
