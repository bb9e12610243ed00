import pytest

from tests.connectors.handlers.puppet import Puppet
from tests.connectors.handlers.rig import Rig
from tests.testbed import TESTBED


@pytest.fixture
def rig(site, tmp_path):
    """In no story does a run begin while anything of an earlier one lives."""
    rig = Rig(site, tmp_path / "handlers")
    rig.connect()
    yield rig
    rig.wait_for_handlers()
    assert rig.overlaps() == ""


@pytest.fixture
def puppet(blank_site):
    """On the testbed, with its devices and pools."""
    blank_site.apply(TESTBED)
    return Puppet(blank_site)
