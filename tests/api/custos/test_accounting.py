from tenure.contract.allocations import ChangeAllocation
from tenure.contract.money import Deposit, Transfer
from tenure.contract.requests import DenyRequest, ListRequests, RequestChange
from tenure.store.tables import ledger
from tests.api.custos.client import CHANGES, DIFFS, EVENTS, TIDES, USAGES
from tests.site import asking


def ledger_amounts(site):
    id_ = site.balance().id
    return site.authority.read(
        lambda tx: [e.amount // 10**6 for e in tx.rows(ledger, allocation_id=id_)]
    )


def test_approval_with_only_a_verdict_raises_the_budget_to_the_total_asked_for(site, custos):
    large = asking(allocation="tides", nodes=4, duration="40h")
    path = custos.ask(1500, reason="More runs")
    assert site.refusal(large).code == "budget"

    approved = custos.put(path, change_status="APPROVED")

    assert (approved["requested_su_amount"], approved["reason"]) == (1500, "More runs")
    assert site.call(large).held == 1280
    assert custos.get(f"{TIDES}/diffs/latest")["new_su_amount"] == 1500
    assert custos.get(TIDES)["initial_su_amount"] == 1000


def test_a_decision_is_final_and_repeating_it_is_harmless(site, custos):
    path = custos.ask(1500)
    approved = custos.put(path, change_status="APPROVED")
    site.call(ChangeAllocation(allocation="tides", service_units="2000"))

    assert custos.put(path, **approved) == approved
    for change in ({"change_status": "PENDING"}, {"change_status": "REJECTED"}):
        assert "was approved by admin" in custos.put(path, 409, **change)["error"]
    custos.put(path, 409, requested_su_amount=9000)
    custos.put(path, 400, change_status="MAYBE")
    assert site.balance().granted == 2000


def test_a_pi_cannot_approve_nor_ask_in_another_name_nor_start_approved(site, custos):
    admin = custos.get("/users/admin")["id"]
    path = custos.ask(1500)
    custos.put(
        path, 403, by="ana", change_status="APPROVED", approver_id=admin, requested_su_amount=7
    )
    custos.ask(1500, 403, requester_id="ben")
    custos.ask(1500, 403, requester_id="ben", by="ben")
    custos.ask(1500, 400, change_status="APPROVED", by="admin")
    id_ = custos.get(path)["id"]
    custos.post(
        EVENTS, 403, by="ana", compute_allocation_change_request_id=id_, event_type="APPROVED"
    )
    assert (site.balance().granted, custos.get(path)["requested_su_amount"]) == (1000, 1500)

    assert custos.put(path, change_status="APPROVED", approver_id="ben")["approver_id"] == admin


def test_a_lower_figure_with_the_approval_trims_it(site, custos):
    path = custos.ask(1500, reason="More runs")
    custos.put(path, change_status="APPROVED", requested_su_amount=1200, reason="Short year")
    (request,) = site.all(ListRequests())
    assert (request.service_units, request.approved_service_units) == (1500, 1200)
    assert (request.reason, request.decision_reason) == ("More runs", "Short year")
    assert site.balance().granted == 1200


def test_a_request_for_more_reads_as_a_total_and_can_be_decided_on_either_side(site, custos):
    first, second = (
        site.call(RequestChange(allocation="tides", more="500", reason="Runs"), by="ana")
        for _ in range(2)
    )
    shown = custos.get(f"{CHANGES}/{first.id}")
    assert shown["requested_su_amount"] == 1500
    custos.put(f"{CHANGES}/{first.id}", **shown | {"change_status": "APPROVED"})
    assert custos.get(f"{CHANGES}/{second.id}")["requested_su_amount"] == 2000

    site.call(DenyRequest(request=second.id, reason="Asked twice"))
    event = custos.get(f"{CHANGES}/{second.id}/events/latest")
    assert (event["event_type"], event["description"]) == ("REJECTED", "Asked twice")
    assert site.balance().granted == 1500


def test_a_deleted_request_is_withdrawn_and_its_events_outlive_it(site, custos):
    path = custos.ask(1500)
    custos.delete(path, 403, by="ben")
    custos.delete(path, by="ana")
    custos.put(path, 404, change_status="APPROVED")
    assert [e["event_type"] for e in custos.get(f"{path}/events")] == ["CREATED", "DELETED"]
    assert [request.state for request in site.all(ListRequests())] == ["withdrawn"]


def test_a_posted_diff_moves_no_money_and_a_deleted_approval_is_reversed_once(site, custos):
    note = custos.post(
        DIFFS,
        compute_allocation_id="tides",
        diff_type="CHANGE_REQUEST_APPROVED",
        status="ACTIVE",
        new_su_amount=5,
    )
    custos.delete(f"{DIFFS}/{note['id']}")
    custos.put(custos.ask(1500), change_status="APPROVED")
    (approval,) = custos.get(f"{TIDES}/diffs")
    custos.delete(f"{DIFFS}/{approval['id']}")
    custos.delete(f"{DIFFS}/{approval['id']}", 404)
    assert ledger_amounts(site) == [1000, 500, -500]


def test_changes_of_budget_and_status_through_v1_appear_as_diffs(site, custos):
    site.call(ChangeAllocation(allocation="tides", service_units="700", reason="Cut"))
    site.call(ChangeAllocation(allocation="tides", status="inactive"))
    site.call(Deposit(allocation="tides", amount="50"))
    site.call(Transfer(source="tides", target="yeast", amount="150"))
    diffs = [
        (d["diff_type"], d["new_su_amount"], d["status"]) for d in custos.get(f"{TIDES}/diffs")
    ]
    assert diffs == [
        ("ALLOCATION_BUDGET_CHANGE", 700, "ACTIVE"),
        ("ALLOCATION_STATUS_CHANGE", 700, "INACTIVE"),
        ("ALLOCATION_BUDGET_CHANGE", 750, "INACTIVE"),
        ("ALLOCATION_BUDGET_CHANGE", 600, "INACTIVE"),
    ]


def test_a_job_posted_twice_is_charged_once_and_deleting_it_posts_a_reversal(site, custos):
    job = {"compute_allocation_id": "tides", "job_id": "7", "user_id": "stranger"}
    first = custos.post(USAGES, used_su_amount=1000, **job)
    assert custos.post(USAGES, used_su_amount=1000, **job) == first
    assert custos.get("/users/stranger/compute-allocation-usages") == [first]
    assert site.refusal(asking(nodes=1)).code == "budget"

    custos.delete(f"{USAGES}/{first['id']}")
    assert custos.get(f"{TIDES}/usages") == []
    assert ledger_amounts(site) == [1000, 1000, -1000]


def test_usage_may_be_fractional_and_the_total_is_whole_and_counts_leases(site, custos):
    usage = custos.post(
        USAGES, compute_allocation_id="tides", used_su_amount=2.25, used_raw_amount=9
    )
    assert (usage["used_su_amount"], repr(usage["used_raw_amount"])) == (2.25, "9")
    site.lease(nodes=1)
    site.advance(hours=2)
    assert repr(custos.get(f"{TIDES}/usages/total")["total_su_amount"]) == "10"


def test_a_pi_can_lower_a_pending_request_but_not_raise_it(custos):
    path = custos.ask(1500)
    custos.put(path, 403, by="ana", requested_su_amount=9000)
    assert custos.put(path, by="ana", requested_su_amount=1200)["requested_su_amount"] == 1200
