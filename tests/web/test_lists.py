"""Every list is paged, and no page asks the database more as the site grows."""

from contextlib import closing, contextmanager

import pytest
from sqlalchemy import Engine, create_engine, event, func, select

from tenure.store import tables as t
from tenure.store.tables.access import maintenance
from tenure.store.tables.requests import requests
from tenure.store.tables.usage import jobs
from tenure.web.rendering import ROOT
from tests.labs.browser import link_for
from tests.servers import serving
from tests.site import Site
from tests.web.tour import Document, addresses, furnish
from tests.web.visitors import Visitor

PAGED = (
    *("", "/allocations", "/people", "/leases", "/requests", "/statements", "/tokens", "/calendar"),
    *(f"/allocations/tides/{tab}" for tab in ("usage", "jobs", "people", "requests", "ledger")),
    *(f"/admin/{name}" for name in ("queue", "maintenance", "unmatched", "journal")),
    *("/admin/unmatched/jobs", "/people/admin"),
)
MOST_ROWS = 130


def grow(site, numbers):
    """Copies a row of each list for each number. The operations would need minutes for as many."""
    engine = create_engine(f"sqlite:///{site.location}")
    with engine.begin() as database:

        def first(table, **equal):
            return dict(database.execute(table.select().filter_by(**equal)).mappings().first())

        def copy(table, like, **changes):
            """In a change, `{}` stands for the number."""
            row, counter = first(table, **like), "seq" if table is t.journal else "serial"
            rows = [row | {k: v.format(n) for k, v in changes.items()} for n in numbers]
            if counter in table.c:
                last = database.execute(select(func.max(table.c[counter]))).scalar()
                rows = [row | {counter: last + n} for n, row in enumerate(rows, 1)]
            database.execute(table.insert(), rows)

        tides = {"allocation_id": first(t.allocations, name="tides")["id"]}
        admin = {"user_id": first(t.users, name="admin")["id"]}
        copy(t.users, {"name": "ben"}, id="u{}", name="u{}")
        copy(t.projects, {"name": "ocean"}, id="p{}", name="p{}", pi_id="u{}")
        names = dict.fromkeys(("id", "name", "lower_name"), "a{}")
        copy(t.allocations, {"name": "tides"}, **names, project_id="p{}")
        copy(t.balances, tides, allocation_id="a{}")
        copy(t.members, tides, id="m{}", user_id="u{}")
        copy(t.members, tides, id="n{}", allocation_id="a{}", **admin)
        copy(t.ledger, tides | {"kind": "charge"}, user_id="u{}")
        copy(jobs, tides, id="j{}", user_id="u{}")
        copy(jobs, {"allocation_id": None}, id="k{}", account="unknown{}")
        copy(t.leases, {"id": "tides-waiting"}, id="w{}")
        copy(requests, tides | {"state": "pending"}, id="r{}")
        copy(t.tokens, admin, id="t{}", digest="{}")
        copy(maintenance, {}, id="x{}")
        copy(t.journal, {"action": "user.add"})
    engine.dispose()
    site.restart()


@contextmanager
def as_administrator(site):
    with serving(site.authority) as url, Visitor(url) as http:
        http.timeout = 300
        http.get(link_for(site.authority, "admin")).raise_for_status()
        yield http


def queries_by_page(http, everywhere):
    counts, queries = {}, []

    def note(connection, cursor, statement, *rest):
        queries.append(statement)

    event.listen(Engine, "before_cursor_execute", note)
    try:
        for address in everywhere:
            queries.clear()
            answer = http.get(address)
            counts[address] = len(queries)
            assert answer.status_code < 500, address
            assert answer.text.count("<tr") <= MOST_ROWS, address
    finally:
        event.remove(Engine, "before_cursor_execute", note)
    return counts


@pytest.mark.services
@pytest.mark.parametrize("database_kind", ["sqlite"])
def test_pages_ask_as_many_queries_of_10_000_rows_as_of_10(location):
    with closing(Site(location)) as site:
        # The one download that is of everything fetches it a thousand at a time.
        everywhere = [a for a in addresses(furnish(site)[0]) if not a.endswith("statements.csv")]
        grow(site, range(10))
        with as_administrator(site) as admin:
            few = queries_by_page(admin, everywhere)
        grow(site, range(10, 10_000))
        with as_administrator(site) as admin:
            assert queries_by_page(admin, everywhere) == few
            assert min(few.values()) > 0
            for path in PAGED:
                first = Document(admin.get(ROOT + path).text)
                assert first.next_page, path
                second = Document(admin.get(first.next_page).raise_for_status().text)
                assert "First page" in second.text
