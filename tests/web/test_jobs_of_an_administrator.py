"""An administrator's monthly jobs, done in Chromium. Those that need Slurm are in test_slurm.py."""

import csv

import pytest
from playwright.sync_api import expect

from tenure.contract.allocations import ListAllocations
from tenure.contract.clusters import ShowCluster
from tenure.contract.provisioning import ListQuarantine
from tenure.contract.requests import ListRequests, RequestChange
from tenure.contract.users import ShowUser
from tests.connectors.handlers.rig import Rig
from tests.jobs import report, run
from tests.web.driving import alert, fill, follow, press, row, status

pytestmark = [pytest.mark.services, pytest.mark.parametrize("database_kind", ["sqlite"])]


@pytest.fixture
def page(site, window_for):
    return window_for("admin")


def test_decide_requests(site, page):
    report(site, run(cpus=8, hours=5))
    site.call(RequestChange(allocation="tides", more=900, reason="Storm runs"), by="ana")
    site.call(RequestChange(allocation="yeast", more=70, reason="Growth"), by="cho")
    follow(page, "Requests")
    expect(page.get_by_role("rowheader")).to_contain_text(["900 SU more", "70 SU more"])
    expect(row(page, "900 SU more")).to_contain_text("40 of 1,000 SU")

    follow(page, "900 SU more")
    expect(page.get_by_text("Not yet promised")).to_be_visible()
    fill(page, {"Trim to, SU": "400"})
    press(page, "Approve")
    expect(alert(page)).to_be_visible()
    fill(page, {"Reason": "Half now"})
    press(page, "Approve")
    assert site.balance().granted == 1400

    follow(page, "Back to the queue")
    follow(page, "70 SU more")
    fill(page, {"Reason": "Use what you have"})
    press(page, "Deny")
    assert [request.state for request in site.all(ListRequests())] == ["approved", "denied"]

    follow(page, "Audit log")
    page.get_by_label("What").select_option("Requests")
    fill(page, {"Who": "admin", "Allocation": "yeast", "Until": "2027-03-01"})
    press(page, "Show")
    expect(page.get_by_role("row").last).to_contain_text("Use what you have")
    expect(page.get_by_role("row")).to_have_count(2)


def test_take_on_a_new_pi_and_grant_them_gpus(site, page):
    follow(page, "People")
    fill(page, {"Login": "dev"})
    page.get_by_label("Email", exact=True).fill("dev@example.org")
    press(page, "Add them")
    fill(page, {"Short name": "stars"})
    press(page, "Add the project")
    fill(page, {"Short name": "nova", "Budget": "500", "Why": "A start-up allocation"})
    page.get_by_label("hpc/cpu").check()
    press(page, "Send the request")
    press(page, "Approve")
    follow(page, "See the allocation")
    for resource, at_once in (("hpc/gpu", "2"), ("hpc/gpu", "1")):
        page.get_by_label("Resource").select_option(resource)
        fill(page, {"At once": at_once})
        press(page, "Set the grant")
    press(page, "Withdraw hpc/cpu")
    press(page, "Withdraw it")
    fill(page, {"SU to add": "-100"})
    press(page, "Deposit")
    nova = site.balance("nova")
    assert (nova.project, nova.granted) == ("stars", 400)
    assert [(grant.resource, grant.amount) for grant in nova.grants] == [("hpc/gpu", 1)]


def test_close_the_month(site, page):
    report(site, run("1", cpus=4), run("2", cpus=2, account="old-tides"))
    site.advance(hours=1)
    page.reload()
    follow(page, "Unmatched accounts: 1")
    fill(page, {"Allocation for old-tides": "tides"})
    press(page, "Charge the jobs of old-tides")
    assert site.balance().charged == 4
    press(page, "Charge them")
    expect(page.get_by_text("Every recorded job has an allocation.")).to_be_visible()

    follow(page, "Statements")
    with page.expect_download() as download:
        follow(page, "Download all as CSV")
    lines = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    closing = {line["project"]: line["balance"] for line in lines if line["item"] == "closing"}
    assert closing == {"ocean": "994", "cells": "100"}


def test_correct_charges(site, page, window_for):
    report(site, run("1", cpus=4, state="NODE_FAIL"), run("2", cpus=2))
    for headline in ("Refund 4.00 SU for 1 job?", "Refund 0.00 SU for 0 jobs?"):
        follow(page, "Refunds")
        page.get_by_label("Ended as").select_option("NODE_FAIL")
        fill(page, {"Ran after": "2027-03-01T00:00", "Ran before": "2027-03-01T02:00"})
        fill(page, {"Reason": "Power cut"})
        press(page, "Preview")
        expect(page.get_by_role("heading", name=headline)).to_be_visible()
        if "1 job" in headline:
            assert site.balance().charged == 6
            press(page, "Refund them")
    assert site.balance().charged == 2

    pi = window_for("ana")
    pi.goto("/portal/allocations/tides/statement")
    expect(pi.get_by_text("Power cut")).to_be_visible()


def test_expire_and_offboard(site, window_for):
    report(site, run(user="ben"))
    site.advance(days=290)
    page = window_for("admin")
    follow(page, "Ending within 30 days: 1")
    expect(page.get_by_role("rowheader")).to_have_text(["tides"])
    follow(page, "tides")
    page.get_by_label("Status").select_option("inactive")
    press(page, "Save")
    tides = site.balance()
    assert (tides.state, f"{tides.end:%F %R}") == ("inactive", "2028-01-01 00:00")

    follow(page, "People", within="Main")
    fill(page, {"Name or email": "BE"})
    press(page, "Find")
    follow(page, "ben")
    press(page, "Make them inactive")
    press(page, "Remove everywhere")
    press(page, "Remove ben")
    assert site.all(ListAllocations(user="ben")) == []
    assert not site.call(ShowUser(user="ben")).active
    page.goto("/portal/allocations/tides/usage")
    expect(row(page, "ben")).to_be_visible()


def test_change_the_machine(site, page):
    booked = site.lease(nodes=1, start="+1d")
    follow(page, "Hardware")
    fill(page, {"Nodes": "n[1-2]", "Start": "2027-03-02T08:00", "For how long": "4h"})
    fill(page, {"Reason": "Firmware"})
    press(page, "Preview")
    expect(row(page, booked.id)).to_contain_text("n3")
    assert site.show(booked).nodes == ["n1"]
    press(page, "Book it")
    assert site.show(booked).nodes == ["n3"]

    follow(page, "Nodes", within="Hardware")
    fill(page, {"Nodes": "n3"})
    press(page, "Mark down")
    expect(row(page, booked.id)).to_contain_text("Lost n3. Got n4.")
    press(page, "Mark down", exact=True)
    assert site.call(ShowCluster(cluster="hpc")).down == ["n3"]

    follow(page, "See the calendar")
    page.get_by_text("As a table").click()
    expect(row(page, "Maintenance: Firmware")).to_contain_text("n[1-2]")
    follow(page, "Hardware")
    press(page, "Call off")
    expect(page.get_by_text("No maintenance is planned.")).to_be_visible()


def test_follow_a_failing_connector_to_its_quarantine(site, page, tmp_path):
    rig = Rig(site, tmp_path / "handlers")
    rig.connect()
    rig.running(nodes=1)
    rig.before("delete", "exit 1")
    site.advance(hours=1)
    rig.settle()
    page.reload()
    follow(page, "1 failing")
    expect(page.get_by_text("The delete handler failed")).to_be_visible()
    follow(page, "Hardware")
    follow(page, "Quarantine")
    press(page, "Lift the quarantine of n1")
    expect(status(page)).to_have_text("The quarantine is lifted.")
    assert site.all(ListQuarantine()) == []


def test_see_who_borrows_and_why_others_wait(site, page):
    site.apply("""
        quota:
          org:
            name: root
            max: {cpu: 24}
            children: [{name: sea, guaranteed: {cpu: 8}}, {name: lab, guaranteed: {cpu: 16}}]
        projects: [{name: ocean, pi: ana, allocations: [{name: tides, quota: {org: sea}}]}]
    """)
    site.lease(nodes=2, preemptable=True)
    waiting = site.lease(nodes=2, preemptable=True, queue=True)
    follow(page, "Quota")
    expect(row(page, "sea").get_by_role("cell")).to_have_text(["", "16", "8", "8", "None"])
    follow(page, "Waiting leases")
    expect(row(page, waiting.id)).to_contain_text("16 in use + 16 asked > 24")
