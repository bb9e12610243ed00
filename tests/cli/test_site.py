from pathlib import Path

from tenure.cli import calls, main
from tenure.contract.operation import Endpoint
from tenure.contract.site import SiteCheck
from tests.cli.shell import SITE, words


def test_a_site_file_is_previewed_applied_exported_and_pruned(tenure):
    Path("site.yaml").write_text(SITE)
    assert "Dry run: this would make" in tenure("apply site.yaml --dry-run")
    assert tenure.json("project list") == []
    assert "user.add ben" in " ".join(words(tenure("apply site.yaml --reason 'First day'")))
    assert tenure("apply site.yaml") == "Nothing differs.\n"
    assert tenure.apply(tenure("export"))["changes"] == []
    assert tenure.apply(tenure("export --json"))["changes"] == []

    tenure("user add cho")
    assert [made["subject"] for made in tenure.json("apply site.yaml --prune")["changes"]] == [
        "cho"
    ]


def test_a_slip_in_a_site_file_is_placed_and_the_nearest_key_suggested(shell):
    Path("site.yaml").write_text("users: [{name: ana, emial: ana@example.org}]")
    assert shell("apply site.yaml", status=2) == (
        "Error: site.yaml: users[0]: Unknown key 'emial'. Did you mean 'email'?\n"
    )


def test_hardware_is_imported_changed_and_lost(tenure):
    tenure.apply()
    Path("slurm.conf").write_text("NodeName=c[1-4] CPUs=512\nPartitionName=batch Nodes=ALL\n")
    assert "cpus 2,048" in words(tenure("cluster import big slurm.conf"))
    Path("slurm.conf").write_text("NodeName=c[3-6] CPUs=512\nPartitionName=batch Nodes=ALL\n")
    assert {"gained c[5-6]", "lost c[1-2]"} <= set(
        words(tenure("cluster import big slurm.conf --dry-run"))
    )
    assert tenure.json("calendar big")["nodes"] == ["c1", "c2", "c3", "c4"]
    assert "Name a cluster: hpc, big." in tenure("calendar", status=2)

    assert "down c[1-2]" in words(tenure("cluster down big --nodes 'c[1-2]' --reason Fans"))
    assert tenure.json("cluster up big --nodes c1")["down"] == ["c2"]
    assert tenure.json("cluster detach big --nodes c4")["nodes"] == 3
    Path("more.conf").write_text("NodeName=d[1-2] CPUs=8\n")
    assert tenure.json("cluster attach big more.conf")["gained"] == ["d1", "d2"]
    tenure("cluster change big --name bigger --timezone Europe/Oslo")
    assert tenure.json("cluster show bigger")["timezone"] == "Europe/Oslo"

    lease = tenure.json("lease create --user ana --cluster hpc --nodes 1 --start +1d --for 1h")
    lost = tenure(f"cluster down hpc --nodes {lease['nodes'][0]}")
    assert f"Lease {lease['id']} (" in lost


def test_a_list_in_json_has_every_row_and_the_log_for_people_has_the_last(tenure, monkeypatch):
    monkeypatch.setattr("tenure.contract.operation.MAX_PAGE", 7)
    tenure.apply(f"users: {[f'u{number}' for number in range(60)]}")
    assert len(tenure.json("user list")) == 61
    entries = tenure.json("log")
    assert [entry["seq"] for entry in entries] == list(range(1, len(entries) + 1))
    assert len(entries) > 60
    out, err = tenure.streams("log")
    assert (out.count("user.add"), "last 50" in err) == (50, True)


def test_check_exits_1_and_lists_the_problems(capsys):
    class Damaged(Endpoint):
        def call(self, operation, key=None):
            return SiteCheck(ok=False, problems=["n1 is leased twice."])

    assert main.run(["check"], {calls.endpoint: Damaged()}) == 1
    assert capsys.readouterr().out == "Found 1 problem:\n  n1 is leased twice.\n"
