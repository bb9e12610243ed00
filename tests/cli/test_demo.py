import json
import os
import subprocess
import sys
from decimal import Decimal


def test_the_tour_shows_what_its_stories_say_and_touches_no_other_site(
    shell, monkeypatch, tmp_path
):
    monkeypatch.setenv("TENURE_DB", "mine.db")
    replies = [step["reply"] for step in shell.json("demo")["tour"]]
    storm, busy, rerun, poor, shrunk, train, calendar, _, findings = replies
    assert (storm["state"], busy["error"]["code"]) == ("active", "busy")
    assert (rerun["state"], rerun["start"]) == ("reserved", storm["end"])
    assert poor["error"]["code"] == "budget"
    assert Decimal(storm["price"]) - Decimal(shrunk["price"]) == 8 * 64 * 46
    assert train["amounts"]["gpu"] == 4
    assert {taken["lease"] for taken in calendar["busy"]} == {"storm", "rerun", "train"}
    assert findings["ok"]
    assert list(tmp_path.iterdir()) == []


def test_people_see_each_command_with_its_answer(shell):
    out, err = shell.streams("demo")
    assert "cho$ tenure lease create --nodes 8 --for 3d\nRefused (budget): " in out
    assert err == ""


def test_the_served_demo_has_history_and_leaves_nothing_behind(shell, monkeypatch, tmp_path):
    command = [sys.executable, "-m", "tenure", "demo", "--serve", "--json"]
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
        try:
            served = json.loads(process.stdout.readline())
            monkeypatch.setenv("TENURE_URL", served["url"])
            monkeypatch.setenv("TENURE_TOKEN", served["token"])
            assert shell.json("lease list --all")[0]["end_reason"] == "expired"
        finally:
            process.terminate()
    assert (process.returncode, list(tmp_path.iterdir())) == (0, [])
