"""Running a generator in a process of its own, so that a second core works one item ahead."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from multiprocessing.connection import Connection
from typing import TypeVar

from tenure.core.refusal import Refusal, Unreachable

T = TypeVar("T")


def ahead(generate: Callable[[], Iterable[T]]) -> Generator[T, None, None]:
    """Gives its items, and raises its refusal. Both it and they must bear pickling."""
    # Not forked, since this process has threads and may have a database open.
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_send_all, args=(generate, sender), daemon=True)
    with closing(sender), _safe_path():
        process.start()
    try:
        while True:
            match receiver.recv():
                case "item", item:
                    yield item
                case "refusal", document:
                    raise Refusal.from_json(document)
                case _:
                    return
    except (EOFError, OSError):
        raise Unreachable("The process that was reading the file has stopped.") from None
    finally:
        process.kill()
        process.join()
        receiver.close()


@contextmanager
def _safe_path() -> Iterator[None]:
    """Or the new Python would import a script of the working directory in place of a library."""
    was = os.environ.get("PYTHONSAFEPATH", "")
    os.environ["PYTHONSAFEPATH"] = "1"
    try:
        yield
    finally:
        os.environ["PYTHONSAFEPATH"] = was


def _send_all(generate: Callable[[], Iterable[object]], sender: Connection) -> None:
    # Ctrl-C is for the parent to act on, and a broken pipe means that the parent has gone.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(BrokenPipeError):
        try:
            for item in generate():
                sender.send(("item", item))
        except Refusal as refusal:
            sender.send(("refusal", refusal.to_json()))
        else:
            sender.send(("end", None))
