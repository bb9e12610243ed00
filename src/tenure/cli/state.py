"""Where state is: which server or database a command goes to."""

import os
import re
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path

from tenure.core.refusal import invalid

SYSTEM_SETTINGS = Path("/etc/tenure/client.yaml")

_PASSWORD = re.compile(r"(?<=://)([^:/@]*:).*(?=@)|(password=)[^&]*")


@dataclass(frozen=True)
class Remote:
    url: str
    token: str | None = field(repr=False)
    # Without a token, MUNGE identifies the caller.
    munge_socket: str | None = None

    def __str__(self) -> str:
        return self.url


@dataclass(frozen=True)
class Database:
    location: str

    def __str__(self) -> str:
        return _PASSWORD.sub(r"\1\2***", self.location)


def target() -> Remote | Database:
    url, token = os.environ.get("TENURE_URL"), os.environ.get("TENURE_TOKEN")
    if url:
        token = token or _saved_for(url, login_file()).token
        return (
            Remote(url, token) if token else replace(_saved_for(url, SYSTEM_SETTINGS), token=None)
        )
    if not os.environ.get("TENURE_DB") and (
        server := _read(login_file()) or _read(SYSTEM_SETTINGS)
    ):
        return replace(server, token=token or server.token)
    return database()


def has_site() -> bool:
    """Whether a server or a database has been named, or the default database made."""
    return target() != Database(str(default_database())) or default_database().exists()


def database() -> Database:
    """For commands that need the database itself, whatever server is named."""
    return Database(os.environ.get("TENURE_DB") or str(default_database()))


def default_database() -> Path:
    from platformdirs import user_data_path

    return user_data_path("tenure") / "tenure.db"


def login_file() -> Path:
    from platformdirs import user_config_path

    return user_config_path("tenure") / "client.yaml"


def save_login(server: Remote) -> None:
    from tenure.formats.documents import dump_yaml

    path = login_file()
    path.parent.mkdir(parents=True, exist_ok=True)
    # A temporary file has mode 600 from its first byte.
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, delete=False) as file:
        file.write(dump_yaml({"url": server.url, "token": server.token}))
    Path(file.name).replace(path)


def _saved_for(url: str, path: Path) -> Remote:
    """What is saved is only ever used with the server that it was saved for."""
    saved = _read(path)
    return saved if saved and saved.url.rstrip("/") == url.rstrip("/") else Remote(url, None)


def _read(path: Path) -> Remote | None:
    if not path.exists():
        return None
    from tenure.formats.documents import load_yaml
    from tenure.formats.files import read_text
    from tenure.formats.places import located

    text = read_text(path)
    with located(str(path)):
        settings = load_yaml(text)
        if not isinstance(settings, dict) or not isinstance(settings.get("url"), str):
            raise invalid("Expected a line such as `url: https://tenure.example.org`.")
    token, socket = (settings.get(key) for key in ("token", "munge_socket"))
    return Remote(settings["url"], token and str(token), socket and str(socket))
