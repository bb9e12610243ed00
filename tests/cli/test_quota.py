import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

from tenure.cli import leases
from tenure.cli.calls import call
from tenure.contract.leases import ReleaseLease
from tests.authority.quota.halves import HALVES
from tests.cli.shell import words

LEASE = {"id": "a", "under": {"org": "root"}, "resources": {"cpu": 3}}
SCENARIO = {
    "trees": {"org": {"name": "root", "max": {"cpu": 4}}},
    "steps": [{"request": LEASE}, {"request": LEASE | {"id": "b"}, "expect": {"admitted": False}}],
}
TRACE = "".join(
    f"{n} {submit} -1 100 {cpus} -1 -1 -1 -1 -1 1 1 {group} -1 -1 -1 -1 -1\n"
    for n, (submit, cpus, group) in enumerate([(0, 24, 1), (50, 16, 2), (60, 99, 2)])
)


def test_a_lease_queues_is_explained_and_starts_when_quota_is_released(tenure):
    tenure.apply(HALVES)
    tenure("lease create --user ana --nodes 2 --for 1h --id first")
    assert "Queued lease next" in tenure(
        "lease create --user ana --nodes 1 --for 1h --id next --queue"
    )
    assert [(row["id"], row["asks"]) for row in tenure.json("queue")] == [("next", "1 whole node")]
    assert "16 in use + 8 asked > 16" in tenure("why next")
    tenure("lease release first")
    assert tenure.json("why next")["state"] == "active"
    assert "No lease is waiting." in tenure("queue")


def test_wait_returns_when_the_lease_has_started_or_has_ended_without_starting(tenure, monkeypatch):
    def while_it_waits(released):
        monkeypatch.setattr(leases.time, "sleep", lambda _: call(ReleaseLease, lease=released))

    tenure.apply(HALVES)
    create = "lease create --user ana --nodes 2 --for 1h --wait --id"
    tenure(f"{create} first")
    while_it_waits("first")
    assert tenure.json(f"{create} second")["state"] == "active"
    while_it_waits("third")
    assert "before it started" in tenure.error(f"{create} third", status=1)["message"]


def test_show_draws_what_is_used_guaranteed_and_borrowed(tenure):
    tenure.apply(HALVES)
    tenure("lease create --user ana --nodes 3 --for 1h --preemptable")
    assert words(tenure("quota show"))[2:4] == [
        "├─ earth cpu 24 16 8 " + "█" * 12 + "▒" * 6 + "·" * 6,
        "└─ life cpu 0 16 " + "░" * 12 + "·" * 12,
    ]


def test_an_imported_tree_is_exported_and_applies_again_unchanged(tenure):
    Path("queues.yaml").write_text("partitions: [{name: main, queues: [{name: a, submitacl: b}]}]")
    assert "`submitacl` has no equivalent" in tenure.json("quota import queues.yaml")["warnings"][0]
    assert tenure.apply(tenure.streams("export")[0])["changes"] == []
    assert tenure.json("quota show")["trees"]["main"]["settings"]["preempt"] == ["reclaim"]


def test_a_scenario_fails_when_an_expectation_does(shell):
    Path("s.json").write_text(json.dumps(SCENARIO))
    last = shell.json("quota test s.json")["steps"][-1]
    assert (last["reason"], last["used"]["org"]["root"]["cpu"]) == ("pinned", 3)

    wrong = [*SCENARIO["steps"], {"expect_used": {"org": {"root": {"cpu": 6}}}}]
    Path("s.json").write_text(json.dumps(SCENARIO | {"steps": wrong}))
    assert "org/root uses 3 cpu, and should use 6" in shell("quota test s.json", status=1)

    Path("s.json").write_text(json.dumps(SCENARIO | {"steps": [{"releese": "a"}]}))
    assert "releese" in shell("quota test s.json", status=2)


def test_simulate_compares_policies_and_draws_them(shell):
    Path("t.swf").write_text(TRACE)
    Path("site.yaml").write_text(HALVES)
    plain = shell.json("simulate t.swf --cpus 32 --plot out.svg")
    figures = [
        plain[key] for key in ("jobs", "skipped", "makespan_s", "mean_wait_s", "utilization")
    ]
    assert figures == [2, 1, 200, 25, (24 + 16) * 100 / (32 * 200)]
    assert (
        "t.swf: 62.5% utilization, mean wait 25s"
        in ElementTree.parse("out.svg").getroot().itertext()
    )

    owners = shell.json(
        "simulate t.swf --site site.yaml --group 1=tides --group 2=life --preemptable"
    )
    assert {row["group"]: row["mean_wait_s"] for row in owners["groups"]} == {"1": 150, "2": 0}
    assert "count in no quota tree: 1, 2" in shell("simulate t.swf --site site.yaml")
    assert "Give --cpus" in shell("simulate t.swf", status=2)


def test_scenarios_and_simulations_load_no_database_library(shell):
    Path("s.json").write_text(json.dumps(SCENARIO))
    Path("t.swf").write_text(TRACE)
    Path("site.yaml").write_text(HALVES)
    program = (
        "import sys; from tenure.cli.main import run\n"
        "assert not run('quota test s.json'.split())\n"
        "assert not run('simulate t.swf --site site.yaml'.split())\n"
        "assert 'sqlalchemy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)
