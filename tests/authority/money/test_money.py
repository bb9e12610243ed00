import re

from tenure.contract.allocations import AddAllocation, RemoveAllocation
from tenure.contract.money import CorrectCharges, Deposit, ListLedger, RefundJobs, Transfer
from tenure.contract.reports import ShowStatement
from tenure.contract.usage import ListJobs
from tenure.core.times import HOUR
from tests.jobs import poll, report, run
from tests.site import at


def refund(**choice):
    return RefundJobs(cluster="hpc", reason="Power cut", **choice)


def test_a_deposit_revives_a_spent_allocation(site):
    report(site, run(account="yeast", hours=100))
    assert site.balance("yeast").state == "spent"
    after = site.call(Deposit(allocation="yeast", amount="50", reason="Top-up"))
    assert (after.state, after.available) == ("active", 50)
    assert site.all(ListLedger(allocation="yeast"))[0].reason == "Top-up"


def test_what_is_charged_or_held_cannot_be_transferred_or_withdrawn(site):
    report(site, run(hours=100))
    site.lease(nodes=1, duration="10h")
    refusal = site.refusal(Transfer(source="tides", target="yeast", amount="820.000001"))
    assert "100 SU is charged and 80 SU held, which leaves 820 SU" in refusal.message
    assert site.refusal(Deposit(allocation="tides", amount="-821")).code == "budget"

    after = site.call(Transfer(source="tides", target="yeast", amount="820"))
    assert (after.source.available, after.target.granted) == (0, 920)


def test_a_transfer_needs_two_budgets_and_an_amount_above_zero(site):
    site.call(AddAllocation(project="ocean", name="free"))
    assert site.refusal(Transfer(source="free", target="tides", amount="1")).code == "conflict"
    assert site.refusal(Transfer(source="tides", target="tides", amount="1")).code == "invalid"
    assert site.refusal(Transfer(source="tides", target="yeast", amount="-1")).code == "invalid"


def test_a_transfer_that_would_overflow_its_target_takes_nothing(site):
    site.call(AddAllocation(project="ocean", name="vast", service_units="1e12"))
    assert "limit" in site.refusal(Transfer(source="tides", target="vast", amount="1")).message
    assert site.balance().granted == 1000


def test_a_pi_cannot_raise_their_budget_in_any_way(site):
    report(site, run())
    site.call(AddAllocation(project="ocean", name="waves", service_units="5"))
    for attempt in (
        Deposit(allocation="tides", amount="1"),
        Transfer(source="waves", target="tides", amount="1"),
        CorrectCharges(allocation="tides", amount="-1", reason="Please"),
        refund(jobs=["1"]),
    ):
        assert site.refusal(attempt, by="ana").code == "forbidden"


def test_a_correction_takes_back_no_more_than_was_charged(site):
    report(site, run(hours=5))
    too_much = CorrectCharges(allocation="tides", amount="-6", reason="Wrong rate")
    assert "make a deposit" in site.refusal(too_much).message
    site.call(CorrectCharges(allocation="tides", amount="-2", reason="Wrong rate", user="ana"))
    line = site.call(ShowStatement(allocation="tides")).lines[-1]
    assert (line.kind, line.user, line.amount, line.reason) == (
        "correction",
        "ana",
        -2,
        "Wrong rate",
    )


def test_an_allocation_that_was_sent_a_transfer_cannot_be_removed(site):
    site.call(Transfer(source="tides", target="yeast", amount="50"))
    assert "its transfers" in site.refusal(RemoveAllocation(allocation="yeast")).message


def test_a_correction_and_a_refund_cannot_both_return_a_charge(site):
    report(site, run("1", hours=5))
    site.call(CorrectCharges(allocation="tides", amount="-5", reason="Outage"))
    assert site.refusal(refund(jobs=["1"])).code == "conflict"


def test_a_correction_cannot_be_dated_in_the_future(site):
    late = CorrectCharges(allocation="tides", amount="1", reason="Slip", at="2207-03-01")
    assert re.fullmatch("at: .* is still to come.", site.refusal(late).message)


def test_a_refund_is_previewed_happens_once_and_survives_another_import(site):
    runs = [run("1", hours=2), run("3", label="2_1", hours=3), run("4", hours=7)]
    report(site, *runs)
    assert site.call(refund(jobs=["1", "2_1"], dry_run=True)).amount == 5
    assert site.balance().charged == 12

    assert site.call(refund(jobs=["1", "2_1"])).amount == 5
    again = site.call(refund(jobs=["1", "3"]))
    assert (again.amount, again.already_refunded) == (0, 2)
    report(site, *runs, run("1", hours=2, more={"gpu": 1}))
    assert site.balance().charged == 7


def test_a_refunded_job_that_runs_on_stays_free_and_holds_nothing(site):
    poll(site, run(state="RUNNING", time_limit=9 * HOUR))
    site.call(refund(jobs=["1"]))
    poll(site, run(state="RUNNING", hours=3, time_limit=9 * HOUR))
    assert (site.balance().charged, site.balance().held) == (0, 0)


def test_an_outage_is_refunded_by_window_state_and_nodes(site):
    report(
        site,
        run("1", hours=2, state="NODE_FAIL", nodes="n[1-2]"),
        run("2", hours=2, state="NODE_FAIL", nodes="n3"),
        run("3", hours=2, nodes="n1"),
        run("4", state="NODE_FAIL", nodes="n1", start=at(5)),
    )
    window = {"start": "2027-03-01 02:00", "end": "2027-03-01 03:00"}
    site.call(refund(**window, state="node_fail", nodes="n2,n1"))
    assert [job.id for job in site.all(ListJobs()) if job.refunded] == ["1"]


def test_a_refund_of_everything_or_of_a_mistyped_id_gives_nothing_back(site):
    report(site, run())
    assert site.refusal(refund()).code == "invalid"
    assert "'11'" in site.refusal(refund(jobs=["1", "11"])).message
    assert site.balance().charged == 1
