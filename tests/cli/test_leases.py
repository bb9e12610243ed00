import json
from pathlib import Path

from tests.cli.shell import words

CREATE = "lease create --user ana --start '2090-03-01 09:00'"
JOBSPEC = """\
version: 1
resources:
  - {type: slot, count: 1, label: task, with: [{type: core, count: 2}, {type: gpu, count: 1}]}
tasks: [{command: [app], slot: task, count: {per_slot: 1}}]
attributes: {system: {duration: 3600}}
"""


def test_a_lease_is_granted_extended_grown_and_released_and_each_step_says_what_it_cost(tenure):
    tenure.apply()
    granted = words(tenure(f"{CREATE} --on 'n[1-4]' --nodes 4 --for 100h --id storm"))
    assert granted[0] == "Granted lease storm, for 1,600 SU."
    assert {"start 2090-03-01 09:00 JST", "nodes n[1-4] (4)"} <= set(granted)
    assert tenure.json("lease show storm")["start"] == "2090-03-01T00:00:00Z"

    assert "Extended lease storm, for 160 SU more." in tenure("lease extend storm --by 10h")
    assert "Added 1 node to lease storm, for 440 SU more." in tenure("lease grow storm --nodes 1")
    part = "lease release storm --nodes 'n[1-2]'"
    assert "would release 2 nodes of lease storm, returning 880 SU." in tenure(f"{part} --dry-run")
    assert "Released 2 nodes of lease storm, returning 880 SU." in tenure(part)
    assert "available 8,680 SU" in words(tenure("allocation show main"))
    assert words(tenure("lease list"))[1].startswith("storm reserved main ana 2090-03-01 09:00")

    assert "Released lease storm, returning 1,320 SU." in tenure(
        "lease release storm --reason Done"
    )
    assert "Lease storm had already ended." in tenure("lease release storm")
    assert tenure.json("lease list") == []
    assert tenure.json("lease list --all")[0]["end_reason"] == "released"
    assert tenure.json("log --lease storm --last 1")[0]["reason"] == "Done"
    assert tenure.json("check") == {"ok": True, "problems": []}


def test_refusals_exit_1_and_bad_input_exits_2(tenure):
    tenure.apply()
    out, err = tenure.streams(f"{CREATE} --nodes 8 --for 100d", status=1)
    assert (out, err.partition(":")[0]) == ("", "Refused (budget)")
    assert tenure.error(f"{CREATE} --feature h100 --for 1h --nodes 1", 1)["code"] == "unsatisfiable"
    assert tenure.error("lease show nothing", status=1)["code"] == "not_found"
    assert tenure.error(f"{CREATE} --nodes 1 --for soon", status=2)["code"] == "invalid"
    assert tenure.error(f"{CREATE} --nodes 1 --for 1h --key ''", status=2)["code"] == "invalid"


def test_a_dry_run_grants_nothing_and_a_key_grants_once(tenure):
    tenure.apply()
    request = f"{CREATE} --gpus 1 --cpus 2 --memory 4G --end '2090-03-01 11:00'"
    assert "Dry run: this would be granted, for 24 SU." in tenure(f"{request} --dry-run")
    lease = tenure.json(f"{request} --key once")
    assert tenure.json(f"{request} --key once")["id"] == lease["id"]
    assert tenure.json("lease list") == [lease]


def test_what_show_prints_release_accepts(tenure):
    tenure.apply()
    Path("job.yaml").write_text(JOBSPEC)
    assert tenure.json(f"{CREATE} --jobspec job.yaml --id job")["nodes"] == ["g1"]
    Path("job.json").write_text(tenure("lease show job --format jgf"))
    assert tenure.json("lease release job --placement job.json")["state"] == "ended"

    tenure(f"{CREATE} --nodes 1 --on g1 --for 1h --id whole")
    assert json.loads(tenure("lease show whole --format rv1"))["execution"]["nodelist"] == ["g1"]
    held = words(tenure("lease show whole --format paths"))
    assert {"/cluster0/g1/cpu 4", "/cluster0/g1/memory 16 GiB"} <= set(held)
    gpus = " ".join(line.split()[0] for line in held if "gpu" in line)
    assert "gpu" not in tenure.json(f"lease release --resources {gpus} whole")["amounts"]
    assert tenure.json("lease release whole --resources g1/cpu g1/memory")["state"] == "ended"


def test_the_calendar_draws_a_lease_in_the_sites_time(tenure):
    tenure.apply()
    tenure(f"{CREATE} --on 'n[1-2]' --nodes 2 --for 3h")
    day = "--start 2090-03-01 --end 2090-03-02"
    assert "n[1-2] 2 " + "." * 9 + "AAA" + "." * 36 in words(tenure(f"calendar {day}"))
    assert tenure.json(f"calendar hpc {day} --nodes n2")["nodes"] == ["n2"]


def test_a_count_of_nodes_is_a_whole_number_and_no_host_list(shell):
    assert "nodes: Expected a whole number, not '1.5'" in shell("lease create --nodes 1.5", 2)
    assert "Name nodes with --on" in shell("lease create --nodes n[1-2] --for 1h", 2)
