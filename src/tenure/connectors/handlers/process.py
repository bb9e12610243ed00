"""Running one command: with a deadline, bounded output, and no life after its server's."""

import os
import selectors
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

import msgspec

from tenure.authority.provisioning.registry import Command
from tenure.core.refusal import quoted
from tenure.core.times import show_duration

MOST_KEPT = 16 << 10
# If the server has this variable, it runs only programs beneath the folder that it names.
CONFINEMENT = "TENURE_HANDLERS"
_WITHHELD = ("TENURE_DB", "TENURE_TOKEN")
_LOOK_SECONDS = 0.05
_CHUNK = 1 << 20

# Leaves a watchdog in the command's process group, which kills the group if the pipe $1 closes
# with no line sent, as when the server dies, or after $2 seconds, should the server be frozen.
# The command's words are arguments of this script, and never part of its text.
_WATCHED = """
( { trap '' HUP INT TERM
    stop() { kill -TERM 0; sleep 1; kill -KILL 0; }
    sleep "$2" & timer=$!
    { if read -r _ <"/dev/fd/$1"; then kill -KILL "$timer"; else stop; fi; } &
    wait "$timer" && stop
  } </dev/null >/dev/null 2>&1 & )
shift 2
exec "$@"
"""


class Exit(NamedTuple):
    # None if it was killed, or never began.
    status: int | None
    error: str | None
    stdout: str = ""
    stderr: str = ""


def objection_to(command: Command) -> str | None:
    """Why this server cannot run the command, or may not."""
    directory = Path(command.directory or ".").absolute()
    if not directory.is_dir():
        return f"the server has no directory {directory}."
    if not (program := _program(command)):
        return f"the server has no program {quoted(command.words[0], 200)} that it can run."
    if allowed := os.environ.get(CONFINEMENT):
        for path in (program, directory):
            if not Path(path).resolve().is_relative_to(Path(allowed).resolve()):
                return f"{path} is outside {allowed}, the server's {CONFINEMENT}."
    return None


def execute(command: Command, document: dict[str, Any], most_kept: int = MOST_KEPT) -> Exit:
    """After a failure nothing of its process group is left. After a success, a daemon may be."""
    if objection := objection_to(command):
        return Exit(None, objection)
    try:
        watched, lifeline = os.pipe()
        with os.fdopen(watched), os.fdopen(lifeline, "wb", buffering=0) as to_watchdog:
            ended = _supervise(_spawn(command, document, watched), command.timeout, most_kept)
            if not ended.error:
                to_watchdog.write(b"\n")
            return ended
    except OSError as error:
        return Exit(None, f"it could not be run: {error.strerror}.")


def storable(text: str) -> str:
    """PostgreSQL takes no NUL."""
    return text.replace("\0", "\ufffd")


def _program(command: Command) -> str | None:
    """A path is relative to the directory. A bare name is sought on PATH, and then there."""
    name, directory = command.words[0], Path(command.directory or ".").absolute()
    return ("/" not in name and shutil.which(name)) or shutil.which(directory / name)


def _spawn(command: Command, document: dict[str, Any], watched: int) -> subprocess.Popen[bytes]:
    script = ["/bin/sh", "-c", _WATCHED, "tenure", str(watched), str(command.timeout + 1)]
    # From a file, so that it makes no difference whether the command reads it, or when.
    with tempfile.TemporaryFile() as stdin:
        stdin.write(msgspec.json.encode(document) + b"\n")
        stdin.seek(0)
        return subprocess.Popen(
            [*script, str(_program(command)), *command.words[1:]],
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=command.directory,
            env={name: value for name, value in os.environ.items() if name not in _WITHHELD},
            pass_fds=[watched],
            start_new_session=True,
        )


def _supervise(process: subprocess.Popen[bytes], timeout: int, most_kept: int) -> Exit:
    assert process.stdout
    assert process.stderr
    with process:
        try:
            printed = _follow(process, [process.stdout, process.stderr], timeout, most_kept)
        finally:
            if (status := process.poll()) != 0:
                _stop(process)
    if status is None:
        return Exit(None, f"it was killed after {show_duration(timeout)}.", *printed)
    if status < 0:
        return Exit(None, f"it died of signal {-status}.", *printed)
    return Exit(status, f"it exited with status {status}." if status else None, *printed)


def _stop(process: subprocess.Popen[bytes]) -> None:
    """It is asked first, so that it can stop children that have left its group, as Ansible's do."""
    with suppress(ProcessLookupError):
        if process.returncode is None:
            os.killpg(process.pid, signal.SIGTERM)
            time.sleep(1)
        os.killpg(process.pid, signal.SIGKILL)


def _follow(
    process: subprocess.Popen[bytes], pipes: list[IO[bytes]], timeout: int, most_kept: int
) -> list[str]:
    """The end of each stream. A child that keeps a pipe open is not waited for."""
    deadline = time.monotonic() + timeout
    tails = {pipe.fileno(): b"" for pipe in pipes}
    with selectors.DefaultSelector() as selector:
        for descriptor in tails:
            selector.register(descriptor, selectors.EVENT_READ)
        has_exited = False
        while selector.get_map() and not has_exited and time.monotonic() < deadline:
            # One read empties a pipe, so one more round after the exit gets all that it wrote.
            has_exited = process.poll() is not None
            for key, _ in selector.select(0 if has_exited else _LOOK_SECONDS):
                if chunk := os.read(key.fd, _CHUNK):
                    tails[key.fd] = (tails[key.fd] + chunk)[-most_kept:]
                else:
                    selector.unregister(key.fd)
    with suppress(subprocess.TimeoutExpired):
        process.wait(max(0, deadline - time.monotonic()))
    return [storable(tail.decode(errors="replace")) for tail in tails.values()]
