"""A real server on loopback, in a thread of the test's own process."""

from contextlib import contextmanager
from threading import Thread

from tenure.api.server import Server


@contextmanager
def serving(authority, **options):
    server = Server(authority, "127.0.0.1", 0, **options)
    thread = Thread(target=server.run)
    thread.start()
    try:
        yield server.url
    finally:
        server.stop()
        thread.join()
