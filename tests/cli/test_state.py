import io
import socket
import stat

import pytest

from tenure.cli import state
from tenure.cli.state import Database, Remote


@pytest.fixture
def type_token(monkeypatch):
    return lambda token: monkeypatch.setattr("sys.stdin", io.StringIO(f"{token}\n"))


def test_each_place_gives_way_to_the_one_before_it(shell, tmp_path, monkeypatch):
    assert state.target() == Database(str(tmp_path / "data/tenure/tenure.db"))
    state.SYSTEM_SETTINGS.write_text("url: https://system.example.org")
    assert state.target() == Remote("https://system.example.org", None)
    state.save_login(Remote("https://saved.example.org", "saved-token"))
    assert state.target() == Remote("https://saved.example.org", "saved-token")
    monkeypatch.setenv("TENURE_DB", "site.db")
    assert state.target() == Database("site.db")
    monkeypatch.setenv("TENURE_URL", "https://named.example.org")
    monkeypatch.setenv("TENURE_TOKEN", "named-token")
    assert state.target() == Remote("https://named.example.org", "named-token")


def test_a_saved_token_goes_only_to_its_own_server(shell, monkeypatch):
    state.save_login(Remote("https://saved.example.org", "secret"))
    monkeypatch.setenv("TENURE_URL", "https://saved.example.org/")
    assert state.target().token == "secret"
    monkeypatch.setenv("TENURE_URL", "https://other.example.org")
    assert state.target().token is None


def test_a_database_is_shown_without_its_password():
    assert str(Database("postgresql://ana:p@ss@db:5432/t")) == "postgresql://ana:***@db:5432/t"
    assert str(Database("postgresql://db/t?password=x&a=b")) == "postgresql://db/t?password=***&a=b"
    assert str(Database("postgresql://ana@db:5432/t")) == "postgresql://ana@db:5432/t"


def test_damaged_settings_are_named(shell):
    state.SYSTEM_SETTINGS.write_text("server: https://tenure.example.org")
    assert "system.yaml: Expected a line such as `url:" in shell("whoami", status=2)


def test_only_init_creates_a_database_and_only_once(shell):
    assert "tenure init" in shell("user list", status=1)
    assert not state.default_database().exists()
    shell("init")
    assert [user["name"] for user in shell.json("user list")] == ["admin"]
    assert shell.error("init", status=1)["code"] == "conflict"


def test_a_login_is_remembered_in_private_until_logout(shell, server, type_token):
    url, token = server
    type_token(token)
    assert shell(f"login {url}/") == f"Signed in to {url} as admin.\n"
    assert stat.S_IMODE(state.login_file().stat().st_mode) == 0o600
    assert shell.json("whoami").items() >= {"user": "admin", "server": url}.items()
    assert shell.json("token create")["user"] == "admin"
    shell("logout")
    assert isinstance(state.target(), Database)


def test_a_wrong_token_is_not_saved(shell, server, type_token):
    type_token("wrong")
    assert shell.error(f"login {server[0]}", status=1)["code"] == "unauthenticated"
    assert not state.login_file().exists()


def test_with_system_settings_login_needs_no_url(shell, server, type_token):
    url, token = server
    state.SYSTEM_SETTINGS.write_text(f"url: {url}")
    assert "tenure login" in shell("whoami", status=1)
    type_token(token)
    assert shell.json("login")["server"] == url


def test_login_warns_when_a_variable_will_send_commands_elsewhere(shell, server, monkeypatch):
    monkeypatch.setenv("TENURE_TOKEN", server[1])
    monkeypatch.setenv("TENURE_DB", "site.db")
    assert "While TENURE_DB is set, commands go to site.db" in shell(f"login {server[0]}")


def test_a_server_that_is_down_exits_3(shell, monkeypatch, closed_port):
    monkeypatch.setattr("tenure.client.RETRY_PAUSES", ())
    monkeypatch.setenv("TENURE_URL", f"http://127.0.0.1:{closed_port}")
    monkeypatch.setenv("TENURE_TOKEN", "token")
    assert shell.error("lease list", status=3)["code"] == "unreachable"


@pytest.fixture
def closed_port():
    with socket.socket() as bound_but_not_listening:
        bound_but_not_listening.bind(("127.0.0.1", 0))
        yield bound_but_not_listening.getsockname()[1]
