import pytest

from tests.testbed import TESTBED


@pytest.fixture
def site(blank_site):
    blank_site.apply(TESTBED)
    return blank_site
