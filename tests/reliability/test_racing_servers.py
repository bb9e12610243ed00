"""Two servers on one PostgreSQL are asked at once for the last of something."""

from collections import Counter

import psycopg
import pytest

from tenure.contract.allocations import ChangeAllocation
from tenure.contract.leases import ListLeases, ReleaseLease
from tests.labs.servers import answer, until

pytestmark = pytest.mark.services

ROUNDS = 3

SITE = """
clusters:
  - name: hpc
    nodes: [{names: "n[1-16]", cpus: 8, memory: 32GiB}]
    resources: [{name: cpu, type: cpu, rate: 1}]
users: [ana]
quota:
  org:
    name: root
    max: {cpu: 40}
    children: [{name: earth, max: {cpu: 32}}, {name: life, max: {cpu: 32}}]
projects:
  - name: ocean
    pi: ana
    allocations:
      - {name: poor, service_units: 1, grants: {hpc/cpu: {}}, members: [ana]}
      - {name: rich, grants: {hpc/cpu: {}}, members: [ana]}
      - {name: earth, grants: {hpc/cpu: {}}, members: [ana], quota: {org: earth}}
      - {name: life, grants: {hpc/cpu: {}}, members: [ana], quota: {org: life}}
"""


def race(deployment, allocations, key=None, **fields):
    """Each server is asked for its allocation six times, before any answer is read."""
    asked = {"user": "ana", "duration": "1h", "nodes": 1, **fields}

    def ask_both():
        return [
            server.send("POST", "/v1/leases", asked | {"allocation": allocation}, key)
            for server, allocation in zip(deployment.servers, allocations, strict=True)
        ]

    # Until both are in a turn, either can decide but neither can store.
    with psycopg.connect(deployment.location) as gate:
        gate.execute("LOCK TABLE journal IN EXCLUSIVE MODE")
        sent = ask_both()
        until(lambda: len(gate.execute("SELECT 1 FROM pg_locks WHERE NOT granted").fetchall()) > 1)
    sent += [connection for _ in range(5) for connection in ask_both()]
    return [answer(connection) for connection in sent]


def counted(answers):
    return Counter(each.code for each in answers)


def test_exactly_what_fits_of_a_budget_a_quota_and_a_node_is_granted(postgres, deploy):
    deployment = deploy(postgres.new_database(), SITE)
    site = deployment.site
    for _ in range(2):
        deployment.start()
    for round_ in range(ROUNDS):
        enough_for_three = site.balance("poor").charged + 3 * 8 + 7
        site.call(ChangeAllocation(allocation="poor", service_units=enough_for_three))
        assert counted(race(deployment, ["poor"] * 2)) == {"done": 3, "budget": 9}
        assert site.balance("poor").available == 7

        # Each would fit under its own ceiling, but not both under their parent's.
        assert counted(race(deployment, ["earth", "life"])) == {"done": 5, "quota": 7}

        assert counted(race(deployment, ["rich"] * 2, on="n16")) == {"done": 1, "busy": 11}

        repeats = race(deployment, ["rich"] * 2, key=f"k{round_}")
        assert repeats == [(201, repeats[0].body)] * 12

        assert counted(race(deployment, ["rich"] * 2)) == {"done": 6, "busy": 6}
        leases = site.all(ListLeases())
        assert len({lease.nodes[0] for lease in leases}) == len(leases) == 16
        for lease in leases:
            site.call(ReleaseLease(lease=lease.id))
        deployment.servers.reverse()


def test_servers_whose_clocks_are_hours_apart_go_by_the_databases(postgres, deploy):
    deployment = deploy(postgres.new_database(), SITE)
    behind, ahead = (deployment.start(clock_ahead=hours * 3600) for hours in (-3, 3))
    asked = {"user": "ana", "allocation": "rich", "on": "n1", "duration": "1h"}
    lease = behind.post("/v1/leases", **asked).body

    assert ahead.post("/v1/leases", **asked).code == "busy"
    assert ahead.get(f"/v1/leases/{lease['id']}").body["state"] == "active"
    assert ahead.post(f"/v1/leases/{lease['id']}/release").body["end_reason"] == "released"
    ((in_future,),) = deployment.query("SELECT max(at) > extract(epoch FROM now()) FROM journal")
    assert not in_future
