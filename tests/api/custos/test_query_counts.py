"""No list, under /v1 or at the root, asks the database more as it grows."""

from contextlib import contextmanager
from functools import partial

from sqlalchemy import Engine, event

from tenure.api.custos.paths import PATHS
from tenure.contract import all_operations
from tenure.contract.allocations import ListAllocations
from tenure.contract.custos.operations import Create, GetAll, GetPage
from tenure.contract.delegations import OfferDelegation
from tenure.contract.maintenance import AddMaintenance
from tenure.contract.operation import Listing
from tenure.contract.requests import RequestAllocation
from tenure.contract.slices import CreateSlice
from tenure.contract.usage import MapAccount, RecordJobs
from tenure.contract.users import CreateToken
from tenure.store.tables import allocations, balances, grants, leases, members
from tenure.store.tables.provisioning import handler_runs
from tests.api.custos.client import YEAR

FEW, MANY, ALLOCATIONS = 10, 20, 10_000
ITS_TABLES = (balances, members, grants)


def grow(site, numbers):
    """Adds a row to every list. Lists under a parent are those of the records numbered 0."""

    def add(collection, where=None, **body):
        site.call(Create(collection=collection, where=where or {}, body=body))

    for n in numbers:
        add("organizations", id=f"o{n}", name="U")
        add("users", id=f"u{n}", email=f"person{n}@example.org", organization_id=f"o{n}")
        add("projects", id=f"p{n}", title="Waves", project_pi_id=f"u{n}")
        add("clusters", id=f"c{n}", name=f"cluster{n}")
        add("resources", id=f"r{n}", name=f"part{n}", resource_type="cpu")
        add("rates", compute_allocation_resource_id="r0", **YEAR)
        add("allocations", id=f"a{n}", name="Waves", project_id=f"p{n}", compute_cluster_id="hpc")
        for i, j in sorted({(0, n), (n, 0)}):
            ids = {"compute_allocation_id": f"a{i}"}
            add("logins", compute_cluster_id=f"c{i}", user_id=f"u{j}", local_username=f"l{j}")
            add("mappings", {"allocation_id": f"a{i}"}, compute_allocation_resource_id=f"r{j}")
            add("memberships", id=f"m{i}-{j}", user_id=f"u{j}", **ids)
            add("usages", user_id=f"u{j}", used_su_amount=1, **ids)
            add("change_requests", id=f"q{i}-{j}", requester_id=f"u{j}", **ids)
        for i, j in sorted({(0, n), (n, 0)}):
            add(
                "overrides",
                compute_allocation_membership_id=f"m0-{i}",
                compute_allocation_resource_id=f"r{j}",
            )
        add("diffs", compute_allocation_id="a0", diff_type="NOTE", status="ACTIVE")
        add("events", compute_allocation_change_request_id="q0-0", event_type="NOTE")
        site.call(RequestAllocation(project=f"p{n}", name="next", service_units="1", reason="Runs"))
        site.call(CreateToken(user=f"u{n}"))
        site.call(MapAccount(cluster=f"c{n}", account="known", allocation=f"a{n}"))
        runs = [
            (id_, id_, 1, 1, 2, 1, "COMPLETED", "", account, f"l{n}", "", "", "", "", None, {}, {})
            for id_, account in (("1", "known"), ("2", "unknown"))
        ]
        site.call(RecordJobs(cluster=f"c{n}", runs=runs))
        site.call(AddMaintenance(cluster=f"c{n}"))
        site.call(
            OfferDelegation(name=f"d{n}", cluster="hpc", allocation="a0", caps=[{"on": "n4"}])
        )
        one_machine = {"duration": "1h", "machines": [{"name": "a", "cpus": 1}]}
        site.call(
            CreateSlice(allocation="tides", user="ana", cluster="hpc", start="+9d", **one_machine)
        )
        site.authority.write(log_a_handler_run)
        site.lease(allocation="tides", cpus="1")
        site.lease(allocation="tides", nodes=5, queue=True)
    kinds = [{"names": f"k{n}", "cpus": n + 1} for n in range(numbers.stop)]
    site.apply(f"clusters: [{{name: cluster0, nodes: {kinds}}}]")


def log_a_handler_run(tx):
    first = tx.rows(leases)[0]
    run = {
        "operation": "create",
        "attempt": 1,
        "runner": {},
        "started": 1,
        "deadline": 2,
        "outcome": "done",
    }
    tx.add(handler_runs, lease_id=first.id, cluster_id=first.cluster_id, finished=2, **run)


def multiply(site, count):
    """Copies of the allocation a0, each with a member and a grant. Requests would take a minute."""

    def copy(tx):
        for table, key in ((allocations, "id"), *((t, "allocation_id") for t in ITS_TABLES)):
            model = tx.rows(table, **{key: "a0"})[0]._asdict()
            model.pop("serial", None)
            own = model.keys() & {"id", "name", "lower_name", "allocation_id"}
            model |= dict.fromkeys(model.keys() & {"granted", "charged"}, 0)
            rows = [model | dict.fromkeys(own, f"copy{n}") for n in range(count)]
            tx.execute(table.insert(), rows)

    site.authority.write(copy)


@contextmanager
def counting():
    statements = []

    def count(connection, cursor, statement, *_):
        statements.append(statement)

    event.listen(Engine, "before_cursor_execute", count)
    try:
        yield statements
    finally:
        event.remove(Engine, "before_cursor_execute", count)


def lists(site, custos):
    parents = {"allocation": "a0", "cluster": "c0", "user": "u0", "resource": "r0"}
    ids = {f"{name}_id": id_ for name, id_ in parents.items()}
    parents["lease"] = site.authority.read(lambda tx: tx.rows(leases)[0].id)
    ids |= {"member_id": "m0-0", "request_id": "q0-0"}
    for path, _, kinds in PATHS:
        if {GetAll, GetPage} & set(kinds):
            yield path, partial(custos.get, path.format(**ids))
    for kind in all_operations():
        if issubclass(kind, Listing):
            required = (name for name, field in kind.model_fields.items() if field.is_required())
            listing = kind(**{name: parents[name] for name in required})
            yield kind.route.path, lambda listing=listing: site.call(listing).items


def measure(site, custos):
    rows, queries = {}, {}
    site.token("admin")
    custos.get("/users")  # The first call with a token looks it up once more.
    for path, fetch in lists(site, custos):
        with counting() as statements:
            found = fetch()
        rows[path] = len(found["items"] if isinstance(found, dict) else found)
        queries[path] = len(statements)
    return rows, queries


def test_every_list_runs_as_many_queries_for_many_rows_as_for_few(site, custos):
    grow(site, range(FEW))
    few_rows, few_queries = measure(site, custos)
    multiply(site, ALLOCATIONS - MANY)
    grow(site, range(FEW, MANY))
    many_rows, many_queries = measure(site, custos)

    assert many_queries == few_queries
    assert many_rows["/v1/allocations"] == ListAllocations().limit
    assert max(n for path, n in many_rows.items() if path.startswith("/v1/")) < ALLOCATIONS / 5
    assert min(few_queries.values()) > 0
    # The journal fills its first page at both sizes, and only a real handler can get stuck.
    assert {path for path in few_rows if many_rows[path] <= few_rows[path]} <= {
        "/v1/journal",
        "/v1/quarantine",
    }
