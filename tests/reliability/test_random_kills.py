"""Servers and their PostgreSQL are killed at random, under clients that repeat until answered.

KILLS and SEED in the environment give a longer or another run. The seed fixes the choices, but not
where a kill falls. This says nothing about a loss of power.
"""

import os
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPException
from threading import Event

import psycopg
import pytest

from tenure.contract.leases import ListLeases
from tenure.contract.site import ListJournal
from tests.labs.postgres import postgres_server
from tests.labs.servers import PATIENCE_SECONDS, until

pytestmark = pytest.mark.services

KILLS = int(os.environ.get("KILLS", 10))
SEED = int(os.environ.get("SEED", 1))
KILLS_FOR_EACH_RESTART = 5
CLIENTS = 6
BUDGET = 1_000_000

SITE = f"""
clusters:
  - name: hpc
    nodes: [{{names: "n[1-64]", cpus: 1, memory: 1GiB}}]
    resources: [{{name: cpu, type: cpu, rate: 1}}]
users: [ana]
projects:
  - name: ocean
    pi: ana
    allocations:
      - {{name: tides, service_units: {BUDGET}, grants: {{hpc/cpu: {{}}}}, members: [ana]}}
"""


@pytest.fixture
def own_postgres():
    """It syncs, so that a commit lasts long enough for a kill to fall in it."""
    with postgres_server(durable=True) as server:
        yield server


class Customer:
    """Each of its writes would show if it happened twice, and has its key for a reason."""

    def __init__(self, name, deployment, servers):
        self._name, self._deployment, self._servers = name, deployment, servers
        self._chance = random.Random(f"{SEED} {name}")
        self.answered = {}
        # Each of its leases, as it was last told of it.
        self.leases = {}
        self.deposited = 0
        self.seen = Counter()

    def run(self, stopped):
        while not stopped.is_set():
            mine = [id_ for id_, lease in self.leases.items() if lease["state"] == "active"]
            choice = self._chance.choice(["deposit", "create", "create", "extend", "release"])
            if choice == "deposit":
                self._write("/v1/allocations/tides/deposits", amount="1")
                self.deposited += 1
                continue
            if not mine or (choice == "create" and len(mine) < 5):
                lease = self._write("/v1/leases", user="ana", nodes=2, duration="12h")
            elif choice == "extend":
                lease = self._write(f"/v1/leases/{self._chance.choice(mine)}/extend", by="1m")
            else:
                lease = self._write(f"/v1/leases/{self._chance.choice(mine)}/release")
            self.leases[lease["id"]] = lease

    def _write(self, path, **body):
        key = body["reason"] = f"{self._name}-{len(self.answered)}"
        deadline, was_cut_off = time.monotonic() + PATIENCE_SECONDS, False
        while not (reply := self._try(path, key, body)):
            assert time.monotonic() < deadline
            if not was_cut_off:
                was_cut_off = True
                self.seen["repeated"] += 1
                self.seen["repeated, though committed"] += self._is_committed(key)
            time.sleep(0.05)
        self.answered[key] = path, body, reply
        return reply

    def _try(self, path, key, body):
        with suppress(ConnectionError, HTTPException):
            status, reply = self._chance.choice(self._servers).post(path, key, **body)
            assert status in (200, 201, 503), reply
            return None if status == 503 else reply
        return None

    def _is_committed(self, key):
        with suppress(psycopg.OperationalError):
            return bool(self._deployment.query("SELECT 1 FROM replies WHERE key = %s", key))
        return False


def test_no_answered_write_is_lost_and_no_repeated_one_happens_twice(own_postgres, deploy):
    deployment = deploy(own_postgres.new_database(), SITE)
    site, servers = deployment.site, [deployment.start(), deployment.start()]
    customers = [Customer(f"client{n}", deployment, servers) for n in range(CLIENTS)]
    chance, stopped, restarts = random.Random(SEED), Event(), Counter()

    def let_them_work():
        enough = sum(len(each.answered) for each in customers) + chance.randint(5, 30)
        until(
            lambda: (
                sum(len(each.answered) for each in customers) >= enough
                or any(work.done() and work.result() for work in working)
            )
        )
        time.sleep(chance.random() / 20)

    with ThreadPoolExecutor(CLIENTS) as pool:
        working = [pool.submit(each.run, stopped) for each in customers]
        try:
            for kill in range(1, KILLS + 1):
                let_them_work()
                victim = chance.randrange(len(servers))
                servers[victim].kill()
                servers[victim] = deployment.start()
                if kill % KILLS_FOR_EACH_RESTART == 0:
                    let_them_work()
                    mode = "fast" if restarts.total() % 2 else "immediate"
                    own_postgres.stop(mode)
                    own_postgres.start()
                    restarts[mode] += 1
        finally:
            stopped.set()
        for work in working:
            work.result()

    answered = {key: write for each in customers for key, write in each.answered.items()}
    journalled = Counter(entry.reason for entry in site.all(ListJournal()) if entry.reason)
    assert journalled == dict.fromkeys(answered, 1)

    def facts(lease):
        return lease["state"], lease["nodes"], lease["end"]

    stored = {x.id: facts(x.model_dump(mode="json")) for x in site.all(ListLeases(all=True))}
    assert stored == {id_: facts(x) for each in customers for id_, x in each.leases.items()}
    assert site.balance().granted == BUDGET + sum(each.deposited for each in customers)
    for key in chance.sample(sorted(answered), min(len(answered), 3 * KILLS)):
        path, body, reply = answered[key]
        assert chance.choice(servers).post(path, key, **body).body == reply

    seen = sum((each.seen for each in customers), Counter())
    assert seen["repeated"]
    print(f"\n{KILLS} kills; restarts: {dict(restarts)}; {len(answered)} writes: {dict(seen)}")
