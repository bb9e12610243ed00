import os

import pytest

from tenure.authority import LOCAL, Authority
from tenure.cli import state
from tenure.contract.users import CreateToken
from tests.cli.shell import Shell
from tests.servers import serving


@pytest.fixture
def shell(tmp_path, monkeypatch, capsys):
    """A new user's shell, in an empty folder, with no settings and no database."""
    for name in [name for name in os.environ if name.startswith("TENURE_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr(state, "SYSTEM_SETTINGS", tmp_path / "system.yaml")
    monkeypatch.chdir(tmp_path)
    return Shell(capsys)


@pytest.fixture
def server(location):
    """The URL of an empty site, and its administrator's token."""
    with Authority(location) as authority, serving(authority) as url:
        yield url, authority.call(CreateToken(user="admin"), LOCAL).token


@pytest.fixture(params=["database", "server"])
def tenure(request, shell, location, monkeypatch):
    """A shell on an empty site. Each test runs on a local database, then against a server."""
    if request.param == "server":
        url, token = request.getfixturevalue("server")
        monkeypatch.setenv("TENURE_URL", url)
        monkeypatch.setenv("TENURE_TOKEN", token)
    else:
        monkeypatch.setenv("TENURE_DB", location)
    return shell
