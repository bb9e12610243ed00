"""Where state is: which server or database a command goes to."""

import os
import re
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from tenure.core.refusal import invalid

SYSTEM_SETTINGS = Path("/etc/tenure/client.yaml")

_PASSWORD = re.compile(r"(?<=://)([^:/@]*:).*(?=@)|(password=)[^&]*")


@dataclass(frozen=True)
class Remote:
    url: str
    token: str | None = field(repr=False)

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
        return Remote(url, token or _saved_token(url))
    if not os.environ.get("TENURE_DB") and (
        server := _read(login_file()) or _read(SYSTEM_SETTINGS)
    ):
        return Remote(server.url, token or server.token)
    return database()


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


def _saved_token(url: str) -> str | None:
    """A saved token is only ever sent to the server that it was saved for."""
    saved = _read(login_file())
    return saved.token if saved and saved.url.rstrip("/") == url.rstrip("/") else None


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
    token = settings.get("token")
    return Remote(settings["url"], None if token is None else str(token))
