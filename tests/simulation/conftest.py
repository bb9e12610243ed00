import pytest

from tests.simulation.store import temporary_store


@pytest.fixture(scope="session")
def store():
    with temporary_store() as store:
        yield store
