"""Opening SQLite and PostgreSQL, each with the settings that Tenure relies on."""

import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec
from sqlalchemy import URL, Engine, QueuePool, create_engine
from sqlalchemy.exc import ArgumentError

from tenure.core.refusal import Refusal, invalid
from tenure.store.seal import BACKUP_ID

LOCK_TIMEOUT_SECONDS = 30

# Without these, a host that has vanished is waited for during a quarter of an hour.
_POSTGRES_PATIENCE = {
    "connect_timeout": "10",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "keepalives_count": "5",
    "tcp_user_timeout": "15000",
}
_MEANT_FOR_A_SERVER = re.compile(
    r"://|^postgres(ql)?:|^\s*(host|hostaddr|port|dbname|user|password|service)\s*=", re.IGNORECASE
)
_URL_ADVICE = "Write the database URL like postgresql://user@host:5432/name, and a % in it as %25."


def is_for_postgres(location: str) -> bool:
    """Also if it is miswritten, so that no file is made of it, with a password in its name."""
    return bool(_MEANT_FOR_A_SERVER.search(location))


def without_secrets(url: str) -> str:
    return re.sub(r"(://[^:@/]*:)[^@/]*@", r"\1***@", url).partition("?")[0]


def postgres_engine(url: str) -> Engine:
    given = _parameters_in(url)
    options = (
        f"-c lock_timeout={LOCK_TIMEOUT_SECONDS}s -c synchronous_commit=on "
        f"-c idle_in_transaction_session_timeout=1h {given.get('options', '')}"
    )
    fixed = {"options": options, "client_encoding": "utf8", "fallback_application_name": "tenure"}
    try:
        return _engine(URL.create("postgresql+psycopg", query=_POSTGRES_PATIENCE | given | fixed))
    except ArgumentError:
        raise invalid(_URL_ADVICE) from None


def _parameters_in(url: str) -> dict[str, Any]:
    if not url.startswith(("postgresql://", "postgres://")):
        raise invalid("A database is named by the path of a file, or by a postgresql:// URL.")
    # Part of the password would be taken for a host or a name, and shown.
    if re.search("[@/].*@", url.partition("://")[2]):
        raise invalid("In the database URL's user and password, write @ as %40 and / as %2F.")
    try:
        from psycopg import ProgrammingError
        from psycopg.conninfo import conninfo_to_dict
    except ImportError:
        raise invalid("PostgreSQL needs a driver: pip install 'tenure[postgres]'.") from None
    try:
        return conninfo_to_dict(url)
    except (ProgrammingError, UnicodeError) as error:
        # Its other complaints may quote the password.
        cause = str(error).strip() if "URI query parameter" in str(error) else None
        raise invalid(f"The database URL is wrong: {cause}." if cause else _URL_ADVICE) from None


def sqlite_engine(path: Path, create: bool) -> Engine:
    # Without these, the driver looks for an adapter in vain for each such value that it binds.
    sqlite3.register_adapter(type(None), lambda _: None)
    sqlite3.register_adapter(bool, int)

    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(
            f"{path.as_uri()}?mode=rw", LOCK_TIMEOUT_SECONDS, uri=True, check_same_thread=False
        )
        try:
            connection.executescript(
                "PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON; "
                "PRAGMA temp_store=MEMORY; PRAGMA cache_size=-16000"
            )
            # Even a read may write what has fallen due, and so would break the seal.
            if connection.execute("PRAGMA application_id").fetchone() == (BACKUP_ID,):
                raise invalid(f"{path} is a backup. Make a database of it with `tenure restore`.")
        except (sqlite3.Error, Refusal):
            connection.close()
            raise
        return connection

    try:
        if path.is_dir():
            raise invalid(f"{path} is a directory. Name a file in it, such as tenure.db.")
        if create and not _has_content(path):
            if log := unmerged_log(path):
                raise Refusal(
                    "conflict",
                    f"{log} has the latest writes of a database that was at {path}. Nothing was "
                    "changed. Stop its server, and move the log with that database or delete it.",
                )
            path.parent.mkdir(parents=True, exist_ok=True)
            # Whoever can open the file is an administrator.
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
            with closing(connect()) as connection:
                connection.execute("PRAGMA journal_mode=WAL")
        if not path.exists():
            raise missing(str(path))
    except (OSError, sqlite3.Error) as error:
        raise invalid(f"Cannot use {path}: {getattr(error, 'strerror', error)}.") from None
    return _engine("sqlite://", creator=connect)


def unmerged_log(path: Path) -> Path | None:
    """The write-ahead log of a SQLite file that is in use, or whose last user was killed."""
    log = Path(f"{path.resolve()}-wal")
    return log if _has_content(log) else None


def missing(name: str) -> Refusal:
    return Refusal(
        "not_found",
        f"There is no Tenure database at {name}. "
        "Run `tenure init`, or set TENURE_DB or TENURE_URL.",
    )


def _has_content(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0


def _engine(url: Any, **options: Any) -> Engine:
    return create_engine(
        url,
        isolation_level="AUTOCOMMIT",
        poolclass=QueuePool,
        pool_size=8,
        max_overflow=-1,
        hide_parameters=True,
        json_serializer=lambda value: msgspec.json.encode(value).decode(),
        json_deserializer=msgspec.json.decode,
        **options,
    )
