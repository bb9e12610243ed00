"""The monthly jobs that reach a real Slurm, done in Chromium."""

import time

import pytest
from playwright.sync_api import expect

from tenure.contract.members import RemoveMember
from tests.connectors.slurm.conftest import SITE, lab, slurm  # noqa: F401
from tests.labs.slurm import eventually
from tests.site import Site
from tests.web.driving import faults_of, fill, follow, press, row

pytestmark = [pytest.mark.services, pytest.mark.parametrize("database_kind", ["sqlite"])]

PROJECT = """
projects:
  - name: ocean
    pi: labu1
    allocations:
      - {name: portal, service_units: 1000, grants: {hpc/cpu: {amount: 8}}, members: [labu1, labu2]}
"""


@pytest.fixture
def blank_site(location, slurm):  # noqa: F811
    """Slurm keeps real time."""
    site = Site(location, time.time)
    site.apply(SITE)
    site.apply(PROJECT)
    yield site
    site.close()


def test_reconcile_then_book_run_and_ask_why(blank_site, slurm, window_for):  # noqa: F811
    admin = window_for("admin")
    follow(admin, "Connectors")
    follow(admin, "Compare hpc now")
    expect(row(admin, "portal").first).to_contain_text("Add")
    assert slurm.association("portal") is None
    assert faults_of(admin) == []
    press(admin, "Apply")
    expect(admin.get_by_text("The cluster agrees with the records.")).to_be_visible()
    assert slurm.members("portal") == ["labu1", "labu2"]

    blank_site.call(RemoveMember(allocation="portal", user="labu2"))
    pi = window_for("labu1", permissions=["clipboard-read", "clipboard-write"])
    pi.goto("/portal/book")
    fill(pi, {"For how long": "1h"})
    press(pi, "Find a slot")
    press(pi, "Book it")
    press(pi, "Copy")
    expect(pi.get_by_role("button", name="Copied")).to_be_visible()
    options = pi.evaluate("navigator.clipboard.readText()").removeprefix("sbatch ")

    admin.reload()
    expect(admin.get_by_role("group", name="Plan").get_by_role("row").nth(1)).to_contain_text(
        "labu2"
    )
    if (override := admin.get_by_label("Even if many people")).count():
        override.check()
    press(admin, "Apply")
    assert slurm.members("portal") == ["labu1"]
    slurm.run("labu1", f"{options} -n 8")

    waiting = slurm.submit("labu1", "-A portal -t 1")
    eventually(lambda: slurm.reason(waiting) != "None")
    follow(pi, "Home")
    press(pi, "Explain")
    expect(pi.get_by_role("heading", name=f"Job {waiting} on hpc")).to_be_visible()
    fill(pi, {"Slurm job number": waiting})
    press(pi, "Explain")
    expect(pi.get_by_text("Will waiting help?")).to_be_visible()
    assert faults_of(pi) == []

    follow(admin, "Compare usage totals")
    expect(admin.get_by_text("Hours from")).to_be_visible()
    assert faults_of(admin) == []
