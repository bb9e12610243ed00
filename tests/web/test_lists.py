"""Every list is paged, and no page asks the database more as the site grows."""

from contextlib import contextmanager

import pytest
from sqlalchemy import Engine, event

from tenure.contract.maintenance import AddMaintenance
from tenure.contract.requests import RequestChange
from tenure.contract.users import CreateToken
from tenure.web.rendering import ROOT
from tests.jobs import report, run
from tests.site import asking
from tests.web.tour import Document, addresses, furnish

PAGED = (
    *("", "/allocations", "/people", "/leases", "/requests", "/statements", "/tokens", "/calendar"),
    *(f"/allocations/tides/{tab}" for tab in ("usage", "jobs", "people", "requests", "ledger")),
    *(f"/admin/{name}" for name in ("queue", "maintenance", "unmatched", "journal")),
    *("/admin/unmatched/jobs", "/people/admin"),
)
MOST_ROWS = 130


def grow(site, numbers):
    """Adds a row to each list for each number."""
    users = [f"u{n}" for n in numbers]
    allocation = {"service_units": 10, "grants": {"hpc/cpu": {}}, "members": ["admin"]}
    tides = {"name": "tides", "service_units": 10**7, "members": users}
    projects = [
        {"name": f"p{n}", "pi": f"u{n}", "allocations": [{"name": f"a{n}", **allocation}]}
        for n in numbers
    ]
    projects.append({"name": "ocean", "pi": "ana", "allocations": [tides]})
    site.apply({"users": users, "projects": projects})
    report(site, *(run(f"{n}.1", user=f"u{n}") for n in numbers))
    report(site, *(run(f"{n}.2", account=f"unknown{n}") for n in numbers))
    leasing = {"allocation": "tides", "cluster": "hpc"}
    for operation in (
        lambda n: asking(**leasing, nodes=1, start=f"+{18_000 + 10 * n}s", duration="10s"),
        lambda n: RequestChange(allocation="tides", more=1, reason="Runs"),
        lambda n: CreateToken(user="admin"),
        lambda n: AddMaintenance(cluster="large", nodes="m001", start=f"+{n + 1}h", duration="1m"),
        lambda n: asking(**leasing, nodes=4, queue=True),
    ):
        token = site.token("admin")
        for answer in [site.authority.submit(operation(n), token) for n in numbers]:
            answer.result()


@contextmanager
def counting_queries():
    queries = []

    def note(connection, cursor, statement, *rest):
        queries.append(statement)

    event.listen(Engine, "before_cursor_execute", note)
    try:
        yield queries
    finally:
        event.remove(Engine, "before_cursor_execute", note)


def queries_by_page(http, everywhere):
    counts = {}
    for address in everywhere:
        http.get(address)  # The first time, the writer loads what it keeps in memory.
        with counting_queries() as queries:
            assert http.get(address).status_code < 500, address
        counts[address] = len(queries)
    return counts


@pytest.mark.parametrize("many", [30, pytest.param(10_000, marks=pytest.mark.services)])
@pytest.mark.parametrize("database_kind", ["sqlite"])
def test_pages_ask_as_many_queries_of_many_rows_as_of_ten(blank_site, visitor_for, many):
    own, _ = furnish(blank_site)
    # The one download that is of everything fetches it a thousand at a time.
    everywhere = [address for address in addresses(own) if not address.endswith("statements.csv")]
    admin = visitor_for("admin")
    admin.timeout = 120
    grow(blank_site, range(10))
    few = queries_by_page(admin, everywhere)
    grow(blank_site, range(10, many))
    assert queries_by_page(admin, everywhere) == few
    assert min(few.values()) > 0

    for address in everywhere:
        rows = [tag for tag, _ in Document(admin.get(address).text).elements if tag == "tr"]
        assert len(rows) <= MOST_ROWS, address
    for path in PAGED:
        first = Document(admin.get(ROOT + path).text)
        assert first.next_page, path
        assert Document(admin.get(first.next_page).raise_for_status().text).text != first.text
