"""A PI's monthly jobs, done in Chromium."""

import csv
import re

import pytest
from playwright.sync_api import expect

from tenure.contract.booking import ChangeBooking
from tenure.contract.leases import ListLeases
from tenure.contract.members import ChangeMember, ListMembers
from tenure.contract.projects import ShowProject
from tenure.contract.requests import DenyRequest, ListRequests, RequestChange
from tenure.contract.users import WhoAmI
from tests.authority.quota.halves import HALVES
from tests.jobs import report, run
from tests.site import at
from tests.web.driving import alert, fill, follow, press, row, status

pytestmark = [pytest.mark.services, pytest.mark.parametrize("database_kind", ["sqlite"])]


def test_check_the_budget(site, window_for):
    site.advance(days=9, hours=15)
    report(site, run("1", cpus=8, hours=10, user="ben"), run("2", cpus=2, hours=10))
    site.lease(nodes=1, start="+1d", duration="5h")
    page = window_for("ana")
    expect(page.get_by_role("definition")).to_contain_text(["860 SU", "31 Dec 2027", "9 Jun"])
    expect(page.get_by_text("100 charged, and 40 held")).to_be_visible()
    expect(page.get_by_role("img", name="reaches zero on 9 Jun 2027")).to_be_visible()
    expect(page.get_by_text("Runs out 9 Jun")).to_be_visible()
    expect(page.get_by_text("You can run.")).to_be_visible()

    follow(page, "Who spent it")
    expect(row(page, "ben")).to_contain_text("80")
    follow(page, "ben")
    expect(page.get_by_role("rowheader")).to_have_text(["1"])
    expect(row(page, "1")).to_contain_text(re.compile(r"8 CPUs.*10 h\s+80", re.S))
    follow(page, "Ledger")
    expect(page.locator("td.n")).to_contain_text(["\N{MINUS SIGN}80.00", "+1,000.00"])

    follow(page, "Statement")
    with page.expect_download() as download:
        follow(page, "Download as CSV")
    lines = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
    assert download.value.suggested_filename == "statement-tides-2027-03.csv"
    assert (lines[-1]["item"], lines[-1]["balance"]) == ("closing", "900")


def test_a_member_is_told_at_once_why_they_cannot_run(site, window_for):
    site.call(ChangeMember(allocation="tides", user="ben", cap=1))
    report(site, run(user="ben"))
    page = window_for("ben")
    expect(page.get_by_text("You have reached your cap of 1 SU")).to_be_in_viewport()
    expect(page.get_by_role("link", name="Ask for more")).to_have_count(0)


def test_manage_people(site, window_for):
    site.apply("users: [{name: dev, email: dev@example.org}]")
    site.apply("projects: [{name: ocean, pi: ana, allocations: [{name: waves, members: [ben]}]}]")
    page = window_for("ana")
    follow(page, "tides")
    follow(page, "People", within="This allocation")
    fill(page, {"Paste a list": "cho\ndev@example.org\nnobody", "Cap for each": "50"})
    press(page, "Preview")
    expect(alert(page)).to_contain_text("No user matches 'nobody' (row 3)")
    fill(page, {"Paste a list": "Name\tEmail\tLogin\nC\t\tcho\nD\tdev@example.org\t"})
    fill(page, {"Last day": "2027-06-30"})
    press(page, "Preview")
    press(page, "Add them")
    expect(row(page, "dev")).to_contain_text(re.compile(r"50\s+30 Jun 2027"))

    follow(page, "dev")
    press(page, "Make them a manager")
    assert site.call(ShowProject(project="ocean")).managers == ["dev"]
    fill(page, {"At once": "4"})
    press(page, "Set the limit")
    fill(page, {"Cap, SU": ""})
    press(page, "Save")
    dev = site.all(ListMembers(allocation="tides"))[-1]
    assert (dev.cap, f"{dev.end:%F %R}", dev.overrides[0].amount) == (None, "2027-07-01 00:00", 4)

    follow(page, "ben")
    press(page, "Remove everywhere")
    expect(page.get_by_text("They stop being a member.")).to_have_count(2)
    press(page, "Remove ben")
    expect(page.get_by_role("rowheader")).to_have_text(["ana", "cho", "dev"])

    page.goto("/portal/allocations/tides/people/cho")
    press(page, "Remove from tides")
    assert len(site.all(ListMembers(allocation="tides"))) == 3
    press(page, "Remove cho")
    assert [member.user for member in site.all(ListMembers(allocation="tides"))] == ["ana", "dev"]


def test_renew_or_top_up(site, window_for):
    earlier = site.call(RequestChange(allocation="tides", more=900, reason="Storm runs"), by="ana")
    site.call(DenyRequest(request=earlier.id, reason="Name a paper"))
    page = window_for("ana")
    follow(page, "Ask for more or longer")
    expect(row(page, "900 SU more")).to_contain_text("Name a paper")
    follow(page, "Reuse the last one")
    expect(page.get_by_label("Why")).to_have_value("Storm runs")
    fill(page, {"Why": "Storm runs\ndoi:10.0/1", "New last day": "2028-06-30"})
    press(page, "Send the request")
    expect(page.get_by_role("heading", name="900 SU more, until 30 Jun 2028")).to_be_visible()
    page.goto("/portal/allocations/tides/requests")
    expect(page.get_by_text("awaits a decision")).to_contain_text("900 SU more")
    follow(page, "Home")
    expect(page.get_by_text("You can run.")).to_be_visible()
    follow(page, "Follow the request")
    press(page, "Withdraw the request")

    follow(page, "Requests")
    follow(page, "Ask for a new allocation")
    fill(page, {"Short name": "waves", "Budget": "300", "Why": "A new study"})
    page.get_by_label("hpc/gpu").check()
    press(page, "Send the request")
    (pending,) = site.all(ListRequests(state="pending"))
    assert (pending.allocation, pending.resources) == ("waves", ["hpc/gpu"])


def test_book_nodes_for_a_deadline(site, window_for):
    site.lease(user="cho", nodes=3, duration="2h")
    page = window_for("ana")
    follow(page, "Calendar")
    page.get_by_text("As a table").click()
    expect(row(page, "Another project")).to_contain_text("n[1-3]")
    page.get_by_role("main").get_by_role("link", name="Book nodes").click()
    expect(row(page, "g1")).to_contain_text("8 CPUs, 2 GPUs, 64 GiB")
    expect(page.get_by_text("10 SU per GPU-hour")).to_be_visible()
    fill(page, {"Nodes": "4", "For how long": "3h", "Start": "2027-03-01T09:00"})
    press(page, "Find a slot")
    expect(alert(page)).to_contain_text("no room")
    # The queue would begin it at another time than was asked for.
    expect(page.get_by_role("button", name="Wait in the queue")).to_have_count(0)
    follow(page, "Start Mon 1 Mar, 11:00")
    expect(page.get_by_role("definition").nth(1)).to_contain_text("96 SU")
    assert site.balance().held == 0
    press(page, "Book it")
    assert site.balance().held == 96

    site.lease(user="cho", on="n1", start="16:00")
    fill(page, {"By how long": "1d"})
    press(page, "See the price")
    press(page, "Extend it to Mon 1 Mar, 16:00")
    expect(page.get_by_text("That costs 64.00 SU more")).to_be_visible()
    press(page, "Extend it")
    page.get_by_label("n3").check()
    page.get_by_label("n4").check()
    press(page, "Release those")
    press(page, "Release", exact=True)
    (lease,) = site.all(ListLeases(user="ana"))
    assert (lease.nodes, lease.start, lease.end) == (["n1", "n2"], at(11), at(16))

    site.advance(hours=3)
    press(page, "Release all")
    expect(page.get_by_text("64.00 SU go back to tides")).to_be_visible()
    press(page, "Release", exact=True)
    assert site.balance().available == 1000 - 16
    expect(page.locator("td.long:not(.optional)")).to_have_text(
        ["Released", "Started", "Partly released", "Extended", "Booked"]
    )


def test_what_cannot_be_booked_now_is_queued_or_sent_for_approval(site, window_for):
    site.call(ChangeBooking(cluster="hpc", approval_above={"nodes": "3"}))
    site.lease(nodes=1, gpus=2, duration="2h")
    page = window_for("ben")
    page.goto("/portal/book")
    fill(page, {"GPUs on each": "1", "For how long": "1h"})
    press(page, "Find a slot")
    press(page, "Wait in the queue")
    expect(page.get_by_text("Estimated start: Mon 1 Mar, 11:00")).to_be_visible()

    page.goto("/portal/book?nodes=4&duration=1h")
    expect(page.get_by_role("definition").last).to_have_text("3 nodes")
    fill(page, {"Why you need it": "A scaling run"})
    press(page, "Ask for approval")
    expect(status(page)).to_contain_text("Nothing is held until it is approved")
    assert [request.kind for request in site.all(ListRequests())] == ["lease"]


def test_each_refusal_has_a_button_that_leads_to_a_quote(site, window_for):
    site.apply(HALVES)
    page = window_for("ana")
    for asked, button, quoted in (
        ("nodes=1&gpus=4&duration=1h", "Take 2 GPUs a node", "2 GPUs"),
        ("nodes=1&duration=30d", "Shorten it to 5 d 5 h", "1,000 SU"),
        ("nodes=3&duration=1h", "Borrow quota", "It may be evicted"),
    ):
        page.goto(f"/portal/book?allocation=tides&{asked}")
        follow(page, button)
        expect(page.locator(".chosen")).to_contain_text(quoted)
    press(page, "Book it")
    assert [lease.preemptable for lease in site.all(ListLeases())] == [True]


def test_the_calendar_zooms_and_moves_in_the_zone_of_the_site(site, window_for):
    site.apply({"timezone": "Asia/Tokyo"})
    site.lease(nodes=2, start="2027-04-10 06:00", duration="12h")
    site.lease(user="ben", gpus=1, start="2027-04-10 06:00", duration="12h")
    page = window_for("ana")
    follow(page, "Calendar")
    fill(page, {"From": "2027-04-09"})
    press(page, "Show")
    follow(page, "Day", within="Zoom")
    expect(page.locator(".stretch")).to_have_count(0)
    follow(page, "Later")
    own = page.locator(".stretch.own")
    assert (own.get_attribute("x"), own.get_attribute("width")) == ("25.0%", "50.0%")
    expect(page.locator(".stretch.part text")).to_have_text(["ben"])
    own.locator("rect").click()
    expect(page.get_by_role("definition").first).to_contain_text("Sat 10 Apr, 06:00")


def test_a_token_is_copied_once_and_revoked(site, window_for):
    page = window_for("ben", permissions=["clipboard-read", "clipboard-write"])
    follow(page, "Tokens")
    fill(page, {"What it is for": "laptop"})
    press(page, "Make a token")
    press(page, "Copy")
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    secret = page.evaluate("navigator.clipboard.readText()")
    assert site.authority.call(WhoAmI(), secret).user == "ben"
    press(page, "Revoke laptop")
    expect(row(page, "laptop")).to_contain_text("Revoked")
    assert secret not in page.content()
