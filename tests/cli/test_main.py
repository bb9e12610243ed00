import json
import os
import subprocess
import sys
from importlib.metadata import version

import pytest

from tenure.cli import main, state

# Runs a command line in a new process, then prints which heavy libraries it loaded.
_IMPORTS = """\
import sys
from tenure.cli.main import run
assert run(sys.argv[1:]) == 0
print(*sorted({"httpx", "pydantic", "rich", "sqlalchemy", "starlette"} & set(sys.modules)))
"""


def libraries_loaded_by(*args):
    output = subprocess.check_output([sys.executable, "-c", _IMPORTS, *args], text=True)
    return output.splitlines()[-1].split()


def fail_with(monkeypatch, error):
    def fail():
        raise error

    monkeypatch.setattr(state, "target", fail)


def test_help_loads_no_heavy_library():
    assert libraries_loaded_by("--help") == []


def test_a_local_command_loads_no_http_library(shell):
    shell("init")
    assert libraries_loaded_by("user", "list") == ["pydantic", "sqlalchemy"]


def test_a_remote_command_loads_no_database_library(shell, server, monkeypatch):
    monkeypatch.setenv("TENURE_URL", server[0])
    monkeypatch.setenv("TENURE_TOKEN", server[1])
    assert libraries_loaded_by("user", "list") == ["httpx", "pydantic"]


def test_every_command_loads_and_offers_json(shell):
    for entry in main.COMMANDS:
        assert "--json" in shell(f"{entry.name} --help")


def test_the_version(shell):
    assert shell("--version") == f"tenure {version('tenure')}\n"
    assert shell.json("--version") == {"version": version("tenure")}


def test_a_mistyped_command_gets_a_suggestion(shell):
    assert shell.streams("leese list", status=2) == (
        "",
        "Error: No such command 'leese'. Did you mean 'lease'?\nSee `tenure --help`.\n",
    )


def test_a_usage_error_is_json_when_json_was_asked_for(shell):
    error = shell.error("lease create --nodes many", status=2)
    assert error["code"] == "invalid"
    assert "--nodes" in error["message"]


def test_a_group_alone_lists_its_commands(shell):
    assert "release" in shell("lease", status=2)


def test_an_error_cannot_move_the_cursor(shell):
    assert "\x1b" not in shell("apply '\x1b[2J.yaml'", status=2)


def test_a_bug_is_one_line_unless_the_traceback_is_asked_for(shell, monkeypatch):
    fail_with(monkeypatch, KeyError("oops"))
    assert shell.error("whoami", status=1)["code"] == "internal"
    monkeypatch.setenv("TENURE_DEBUG", "1")
    with pytest.raises(KeyError):
        shell("whoami")


def test_ctrl_c_is_quiet(shell, monkeypatch):
    fail_with(monkeypatch, KeyboardInterrupt())
    assert shell("whoami", status=130) == ""


def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as closed:
        command = [sys.executable, "-m", "tenure", "--version"]
        assert subprocess.run(command, stdout=closed, stderr=subprocess.PIPE).stderr == b""


def test_the_shell_completes_the_options_of_a_command_that_is_not_loaded_yet(
    shell, monkeypatch, capsys
):
    monkeypatch.setenv("_TENURE_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", "tenure lease create --job")
    monkeypatch.setenv("COMP_CWORD", "3")
    with pytest.raises(SystemExit):
        main.run([])
    assert capsys.readouterr().out == "--jobspec\n"


def test_serve_tells_its_address_answers_there_and_stops_cleanly(shell, monkeypatch):
    token = shell.json("init")["token"]
    command = [sys.executable, "-m", "tenure", "serve", "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            monkeypatch.setenv("TENURE_URL", json.loads(process.stdout.readline())["url"])
            monkeypatch.setenv("TENURE_TOKEN", token)
            assert shell.json("whoami")["user"] == "admin"
        finally:
            process.terminate()
        assert process.communicate() == (b"", b"")
    assert process.returncode == 0


def test_serve_says_when_its_port_is_taken(shell, server):
    shell("init")
    port = server[0].rpartition(":")[2]
    assert f"port {port}: Address already in use." in shell(f"serve --port {port}", status=2)
