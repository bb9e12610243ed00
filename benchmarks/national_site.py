"""A site the size of a national centre, on PostgreSQL."""

import random
import tempfile
import time
from itertools import islice
from pathlib import Path

import psycopg

from benchmarks.sites import CPUS_A_NODE, cluster_of
from tenure.authority import LOCAL, Authority
from tenure.authority.backups import restore
from tenure.contract.leases import CreateLease
from tenure.contract.site import ApplySite

NODES = 16_384
ALLOCATIONS = 10_000
MEMBERS = 5
DEPARTMENTS = 100
OPEN_LEASES = 50_000
LEDGER_ENTRIES = 5_000_000

# A year of charges for each member, and the running totals that posting them would have kept.
_HISTORY = """
WITH posted AS (
    INSERT INTO ledger
        (at, allocation_id, kind, amount, start, "end", user_id, resource_id, quantity)
    SELECT began + 3600, allocation_id, 'charge', 1250000, began, began + 3600, user_id,
           (SELECT id FROM resources), 3600000
    FROM generate_series(%(first)s::bigint, %(last)s, %(step)s) AS began, members
    RETURNING *
), by_member AS (
    INSERT INTO consumption (allocation_id, user_id, resource_id, charged, quantity)
    SELECT allocation_id, user_id, resource_id, sum(amount), sum(quantity)
    FROM posted GROUP BY 1, 2, 3
    RETURNING *
)
UPDATE balances SET charged = total
FROM (SELECT allocation_id, sum(charged) AS total FROM by_member GROUP BY 1) AS totals
WHERE balances.allocation_id = totals.allocation_id
"""


def create_national_site(url):
    """Gives an administrator's token."""
    # The engine builds it soonest on SQLite.
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "site.db")
        token = Authority.create(str(file))
        _fill(str(file))
        restore(file, url, lambda rows: None)
    _add_history(url)
    return token


def _fill(location):
    with Authority(location) as authority:
        authority.call(ApplySite.parse({"site": _site()}), LOCAL)
        requests = (CreateLease(**fields) for fields in islice(_open_leases(), OPEN_LEASES))
        while batch := list(islice(requests, 1000)):
            for answer in [authority.submit(request, LOCAL) for request in batch]:
                answer.result()


def lease_requests(seed):
    """As on the empty site, but from any member of any allocation."""
    draw = random.Random(seed)
    while True:
        n = draw.randrange(ALLOCATIONS)
        yield {
            "allocation": f"allocation{n}",
            "user": draw.choice(_team(n)),
            "cluster": "hpc",
            "nodes": draw.randint(1, 4),
            "start": "earliest",
            "duration": f"{draw.randint(1, 24)}h",
        }


def _open_leases():
    """Three in five share nodes from now on. The others book whole nodes in the next 30 days."""
    draw = random.Random(0)
    for number, request in enumerate(lease_requests(seed=0)):
        if number % 5 < 3:
            cpus = draw.choice([1, 2, 4, 8, 16])
            request |= {"nodes": 1, "cpus": str(cpus), "memory": f"{4 * cpus}GiB", "start": "now"}
        else:
            request |= {"start": f"+{draw.randint(60, 30 * 24 * 60)}m"}
        yield request | {"duration": f"{draw.randint(2 * 60, 72 * 60)}m"}


def _team(n):
    return [f"user{n * MEMBERS + m}" for m in range(MEMBERS)]


def _site():
    cpus = NODES * CPUS_A_NODE
    departments = [
        {
            "name": f"department{d}",
            "max": {"cpu": cpus // 10},
            "children": [
                {"name": f"group{n}", "max": {"cpu": cpus // 100}}
                for n in range(d, ALLOCATIONS, DEPARTMENTS)
            ],
        }
        for d in range(DEPARTMENTS)
    ]
    projects = [
        {
            "name": f"project{n}",
            "pi": _team(n)[0],
            "allocations": [
                {
                    "name": f"allocation{n}",
                    "service_units": 10**8,
                    "grants": {"hpc/cpu": {"amount": cpus // 100}},
                    "members": _team(n),
                    "quota": {"org": f"group{n}"},
                }
            ],
        }
        for n in range(ALLOCATIONS)
    ]
    return {
        "clusters": [cluster_of(NODES)],
        "users": [user for n in range(ALLOCATIONS) for user in _team(n)],
        "quota": {"org": {"name": "root", "max": {"cpu": cpus}, "children": departments}},
        "projects": projects,
    }


def _add_history(url):
    each, step = LEDGER_ENTRIES // (ALLOCATIONS * MEMBERS), 3 * 86_400
    last = int(time.time()) - 60 * 86_400
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(
            _HISTORY, {"first": last - (each - 1) * step, "last": last, "step": step}
        )
        connection.execute("VACUUM ANALYZE")
        connection.execute("CHECKPOINT")
