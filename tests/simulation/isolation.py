"""Taking from the connectors all that a seed does not decide: clocks, ids and threads."""

import concurrent.futures
import random
import sys
import threading
import time
import uuid
from functools import cache
from types import SimpleNamespace

from tenure.authority import writer


class InlineExecutor(concurrent.futures.Executor):
    def __init__(self, *_):
        pass

    def submit(self, work, /, *arguments):
        future = concurrent.futures.Future()
        try:
            future.set_result(work(*arguments))
        except Exception as error:
            future.set_exception(error)
        return future


class IdleThread:
    """For those that renew a claim or follow a watch. The simulation does their steps itself."""

    def __init__(self, **_):
        pass

    def start(self):
        pass

    def join(self, seconds=None):
        pass


def isolate(patch, simulation):
    ids = random.Random(simulation.seed)
    patch.setattr(uuid, "uuid4", lambda: uuid.UUID(int=ids.getrandbits(128), version=4))
    patch.setattr(writer, "_LONGEST_TURN_SECONDS", float("inf"))
    clocks = SimpleNamespace(time=simulation.server_time, monotonic=simulation.true_time)
    substitute(patch, time, clocks)
    substitute(patch, threading.Thread, IdleThread)
    substitute(patch, concurrent.futures.ThreadPoolExecutor, InlineExecutor)


def substitute(patch, original, replacement, package="tenure.connectors"):
    """In each module that has imported it."""
    for module, name in _uses_of(original, package):
        patch.setattr(module, name, replacement)


@cache
def _uses_of(original, package):
    modules = [module for name, module in sys.modules.items() if name.startswith(package)]
    uses = [(m, name) for m in modules for name, value in vars(m).items() if value is original]
    assert uses, f"Nothing in {package} uses {original}"
    return uses
