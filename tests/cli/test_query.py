import json
import subprocess
import sys
from io import BytesIO
from pathlib import Path

import pytest

from tenure.cli.query.answers import JsonAnswers, TextAnswers
from tenure.cli.query.console import Console
from tenure.core.placement import POLICIES
from tenure.core.placement.jobs import Jobs
from tests.core.placement import shorthand
from tests.core.placement.machines import racks, racks_document

NODE0 = "/cluster0/rack0/node0"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shapes = {"gpu": "node:1(slot:1(gpu:1))", "all": "node:4!", "typo": "nodes:1!"}
    for name, shape in shapes.items():
        Path(name).write_text(json.dumps(shorthand.jobspec(shape, 60)))
    Path("graph").write_text(json.dumps(racks_document()))
    Path("rank0").write_text(json.dumps(shorthand.release_of_ranks([0])))


def output_of(commands, kind=JsonAnswers, form="paths"):
    jobs, output = Jobs(racks(), POLICIES["lonode"]), BytesIO()
    Console(jobs, kind(jobs, form)).run(BytesIO("\n".join(commands).encode()), output)
    return output.getvalue().decode()


def ask(*commands, form="paths"):
    return [json.loads(line) for line in output_of(commands, form=form).splitlines()]


def test_the_command_answers_each_line_and_imports_no_server_library():
    program = "import sys; from tenure.cli.main import run; run(sys.argv[1:]); print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", program, "query", "--graph", "graph", "--brief", "--json"],
        input="match allocate gpu\r\n\n# A comment.\ncancel 1\nquit\ncancel 1\n",
        capture_output=True,
        text=True,
        check=True,
    )
    *answers, modules = done.stdout.splitlines()
    assert list(map(json.loads, answers)) == [
        {"status": "allocated", "jobid": 1, "at": 0},
        {"status": "cancelled", "jobid": 1},
    ]
    assert not {"sqlalchemy", "httpx", "tenure.contract"} & set(modules.split())


def test_the_console_needs_no_pydantic():
    program = "import sys, tenure.cli.query.console; sys.exit('pydantic' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


def test_people_get_a_line_and_then_the_paths():
    assert output_of(["match allocate gpu", "list", "cancel 7"], TextAnswers) == (
        f"allocated jobid=1 at=0\n  {NODE0}/socket0/gpu0\n"
        "ok\n  allocated jobid=1 at=0 duration=60\n"
        "error: There is no job 7.\n"
    )


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        ("cancle 1", "Did you mean 'cancel'?"),
        ("cancel", "Usage: cancel ID"),
        ("cancel one", "not a whole number"),
        ("match allocate absent", "Cannot read absent"),
        ("match allocate .", "Cannot read ."),
        ("match allocate graph", "graph: This is not a jobspec"),
        ("match allocate typo", "Did you mean 'node'?"),
        ("find (status=up", "unmatched '('"),
        ("find colour=red", "found 'colour=red'"),
        ("remove 7 false", "no rank 7"),
    ],
)
def test_a_mistake_is_an_answer_and_uses_no_job_id(command, complaint):
    error, after = ask(command, "match allocate gpu")
    assert error["status"] == "error"
    assert complaint in error["message"]
    assert after["jobid"] == 1


def test_a_jobspec_that_contradicts_itself_uses_a_job_id_as_in_fluxion():
    Path("twice").write_text(json.dumps(shorthand.jobspec("node:1!,node:2!")))
    error, after = ask("match allocate twice", "match allocate gpu")
    assert (error["status"], after["jobid"]) == ("error", 2)


def test_looking_holds_nothing_and_uses_no_job_id():
    *_, now, later, placed = ask(
        "match allocate gpu",
        "match without_allocating all",
        "match without_allocating_future all",
        "match allocate_orelse_reserve all",
    )
    assert now == {"status": "none"}
    assert (later["at"], placed["at"], placed["jobid"]) == (60, 60, 2)


def test_list_and_info_follow_each_job():
    *_, listed, info = ask(
        "multi-match allocate_orelse_reserve all gpu gpu",
        "partial-cancel 1 rv1exec rank0",
        "cancel 3",
        "list",
        "info 2",
    )
    assert [job["status"] for job in listed["jobs"]] == ["partial", "reserved", "cancelled"]
    assert (info["at"], info["duration"]) == (60, 60)
    assert info["resources"] == {f"{NODE0}/socket0/gpu0": 1}


def test_find_gives_what_matches_with_its_ancestors():
    *_, held, either, down = ask(
        "match allocate gpu",
        "set-status /cluster0/rack1 down",
        "set-property /cluster0/rack0/ssd0 fast=yes",
        "find jobid-alloc=1",
        "find (names=gpu0 and sched-now=free) or property=fast",
        "find status=down names=ssd[0-1]",
    )
    above = {"/cluster0", "/cluster0/rack0"}
    assert held["resources"].keys() == above | {NODE0, f"{NODE0}/socket0", f"{NODE0}/socket0/gpu0"}
    other_gpu = {f"/cluster0/rack0/node1{path}" for path in ("", "/socket0", "/socket0/gpu0")}
    assert either["resources"].keys() == above | other_gpu | {"/cluster0/rack0/ssd0"}
    assert down["resources"] == {"/cluster0": 1, "/cluster0/rack1": 1, "/cluster0/rack1/ssd1": 100}


def test_status_and_properties_are_each_vertexs_own():
    *_, rack, node, properties, stat = ask(
        "set-status /cluster0/rack0 down",
        f"set-property {NODE0} class=1",
        "get-status /cluster0/rack0",
        f"get-status {NODE0}",
        f"get-property {NODE0}",
        "stat",
    )
    assert (rack["up"], node["up"], properties["properties"]) == (False, True, {"class": "1"})
    assert stat == {"status": "ok", "vertices": 45, "nodes": 4, "open_jobs": 0}


@pytest.mark.parametrize(("form", "key", "word"), [("rv1", "R", "rv1exec"), ("jgf", "", "jgf")])
def test_a_match_can_be_replayed_and_released_from_its_own_output(form, key, word):
    (placed,) = ask("match allocate gpu", form=form)
    Path("placed").write_text(json.dumps(placed.get(key, placed)))
    replayed, again, after, released = ask(
        f"update allocate {word} placed 7 0 60",
        f"update reserve {word} placed 8 30 60",
        "match allocate gpu",
        f"partial-cancel 7 {word} placed",
    )
    assert replayed["resources"] == {f"{NODE0}/socket0/gpu0": 1}
    assert again["status"] == "error"
    assert (after["jobid"], after["resources"]) == (8, {f"{NODE0}/socket1/gpu1": 1})
    assert released == {"status": "cancelled", "jobid": 7}
