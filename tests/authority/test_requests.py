from datetime import UTC, datetime

import pytest

from tenure.contract.allocations import ChangeAllocation, RemoveAllocation
from tenure.contract.members import AddMember, ListMembers
from tenure.contract.projects import RemoveFromProject, RemoveProject
from tenure.contract.requests import (
    ApproveRequest,
    DenyRequest,
    ListRequests,
    RequestAllocation,
    RequestChange,
    ShowRequest,
    WithdrawRequest,
)
from tests.site import SMALL_SITE, asking

NEW_YEAR = datetime(2028, 1, 1, tzinfo=UTC)


def ask(site, **fields):
    return site.call(RequestChange(allocation="tides", reason="More runs", **fields), by="ana").id


def asking_for(name, **fields):
    return RequestAllocation(
        project="ocean", name=name, service_units="300", reason="Ice", **fields
    )


def test_more_is_added_to_whatever_the_budget_has_become_and_only_once(site):
    id_ = ask(site, more="500")
    site.call(ChangeAllocation(allocation="tides", service_units="2000"))
    site.call(ApproveRequest(request=id_))
    assert site.refusal(ApproveRequest(request=id_)).code == "conflict"
    assert site.balance().granted == 2500


def test_an_unchanged_site_file_does_not_undo_an_approved_budget(site):
    site.call(ApproveRequest(request=ask(site, more="500")))
    assert site.apply(SMALL_SITE) == []
    assert site.balance().granted == 1500


def test_only_a_changed_site_file_undoes_an_approved_end(site):
    for end in ("2028-06-30", "2028-12-31"):
        site.call(ApproveRequest(request=ask(site, end=end)))
    assert site.apply(SMALL_SITE) == []
    assert site.balance().end == NEW_YEAR.replace(year=2029)
    site.apply(SMALL_SITE.replace("2027-12-31", "2027-06-30"))
    site.apply(SMALL_SITE)
    assert site.balance().end == NEW_YEAR


def test_trimming_needs_a_reason_which_the_project_can_read(site):
    id_ = ask(site, more="500", end="2028-06-30")
    for wrong in (
        {"service_units": "200"},
        {"service_units": "501", "reason": "x"},
        {"end": "2028-07-01", "reason": "x"},
    ):
        assert site.refusal(ApproveRequest(request=id_, **wrong)).code == "invalid"
    site.call(
        ApproveRequest(request=id_, service_units="200", end="2028-01-31", reason="Short year")
    )

    seen = site.call(ShowRequest(request=id_), by="ben")
    assert (seen.more, seen.approved_service_units, seen.decision_reason) == (
        500,
        200,
        "Short year",
    )
    assert (site.balance().granted, site.balance().end) == (1200, NEW_YEAR.replace(month=2))


def test_only_managers_ask_or_withdraw_and_only_administrators_decide(site):
    id_ = ask(site, more="500")
    for operation, user in (
        (RequestChange(allocation="tides", more="1", reason="x"), "ben"),
        (asking_for("ice"), "cho"),
        (ApproveRequest(request=id_), "ana"),
        (DenyRequest(request=id_, reason="x"), "ana"),
        (WithdrawRequest(request=id_), "ben"),
        (ShowRequest(request=id_), "cho"),
    ):
        assert site.refusal(operation, by=user).code == "forbidden"
    assert site.all(ListRequests(), by="cho") == []
    assert site.call(WithdrawRequest(request=id_), by="ana").state == "withdrawn"
    assert site.refusal(ApproveRequest(request=id_)).code == "conflict"


def test_the_queue_is_oldest_first_and_shows_past_use(site):
    site.lease(nodes=1)
    site.advance(hours=2)
    site.call(asking_for("ice"), by="ana")
    site.call(RequestChange(allocation="yeast", more="5", reason="x"), by="cho")
    queue = [(r.allocation, r.charged, r.granted) for r in site.all(ListRequests(state="pending"))]
    assert queue == [("ice", 8, 1000), ("yeast", 0, 100)]


def test_an_approved_allocation_is_ready_for_its_pi(site):
    first, second = (site.call(asking_for("ice", resources=["hpc/cpu"]), by="ana") for _ in "12")
    site.call(ApproveRequest(request=first.id))
    assert site.lease(allocation="ice", nodes=1).price == 8

    assert site.refusal(ApproveRequest(request=second.id)).code == "conflict"
    assert site.call(ApproveRequest(request=second.id, name="ice2")).granted == 300


def test_an_allocation_named_like_a_request_does_not_stand_in_for_it(site):
    id_ = ask(site, more="5")
    site.call(asking_for(id_), by="ana")
    assert site.call(ApproveRequest(request=id_)).more == 5


def test_asking_for_a_renewal_takes_nothing_away_and_nor_does_a_denial(site):
    site.advance(days=275)
    before = site.balance()
    id_ = ask(site, end="2028-12-31")
    assert site.balance() == before
    site.call(DenyRequest(request=id_, reason="No report"))
    assert site.balance() == before
    assert site.lease(cpus="1", end="2027-12-31").end == NEW_YEAR


def test_approval_never_shortens_a_term_that_has_grown_meanwhile(site):
    id_ = ask(site, end="2028-01-31")
    site.call(ChangeAllocation(allocation="tides", end="2028-12-31"))
    site.call(ApproveRequest(request=id_))
    assert site.balance().end == NEW_YEAR.replace(year=2029)


@pytest.mark.parametrize(
    "change",
    [{}, {"status": "inactive"}, {"service_units": "0"}, {"start": "2027-12-01"}],
    ids=["active", "inactive", "spent", "upcoming"],
)
def test_an_allocation_expires_in_any_state_with_a_request_pending_and_nothing_running(
    site, change
):
    site.call(ChangeAllocation(allocation="tides", **change))
    id_ = ask(site, end="2028-12-31")
    site.restart()
    site.advance(days=310)
    assert site.balance().state == "expired"
    assert site.refusal(asking(nodes=1)).code == "term"

    site.call(ApproveRequest(request=id_))
    assert site.balance().state != "expired"


def test_asking_for_nothing_new_is_refused(site):
    for fields in ({}, {"more": "0"}, {"end": "2027-06-01"}):
        assert (
            site.refusal(RequestChange(allocation="tides", reason="x", **fields)).code == "invalid"
        )
    assert (
        "has no end"
        in site.refusal(RequestChange(allocation="yeast", end="+9d", reason="x")).message
    )


def test_requests_go_with_their_allocation_and_project(site):
    site.call(ApproveRequest(request=ask(site, more="5")))
    site.call(asking_for("ice"))
    site.call(RemoveAllocation(allocation="tides"))
    site.call(RemoveProject(project="ocean"))
    assert site.all(ListRequests()) == []


def test_someone_removed_from_a_project_leaves_all_of_its_allocations(site):
    for name in ("ice", "salt"):
        site.call(ApproveRequest(request=site.call(asking_for(name)).id))
        site.call(AddMember(allocation=name, user="ben"))
    site.call(RemoveFromProject(project="ocean", user="ben"), by="ana")
    for name in ("tides", "ice", "salt"):
        assert [member.user for member in site.all(ListMembers(allocation=name))] == ["ana"]
        assert site.refusal(asking(user="ben", allocation=name, nodes=1)).code == "membership"


def test_a_request_cannot_be_trimmed_to_before_the_present_end(site):
    id_ = ask(site, more="500", end="2028-06-30")
    mistyped = ApproveRequest(request=id_, end="2027-06-30", reason="Half a year")
    assert "never shortens" in site.refusal(mistyped).message
    site.call(ApproveRequest(request=id_, end="2027-12-31", reason="The money only"))
    assert (site.balance().granted, site.balance().end) == (1500, NEW_YEAR)


def test_a_new_allocation_counts_in_the_leaf_on_which_its_project_agrees(site):
    site.apply("quota: {org: {name: root, children: [{name: earth}, {name: life}]}}")

    def approved(name):
        site.call(ApproveRequest(request=site.call(asking_for(name), by="ana").id))
        return site.balance(name).quota

    site.call(ChangeAllocation(allocation="tides", quota={"org": "earth"}))
    assert approved("ice") == {"org": "earth"}
    site.call(ChangeAllocation(allocation="ice", quota={"org": "life"}))
    assert approved("snow") == {}
