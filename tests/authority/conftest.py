import pytest

from tenure.authority import writer
from tests.site import Site


@pytest.fixture
def replicas(blank_site):
    """Three authorities on one database, with a clock in common and no memory in common."""
    others = [Site(blank_site.location, blank_site.clock) for _ in range(2)]
    try:
        yield [blank_site, *others]
        assert [problem for other in others for problem in other.problems()] == []
    finally:
        for other in others:
            other.close()


@pytest.fixture
def long_turns(monkeypatch):
    """However slow the machine, requests that wait together share a commit."""
    monkeypatch.setattr(writer, "_LONGEST_TURN_SECONDS", 600)
