"""The SQLite file that seeds take turns on. They share its engine, and so compiled statements."""

import shutil
import sqlite3
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

from tenure.authority import Authority
from tenure.store.database import Database

_MEMORY = Path("/dev/shm")
_INDEXES = "SELECT name, sql FROM sqlite_master WHERE type = 'index' AND sql NOT NULL ORDER BY name"
_MAY_LEASE = """EXISTS (
SELECT 1 FROM members m JOIN allocations a ON a.id = m.allocation_id
WHERE (a.id, m.user_id, a.status, m.status) = (NEW.allocation_id, NEW.user_id, 'active', 'active')
)"""
# A lease can change several times in a transaction, and these see each.
_WITNESSES = f"""
CREATE TABLE lease_changes (lease TEXT, before TEXT, after TEXT, version INTEGER, may_lease);
CREATE TRIGGER lease_added AFTER INSERT ON leases BEGIN
INSERT INTO lease_changes VALUES (NEW.id, NULL, NEW.state, NEW.version, {_MAY_LEASE}); END;
CREATE TRIGGER lease_changed AFTER UPDATE ON leases BEGIN
INSERT INTO lease_changes VALUES (NEW.id, OLD.state, NEW.state, NEW.version, {_MAY_LEASE}); END;
""" + "".join(
    f"CREATE TRIGGER no_{change}_of_{table} BEFORE {change} ON {table} "
    f"BEGIN SELECT RAISE(ABORT, 'An entry of the {table} was changed'); END;"
    for table in ("ledger", "journal")
    for change in ("update", "delete")
)


class Store:
    def __init__(self, folder):
        self.location, self._blank = f"{folder}/site.db", f"{folder}/blank.db"
        Authority.create(self._blank, lambda: 1)
        with closing(sqlite3.connect(self._blank)) as connection:
            connection.executescript(_WITNESSES)
            # They were made in any order, and among equals SQLite's choice goes by that.
            for name, statement in connection.execute(_INDEXES).fetchall():
                connection.executescript(f"DROP INDEX {name}; {statement}")
        shutil.copy(self._blank, self.location)
        self.database = Database(self.location)

    def reset(self):
        self.database.close()
        shutil.copy(self._blank, self.location)


@contextmanager
def temporary_store():
    with tempfile.TemporaryDirectory(dir=_MEMORY if _MEMORY.is_dir() else None) as folder:
        store = Store(folder)
        try:
            yield store
        finally:
            store.database.close()
