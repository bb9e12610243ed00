"""Ways to make requests meet: at the database's lock, or in one commit."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Barrier, Event

from tenure.authority import LOCAL
from tenure.core.refusal import Refusal

PATIENCE_SECONDS = 60


def outcome(future):
    """The reply, or whatever was raised in its place."""
    return future.exception(PATIENCE_SECONDS) or future.result()


def code_of(answer):
    if isinstance(answer, Refusal):
        return answer.code
    return type(answer).__name__ if isinstance(answer, Exception) else "done"


def race(sites, requests, key=None):
    """Deals the requests out among the sites, and releases them all from one barrier."""
    barrier = Barrier(len(requests))

    def run(site, request):
        barrier.wait(PATIENCE_SECONDS)
        return site.call(request, key=key)

    with ThreadPoolExecutor(len(requests)) as pool:
        futures = [
            pool.submit(run, sites[number % len(sites)], request)
            for number, request in enumerate(requests)
        ]
    return [outcome(future) for future in futures]


@contextmanager
def writer_paused(site):
    """Whatever is submitted meanwhile is waiting together when the writer goes on."""
    paused, resumed = Event(), Event()

    def pause(_):
        paused.set()
        resumed.wait(PATIENCE_SECONDS)

    site.authority._writer.submit(pause)
    assert paused.wait(PATIENCE_SECONDS)
    try:
        yield
    finally:
        resumed.set()


def in_one_commit(site, *requests, key=None):
    """Needs the fixture `long_turns`. A function stands for a handler, and is given the turn."""
    authority = site.authority
    with writer_paused(site):
        futures = [
            authority._writer.submit(each) if callable(each) else authority.submit(each, LOCAL, key)
            for each in requests
        ]
    return [outcome(future) for future in futures]
