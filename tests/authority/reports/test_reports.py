from datetime import UTC, datetime, timedelta
from itertools import pairwise

from sqlalchemy import Engine, event

from tenure.contract.allocations import AddAllocation
from tenure.contract.money import Deposit, ListLedger, RefundJobs, Transfer
from tenure.contract.reports import (
    ListBalances,
    ListStatements,
    ShowBalance,
    ShowStatement,
    SummarizeUsage,
)
from tenure.contract.usage import ListAccounts, ListJobs, ListUsages, MapAccount, PostUsage
from tests.jobs import report, run
from tests.site import at

NEW_YEARS_EVE = datetime(2026, 12, 31, 23, tzinfo=UTC)


def statement(site, **period):
    return site.call(ShowStatement(allocation="tides", **period))


def summary(site, by, **fields):
    return [(row.name, row.charged) for row in site.call(SummarizeUsage(by=by, **fields)).rows]


def test_months_reconcile_and_add_up_exactly_with_jobs_and_leases_across_their_edges(site):
    site.apply("timezone: America/New_York")
    site.lease(cpus="0.007", duration="50d")
    report(site, run(cpus=3, start=NEW_YEARS_EVE, elapsed=5_500_001))
    site.advance(days=40, seconds=7)
    site.call(Deposit(allocation="tides", amount="9000"))

    names = ["2026-12", "2027-01", "2027-02", "2027-03", "2027-04"]
    months = [statement(site, month=name) for name in names]
    assert all(m.opening + m.deposits - m.charges == m.closing and m.charges for m in months)
    assert all(earlier.closing == later.opening for earlier, later in pairwise(months))
    assert sum(month.charges for month in months) == site.balance().charged
    assert months[-1].closing == site.balance().granted - site.balance().charged
    assert round(months[0].charges, 4) == 3 * 6
    assert summary(site, "month") == [(n, m.charges) for n, m in zip(names, months, strict=True)]


def test_a_statement_shows_what_a_lease_has_accrued_and_not_what_it_holds(site):
    site.lease(nodes=1, duration="10h")
    site.advance(hours=2)
    line = statement(site).lines[-1]
    assert (line.user, line.resource, line.hours, line.amount) == ("ana", "hpc/cpu", 16, 16)
    assert statement(site, start="2027-03-01 10:30").charges == 4


def test_a_job_that_ends_on_the_edge_belongs_to_the_month_before(site):
    report(site, run(start=NEW_YEARS_EVE))
    assert statement(site, month="2026-12").charges == 1
    assert statement(site, month="2027-01").lines == []


def test_a_refund_leaves_a_past_statement_as_it_was(site):
    report(site, run(start=NEW_YEARS_EVE))
    sent = statement(site, month="2026-12")
    site.call(RefundJobs(cluster="hpc", jobs=["1"], reason="Outage"))
    assert statement(site, month="2026-12") == sent
    assert statement(site).charges == -1


def test_entries_of_one_kind_may_add_up_past_64_bits(site):
    site.call(AddAllocation(project="ocean", name="spare", service_units="0"))
    for _ in range(11):
        site.call(Deposit(allocation="tides", amount="9e11"))
        site.call(Transfer(source="tides", target="spare", amount="9e11"))
        site.call(Deposit(allocation="spare", amount="-9e11"))
    assert [line.amount for line in statement(site).lines] == [99 * 10**11 + 1000, -99 * 10**11]


def test_usage_is_added_up_within_ones_own_projects(site):
    report(site, run("1"), run("2", user="ben", more={"gpu": 1}), run("3", account="yeast", cpus=5))
    assert summary(site, "member") == [("ben", 11), ("ana", 6)]
    assert summary(site, "resource", allocation="tides") == [("hpc/gpu", 10), ("hpc/cpu", 2)]
    assert summary(site, "allocation", project="cells") == [("yeast", 5)]
    assert site.call(SummarizeUsage(), by="cho").charged == 5
    assert site.refusal(SummarizeUsage(allocation="tides"), by="cho").code == "forbidden"
    assert [own.allocation for own in site.all(ListStatements(), by="cho")] == ["yeast"]


def test_a_period_that_makes_no_sense_is_refused(site):
    for period in ({"month": "2027-13"}, {"month": "last", "end": "now"}, {"start": "+1d"}):
        assert site.refusal(ShowStatement(allocation="tides", **period)).code == "invalid"


def test_a_budget_runs_out_at_the_pace_of_recent_jobs_and_running_leases(site):
    assert site.call(ShowBalance(allocation="tides")).runs_out is None
    report(site, run("1", hours=280, start=at(0) - timedelta(days=90)), run("2", hours=9))
    site.lease(cpus="1", duration="20d")
    site.clock.now = at(0, day=11)

    balance = site.call(ShowBalance(allocation="tides"))
    assert (balance.charged, balance.per_day) == (280 + 240, 24)
    assert balance.runs_out == at(0, day=31)


def test_lists_run_as_many_queries_for_many_rows_as_for_few(site):
    def grow(numbers):
        for n in numbers:
            name = f"a{n}"
            site.call(AddAllocation(project="ocean", name=name, service_units="5"))
            site.call(MapAccount(cluster="hpc", account=name, allocation=name))
            site.call(PostUsage(allocation=name, user=name, amount="1", resource="hpc/cpu"))
            report(site, run(f"{n}1", account=name), run(f"{n}2"))

    def queries():
        def count(*_):
            counts[-1] += 1

        counts = []
        event.listen(Engine, "before_cursor_execute", count)
        for kind in (ListBalances, ListStatements, ListJobs, ListAccounts, ListUsages):
            counts.append(0)
            site.call(kind())
        counts.append(0)
        site.call(ListLedger(allocation="tides"))
        event.remove(Engine, "before_cursor_execute", count)
        return counts

    grow(range(2))
    site.authority.ping()  # The first read also checks the schema's version.
    few = queries()
    grow(range(2, 12))
    assert queries() == few
    assert all(few)
