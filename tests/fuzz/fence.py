"""Keeps generated input from making this process reach a host, run a command or open a file."""

import os
import sys
import zoneinfo
from contextlib import contextmanager
from functools import cache
from pathlib import Path

_OUTWARD = {
    *("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"),
    *("subprocess.Popen", "os.exec", "os.posix_spawn", "os.system"),
}
_PROJECT = str(Path(__file__).parents[2])
_standing = []


@contextmanager
def fence(*folders):
    """Gives the list of attempts that were stopped. Code and time zones may still be read."""
    _watch()
    roots = (*folders, _PROJECT, *sys.path, *zoneinfo.TZPATH, sys.pycache_prefix)
    stopped = []
    _standing.append((tuple(os.path.abspath(root) for root in roots if root), stopped))  # noqa: PTH100
    try:
        yield stopped
    finally:
        _standing.pop()


@cache
def _watch():
    sys.addaudithook(_stop)  # A hook can never be removed.


def _stop(event, arguments):
    if not _standing or not (event == "open" or event in _OUTWARD):
        return
    roots, stopped = _standing[-1]
    if event == "open":
        file = arguments[0]
        if isinstance(file, int) or os.path.abspath(os.fsdecode(file)).startswith(roots):  # noqa: PTH100
            return
    stopped.append(f"{event} {arguments[:2]}")
    raise PermissionError(13, "Outside the fence")
