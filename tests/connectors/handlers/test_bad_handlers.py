"""Handlers that hang, crash or shout affect only their own lease."""

import os
import signal
import subprocess

import pytest

from tenure.authority.provisioning.registry import Command
from tenure.connectors.handlers.process import CONFINEMENT, MOST_KEPT, execute
from tenure.connectors.handlers.running import answer_in, is_gone, this_runner
from tests.labs.slurm import eventually

FAULTS = """
case $id in
hung) gate ;;
crashing) kill -SEGV $$ ;;
noisy) head -c 20000000 /dev/zero; echo; printf '\\377 last words' >&2 ;;
esac
"""


def shell(code, tmp_path, timeout=60):
    return execute(Command(["sh", "-c", code], str(tmp_path), timeout), {"id": "vm"})


def is_unlocked(path):
    return execute(Command(["flock", "-n", str(path), "true"], None, 60), {}).status == 0


def test_other_leases_start_and_end_beside_bad_handlers(site, rig):
    rig.before("create", FAULTS)
    rig.close_gate("hung")
    hung, crashing, noisy, good = (
        site.lease(cpus=1, id=id_) for id_ in ("hung", "crashing", "noisy", "good")
    )
    rig.one_pass()
    eventually(lambda: site.show(noisy).state == site.show(good).state == "active")
    eventually(lambda: rig.runs(crashing)[0].error == "it died of signal 11.")
    assert rig.outcomes(hung) == [("create", "running")]
    rig.open_gate("hung")

    (run,) = rig.runs(noisy)
    assert (len(run.stdout), run.stderr) == (MOST_KEPT, "\ufffd last words")
    assert site.show(noisy).outputs == {"name": "vm-noisy"}


def test_no_more_than_the_set_number_run_at_once(site, rig):
    rig.connect(parallel=2)
    rig.before("create", "gate")
    leases = [site.lease(cpus=1, id=id_) for id_ in "abc"]
    for id_ in "ab":
        rig.close_gate(id_)
    for _ in range(2):
        rig.one_pass()
    assert [len(rig.runs(lease)) for lease in leases] == [1, 1, 0]
    for id_ in "ab":
        rig.open_gate(id_)
    rig.wait_for_handlers()
    rig.settle()
    assert len(rig.live()) == 3


def test_at_its_deadline_a_handler_is_killed_with_its_children(tmp_path):
    deaf = "trap '' TERM; exec 9>lock; flock 9; echo waiting; sleep 600 & sleep 600"
    ended = shell(deaf, tmp_path, timeout=1)
    assert (ended.error, ended.stdout) == ("it was killed after 1s.", "waiting\n")
    eventually(lambda: is_unlocked(tmp_path / "lock"))


def test_a_handler_that_fails_leaves_no_child(tmp_path):
    assert shell("exec 9>lock; flock 9; sleep 600 & exit 1", tmp_path).status == 1
    eventually(lambda: is_unlocked(tmp_path / "lock"))


def test_a_handler_that_succeeds_may_leave_a_daemon(tmp_path):
    os.mkfifo(tmp_path / "request")
    ended = shell("sh -c 'read -r _ <request; touch answered; exec sleep 600' & echo $!", tmp_path)
    assert ended.error is None
    (tmp_path / "request").write_text("\n")
    eventually((tmp_path / "answered").exists)
    os.kill(int(ended.stdout), signal.SIGKILL)


def test_a_handler_that_signals_its_own_group_on_its_way_out_has_succeeded(tmp_path):
    assert shell("trap '' TERM; kill 0", tmp_path).error is None


def test_only_a_server_that_is_known_to_be_dead_has_its_runs_taken_over():
    here, pid, _ = this_runner()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as server:
        assert not is_gone([here, server.pid, "another"])
        server.kill()
        os.waitid(os.P_PID, server.pid, os.WEXITED | os.WNOWAIT)
        assert is_gone([here, server.pid, "another"])
    assert is_gone([here, server.pid, "another"])
    assert not is_gone(["another host", server.pid, "another"])
    assert is_gone([here, pid, "an earlier process with the same id"])
    assert not is_gone(this_runner())


def test_the_database_is_not_told_to_a_handler(tmp_path, monkeypatch):
    monkeypatch.setenv("TENURE_DB", "postgresql://tenure:secret@db/tenure")
    monkeypatch.setenv("LIBVIRT_DEFAULT_URI", "test:///default")
    assert shell("echo $TENURE_DB$LIBVIRT_DEFAULT_URI", tmp_path).stdout == "test:///default\n"


def test_a_confined_server_runs_only_what_is_in_its_folder(tmp_path, monkeypatch):
    monkeypatch.setenv(CONFINEMENT, str(tmp_path))
    (tmp_path / "own").write_text("#!/bin/sh\necho ran\n")
    (tmp_path / "own").chmod(0o755)
    (tmp_path / "link").symlink_to("/bin/true")
    assert execute(Command(["own"], str(tmp_path), 60), {}).stdout == "ran\n"
    for program in ("true", "./link", os.path.relpath("/bin/true", tmp_path)):
        assert "is outside" in execute(Command([program], str(tmp_path), 60), {}).error


@pytest.mark.parametrize(
    ("printed", "answer"),
    [
        pytest.param('Creating…\n{"ip": "10.0.0.1"}\n', {"ip": "10.0.0.1"}, id="after chatter"),
        pytest.param('{\n  "a": {\n    "b": 1\n  }\n}\n', {"a": {"b": 1}}, id="on several lines"),
        pytest.param('{"ip": "10.0.0.1"}\nDone.\n', {}, id="not at the end"),
        pytest.param('{"a": ' + "[" * 5000 + "]" * 5000 + "}", {}, id="nested too deep"),
        pytest.param("", {}, id="nothing"),
    ],
)
def test_the_answer_is_the_object_that_ends_the_output(printed, answer):
    assert answer_in(printed) == answer
