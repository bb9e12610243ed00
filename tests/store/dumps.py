"""A site as text: a line about the dump, then a line for each row, without its nulls."""

import json
from collections import defaultdict
from contextlib import closing
from pathlib import Path

from packaging.version import Version

from tenure.authority import backups
from tenure.contract.allocations import ListAllocations
from tenure.contract.leases import ListLeases
from tenure.contract.requests import ListRequests
from tenure.contract.site import ExportSite
from tenure.contract.usage import ListJobs
from tenure.store import schema
from tenure.store.database import Database
from tests.site import asking

RELEASES = Path(__file__).with_name("releases")
DUMPS = sorted(RELEASES.glob("*.jsonl"), key=lambda path: Version(path.stem))
# It was made with this idempotency key.
KEPT_REQUEST, KEY = asking(cluster="hpc", allocation="tides", on="n1", id="active"), "first"


def told_by(site):
    """What a release answers. Every later one must say the same of its dump, and may say more."""
    listings = (ListLeases(all=True), ListAllocations(), ListJobs(), ListRequests())
    return {
        type(listing).__name__: [row.model_dump(mode="json") for row in site.all(listing)]
        for listing in listings
    } | {"ExportSite": site.call(ExportSite()).model_dump(mode="json")}


def rows_in(location):
    with closing(Database(location)) as database, database.reading() as connection:
        return {
            table.name: [
                {str(name): value for name, value in row.items() if value is not None}
                for row in connection.execute(
                    table.select().order_by(*table.primary_key)
                ).mappings()
            ]
            for table in schema.tables_in(connection).sorted_tables
        }


class Dump:
    def __init__(self, path):
        self.about, *lines = map(json.loads, path.read_text().splitlines())
        self.rows = defaultdict(list)
        for table, row in lines:
            self.rows[table].append(row)

    @staticmethod
    def write(path, about, location):
        rows = ([table, row] for table, rows in rows_in(location).items() for row in rows)
        lines = (json.dumps(line, separators=(",", ":")) + "\n" for line in (about, *rows))
        path.write_text("".join(lines))

    def load(self, location):
        """The database is then as the dump's release left it."""

        def pages(table):
            nulls = dict.fromkeys(column.name for column in table.columns if column.nullable)
            if rows := self.rows[table.name]:
                yield [nulls | row for row in rows]

        with closing(Database(location, create=True)) as database, database.writing() as connection:
            schema.upgrade(connection, self.about["revision"])
            backups.fill(connection, schema.tables_in(connection), pages)
        return location
