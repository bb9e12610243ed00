"""Throw-away databases for the fuzzers that run outside pytest."""

from contextlib import contextmanager, nullcontext
from itertools import count
from tempfile import TemporaryDirectory

from tenure.authority import Authority
from tests.labs.postgres import postgres_server


@contextmanager
def new_databases(on_postgres):
    """Gives what makes an empty site and says where it is, and a folder."""
    numbers = count()
    with (
        TemporaryDirectory() as folder,
        postgres_server() if on_postgres else nullcontext() as server,
    ):

        def new_location():
            location = server.new_database() if server else f"{folder}/{next(numbers)}.db"
            Authority.create(location, lambda: 0)
            return location

        yield new_location, folder
