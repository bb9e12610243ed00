from decimal import Decimal

from tenure.contract.money import ListLedger
from tenure.contract.usage import ListUsages, PostUsage, RemoveUsage, ShowUsage, TotalUsage
from tenure.contract.users import ShowUser


def post(site, **fields):
    return site.call(PostUsage(**{"allocation": "tides", "job": "7", "amount": "5", **fields}))


def total(site, user=None):
    return site.call(TotalUsage(allocation="tides", user=user)).charged


def test_a_job_that_is_posted_again_is_charged_once(site):
    first = post(site)
    site.advance(minutes=1)
    assert post(site) == first
    assert post(site, amount="7.5").id == first.id
    assert total(site) == Decimal("7.5")
    assert len(site.all(ListUsages(allocation="tides"))) == 1


def test_usage_without_a_job_id_or_in_another_allocation_is_new_each_time(site):
    post(site, job=None)
    post(site, job="")
    post(site)
    post(site, allocation="yeast")
    assert (total(site), site.balance("yeast").charged) == (15, 5)


def test_a_second_resource_of_a_job_does_not_silently_replace_the_first(site):
    post(site, resource="hpc/cpu")
    again = PostUsage(allocation="tides", job="7", amount="50", resource="hpc/gpu")
    assert site.refusal(again).code == "conflict"
    assert total(site) == 5


def test_posted_usage_needs_no_member_no_valid_date_and_no_budget(site):
    post(site, user="a stranger", at="2040-01-01", amount="5000")
    assert (total(site, "a stranger"), site.balance().state) == (5000, "spent")


def test_totals_count_leases_and_find_a_user_by_name_or_id(site):
    ana = site.call(ShowUser(user="ana")).id
    post(site, user=ana)
    post(site, user="ben", job="8")
    site.lease(nodes=1)
    site.advance(minutes=30)
    assert (total(site), total(site, "ana"), total(site, ana), total(site, "ben")) == (14, 9, 9, 5)
    assert [usage.user for usage in site.all(ListUsages(user="ana"))] == [ana]


def test_removing_usage_hides_it_and_the_ledger_only_grows(site):
    post(site, id="u1", user="ana")
    site.call(RemoveUsage(usage="u1"))
    assert site.refusal(ShowUsage(usage="u1")).code == "not_found"
    assert (total(site), total(site, "ana")) == (0, 0)
    assert [e.amount for e in site.all(ListLedger(allocation="tides", kind="charge"))] == [-5, 5]


def test_another_project_sees_none_of_it(site):
    post(site, id="u1")
    assert site.call(ShowUsage(usage="u1"), by="ben").amount == 5
    assert site.refusal(ShowUsage(usage="u1"), by="cho").code == "forbidden"
    assert site.all(ListUsages(), by="cho") == []


def test_a_total_past_the_limit_is_refused_and_changes_nothing(site):
    post(site, amount="1e12")
    refusal = site.refusal(PostUsage(allocation="tides", amount="1"))
    assert "over the limit" in refusal.message
    assert len(site.all(ListUsages())) == 1
