import json
import os
import subprocess
import sys
from decimal import Decimal

import httpx
import pytest

from tenure.client import Client
from tenure.contract.reports import ListBalances
from tenure.contract.requests import ListRequests
from tenure.contract.usage import ListUnknownAccounts


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """`tenure demo --serve`, which must touch no other site and leave nothing behind."""
    folder = tmp_path_factory.mktemp("demo")
    command = [sys.executable, "-m", "tenure", "demo", "--serve", "--json"]
    environment = os.environ | {"TMPDIR": str(folder), "TENURE_DB": str(folder / "mine.db")}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
        try:
            yield json.loads(process.stdout.readline())
        finally:
            process.terminate()
    assert (process.returncode, list(folder.iterdir())) == (0, [])


# One test, so that no second worker builds the site again.
@pytest.mark.services
def test_the_served_demo(served):
    the_tour_shows_what_its_stories_say([step["reply"] for step in served["tour"]])
    with Client(served["url"], served["token"]) as admin:
        the_history_leaves_something_to_see_and_to_decide(admin)
    each_link_opens_a_portal_that_is_labelled_as_a_demo(served["url"], served["links"])


def the_tour_shows_what_its_stories_say(replies):
    storm, busy, rerun, poor, shrunk, train, queued, calendar, _, findings = replies
    assert (storm["state"], busy["error"]["code"]) == ("active", "busy")
    assert (rerun["state"], rerun["start"]) == ("reserved", storm["end"])
    assert poor["error"]["code"] == "budget"
    assert Decimal(storm["price"]) - Decimal(shrunk["price"]) == 8 * 64 * 46
    assert (train["amounts"]["gpu"], queued["state"]) == (4, "waiting")
    assert {"storm", "rerun", "train", "sweep"} <= {taken["lease"] for taken in calendar["busy"]}
    assert findings["ok"]


def the_history_leaves_something_to_see_and_to_decide(admin):
    balances = {balance.allocation: balance for balance in admin.each(ListBalances())}
    climate, proteins = balances["climate"], balances["proteins"]
    assert climate.runs_out > climate.end
    assert 0.8 < proteins.charged / proteins.granted < 0.95
    assert balances["proteins-trial"].state == "expired"
    assert {r.state for r in admin.each(ListRequests())} == {"approved", "denied", "pending"}
    assert [unknown.account for unknown in admin.each(ListUnknownAccounts())] == ["chem-old"]


def each_link_opens_a_portal_that_is_labelled_as_a_demo(url, links):
    assert {"ana", "dev", "fay", "admin"} <= links.keys()
    with httpx.Client(follow_redirects=True, trust_env=False, verify=False) as http:
        for address in (f"{url}/portal/sign-in", f"{url}/portal/nowhere"):
            assert "This is a demo." in http.get(address).text
        for user, link in links.items():
            home = http.get(link).raise_for_status().text
            assert "This is a demo." in home
            assert user in home


def test_people_see_each_command_with_its_answer_and_then_how_to_open_the_portal(shell):
    out, err = shell.streams("demo")
    assert "--nodes 8 --for 3d\nRefused (budget): " in out
    assert (out.endswith("tenure demo --serve\n"), err) == (True, "")
