"""A run of a handler outlasts the pass that began it, and tells the authority its own result."""

import logging
import os
import socket
import uuid
from collections.abc import Callable
from concurrent.futures import Future
from functools import cache
from pathlib import Path
from threading import Thread
from typing import Any, TypeVar

import msgspec

from tenure.authority import Authority
from tenure.authority.provisioning.finishing import finish
from tenure.authority.provisioning.runs import Result, Run, Runner
from tenure.connectors.handlers.process import execute, storable
from tenure.core.refusal import Refusal, Unreachable

log = logging.getLogger(__name__)

T = TypeVar("T")


@cache
def this_runner() -> Runner:
    """Where this process's id has its meaning, the id, and what tells it from a later namesake."""
    namespace = Path("/proc/self/ns/pid")
    where = f"{socket.gethostname()} {namespace.readlink() if namespace.is_symlink() else ''}"
    return [where, os.getpid(), uuid.uuid4().hex]


def is_gone(runner: Runner) -> bool:
    """Whether the process has surely died, and so its watchdogs have killed its handlers."""
    (where, pid, _), (here, own_pid, _) = runner, this_runner()
    if where != here or runner == this_runner():
        return False
    try:
        os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return bool(pid == own_pid) or _is_zombie(pid)


def _is_zombie(pid: int) -> bool:
    try:
        return "\nState:\tZ" in Path(f"/proc/{pid}/status").read_text(errors="replace")
    except OSError:
        return False


def in_background(work: Callable[[], T]) -> Future[T | None]:
    """The result is None if the work failed."""
    future = Future[T | None]()

    def guarded() -> None:
        result = None
        try:
            result = work()
        except (Refusal, Unreachable) as error:
            log.warning("A handler's result could not be stored, so it will run again: %s", error)
        finally:
            future.set_result(result)

    # Not a pool's thread, for which a server that is stopping would wait.
    Thread(target=guarded, name="tenure-handler", daemon=True).start()
    return future


def carry_out(authority: Authority, run: Run) -> Result:
    if command := run.handlers.command(run.step.operation):
        _, error, stdout, stderr = execute(command, run.document)
        outputs = {_as_text(name): _as_text(value) for name, value in answer_in(stdout).items()}
        result = Result(error, stdout, stderr, outputs)
    else:
        result = Result("it is no longer in the cluster's settings.")
    authority.write(lambda tx: finish(tx, run, result))
    return result


def answer_in(stdout: str) -> dict[str, Any]:
    """The JSON object with which the output ends, if one begins a line."""
    _, brace, rest = f"\n{stdout}".rpartition("\n{")
    try:
        return msgspec.json.decode(brace + rest, type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError):
        return {}


def _as_text(value: object) -> str:
    return storable(value if isinstance(value, str) else msgspec.json.encode(value).decode())
