"""Whatever uses a database runs on SQLite, and under `make test-services` on PostgreSQL too."""

import shutil
from itertools import count

import pytest

from tenure.authority import Authority
from tests.site import SMALL_SITE, Clock, Site

_LONG_AGO = 1_700_000_000


@pytest.fixture(scope="session")
def postgres():
    from tests.labs.postgres import postgres_server

    with postgres_server() as server:
        yield server


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.services)])
def database_kind(request):
    return request.param


@pytest.fixture
def new_empty_location(database_kind, request, tmp_path):
    """Makes places where there is no Tenure database yet."""
    if database_kind == "postgres":
        server = request.getfixturevalue("postgres")

        def new_database():
            url = server.new_database()
            request.addfinalizer(lambda: server.drop_database(url))
            return url

        return new_database
    numbers = count()
    return lambda: str(tmp_path / f"site{next(numbers)}.db")


@pytest.fixture(scope="session")
def initialised_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("initialised") / "site.db"
    Authority.create(str(path), lambda: _LONG_AGO)
    return path


@pytest.fixture
def new_location(database_kind, new_empty_location, initialised_file):
    """Makes databases as `tenure init` leaves them."""

    def initialised():
        location = new_empty_location()
        if database_kind == "sqlite":
            shutil.copy(initialised_file, location)
        else:
            Authority.create(location, lambda: _LONG_AGO)
        return location

    return initialised


@pytest.fixture
def location(new_location):
    return new_location()


@pytest.fixture
def blank_site(location):
    """Every story ends with `tenure check`."""
    site = Site(location, Clock())
    try:
        yield site
        assert site.problems() == []
    finally:
        site.close()


@pytest.fixture
def site(blank_site):
    blank_site.apply(SMALL_SITE)
    return blank_site
