import pytest

from tests.authority.quota.halves import HALVES


@pytest.fixture
def site(blank_site):
    blank_site.apply(HALVES)
    return blank_site
