"""A real server is killed under racing clients. This says nothing about a loss of power."""

import json
import os
import signal
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import count
from threading import Semaphore

import httpx

from tenure.contract.leases import ListLeases
from tenure.contract.site import ListJournal
from tests.site import Site

CLIENTS = 8
# How many answers each life of the server gives before it is killed.
LIVES = (1, 12, 30)
NODE_HOURS = 24
PATIENCE_SECONDS = 120

SITE = """
clusters:
  - name: hpc
    nodes: [{names: "n[1-1000]", cpus: 1, memory: 1GiB}]
    resources: [{name: cpu, type: cpu, rate: 1}]
users: [ana]
projects:
  - name: ocean
    pi: ana
    allocations:
      - {name: tides, service_units: 1000000, grants: {hpc/cpu: {}}, members: [ana]}
"""


@contextmanager
def server_process(location):
    """The process and its URL. It only ever ends by SIGKILL."""
    settings = {name: value for name, value in os.environ.items() if "TENURE" not in name}
    command = [sys.executable, "-m", "tenure", "serve", "--port", "0", "--json"]
    with subprocess.Popen(
        command, env=settings | {"TENURE_DB": location}, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            printed = ""
            for line in process.stdout:
                printed += line
                if "}" in line:
                    break
            yield process, json.loads(printed)["url"]
        finally:
            process.kill()


class Customer:
    """Asks for one lease after another, and repeats a request until it has an answer."""

    def __init__(self, name, token):
        self.http = httpx.Client(
            headers={"Authorization": f"Bearer {token}"},
            timeout=PATIENCE_SECONDS,
            trust_env=False,
            verify=False,
        )
        self.keys = (f"{name}-{number}" for number in count())
        self.unanswered = next(self.keys)
        self.answers = {}

    def ask(self, url, key):
        body = {"nodes": 2, "duration": "12h", "reason": key}
        response = self.http.post(f"{url}/v1/leases", json=body, headers={"Idempotency-Key": key})
        assert response.status_code == 201, response.text
        return response.json()

    def ask_once_more(self, url):
        self.answers[self.unanswered] = self.ask(url, self.unanswered)
        self.unanswered = next(self.keys)

    def ask_until_cut_off(self, url, answered):
        try:
            while True:
                self.ask_once_more(url)
                answered.release()
        except (httpx.NetworkError, httpx.RemoteProtocolError):
            return


def race_and_kill(location, customers, answers):
    answered = Semaphore(0)
    with ThreadPoolExecutor(CLIENTS) as pool, server_process(location) as (process, url):
        racing = [pool.submit(each.ask_until_cut_off, url, answered) for each in customers]
        for race in racing:
            # A client that fails must not leave the test waiting.
            race.add_done_callback(lambda _: answered.release(answers))
        for _ in range(answers):
            answered.acquire()
        were_all_racing = not any(race.done() for race in racing)
        os.kill(process.pid, signal.SIGKILL)
        assert process.wait() == -signal.SIGKILL
        for race in racing:
            race.result()
        assert were_all_racing


def answers_to(customers):
    return {key: lease for each in customers for key, lease in each.answers.items()}


def expect_kept(site, answers):
    """Gives the stored leases. One that was never answered may be among them, but only whole."""
    stored = {lease.id: lease for lease in site.all(ListLeases())}
    for answer in answers.values():
        assert stored[answer["id"]].nodes == answer["nodes"]
    holders = Counter(node for lease in stored.values() for node in lease.nodes)
    assert (len(holders), max(holders.values())) == (2 * len(stored), 1)
    assert site.balance().available == 1_000_000 - NODE_HOURS * len(stored)
    assert site.problems() == []
    return stored


def test_a_killed_server_loses_no_answered_lease_and_a_retry_duplicates_none(location, request):
    with closing(Site(location, time.time)) as site:
        site.apply(SITE)
        customers = [Customer(f"client{n}", site.token("ana")) for n in range(CLIENTS)]
    for each in customers:
        request.addfinalizer(each.http.close)

    for answers in LIVES:
        race_and_kill(location, customers, answers)
        with closing(Site(location, time.time)) as site:
            expect_kept(site, answers_to(customers))

    with server_process(location) as (_, url):
        for each in customers:
            each.ask_once_more(url)
            assert {key: each.ask(url, key) for key in each.answers} == each.answers

    answers = answers_to(customers)
    with closing(Site(location, time.time)) as site:
        assert len(expect_kept(site, answers)) == len(answers)
        created = [entry for entry in site.all(ListJournal()) if entry.action == "lease.create"]
    assert sorted((entry.reason, entry.subject) for entry in created) == sorted(
        (key, lease["id"]) for key, lease in answers.items()
    )
