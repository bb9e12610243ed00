import pytest

from tests.connectors.handlers.rig import Rig


@pytest.fixture
def rig(site, tmp_path):
    """In no story does a run begin while anything of an earlier one lives."""
    rig = Rig(site, tmp_path / "handlers")
    rig.connect()
    yield rig
    rig.wait_for_handlers()
    assert rig.overlaps() == ""
