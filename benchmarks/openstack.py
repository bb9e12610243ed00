"""Grants a second beside OpenStack Placement, on one PostgreSQL, with 1,024 nodes and 8 clients.

Usage: python -m benchmarks.openstack VENV [--seconds S] [--rounds N]

VENV has openstack-placement, gunicorn and psycopg2-binary.
"""

import argparse
import subprocess
import tempfile
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import httpx

from benchmarks.load import lease_for
from benchmarks.processes import listening, serving
from benchmarks.sites import CPUS_A_NODE, create_site, lease_requests
from tests.labs.postgres import free_port, postgres_server

NODES = 1024
CLIENTS = 8
TARGET = 25
CPUS, GIBIBYTES = 2, 8
SETTINGS = """
[api]
auth_strategy = noauth2
[placement]
randomize_allocation_candidates = true
[placement_database]
connection = {url}
"""


@contextmanager
def placement(venv, url):
    """A client of a Placement that has the same nodes as Tenure."""
    with tempfile.TemporaryDirectory() as folder:
        settings, port = Path(folder, "placement.conf"), free_port()
        settings.write_text(SETTINGS.format(url=url.replace("://", "+psycopg2://")))
        sync = [venv / "bin/placement-manage", "--config-file", settings, "db", "sync"]
        subprocess.run(sync, check=True, capture_output=True)
        serve = (venv / "bin/gunicorn", f"--bind=127.0.0.1:{port}", "placement.wsgi.api")
        headers = {"X-Auth-Token": "admin", "OpenStack-API-Version": "placement 1.39"}
        with (
            listening(port, *serve, OS_PLACEMENT_CONFIG_DIR=folder),
            httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=60) as http,
        ):
            for number in range(NODES):
                add_provider(http, f"n{number}")
            yield http


def add_provider(http, name):
    provider = http.post("/resource_providers", json={"name": name}).raise_for_status().json()
    totals = {"VCPU": {"total": CPUS_A_NODE}, "MEMORY_MB": {"total": 128 * 1024}}
    inventories = {"resource_provider_generation": 0, "inventories": totals}
    path = f"/resource_providers/{provider['uuid']}/inventories"
    http.put(path, json=inventories).raise_for_status()


def find_and_claim(http):
    wanted = {"resources": f"VCPU:{CPUS},MEMORY_MB:{GIBIBYTES * 1024}", "limit": 1}
    found = http.get("/allocation_candidates", params=wanted).raise_for_status().json()
    whose = {"project_id": "project", "user_id": "user", "consumer_type": "INSTANCE"}
    claim = found["allocation_requests"][0] | whose | {"consumer_generation": None}
    http.put(f"/allocations/{uuid.uuid4()}", json=claim).raise_for_status()


def claims_a_second(http, seconds):
    began = time.perf_counter()

    def keep_claiming(_):
        claims = 0
        while time.perf_counter() < began + seconds:
            find_and_claim(http)
            claims += 1
        return claims

    with ThreadPoolExecutor(CLIENTS) as clients:
        return sum(clients.map(keep_claiming, range(CLIENTS))) / (time.perf_counter() - began)


def grants_a_second(location, seconds):
    token, port = create_site(location, NODES), free_port()
    share = {"nodes": 1, "cpus": str(CPUS), "memory": f"{GIBIBYTES}GiB", "start": "now"}
    with serving(port, location):
        load = lease_for(seconds, CLIENTS, port, token, (r | share for r in lease_requests()))
    if set(load.statuses) != {201}:
        raise SystemExit(f"Not all were granted: {dict(load.statuses)}")
    return load.grants_a_second


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("venv", type=Path)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    theirs, ours = [], []
    with (
        postgres_server(durable=True) as postgres,
        placement(options.venv, postgres.new_database()) as http,
    ):
        for _ in range(options.rounds):
            theirs.append(claims_a_second(http, options.seconds))
            ours.append(grants_a_second(postgres.new_database(), options.seconds))
            print(f"Placement {theirs[-1]:.1f} claims a second, Tenure {ours[-1]:.0f} grants")
    print(f"Medians: {median(ours) / median(theirs):.1f} times (target {TARGET})")


if __name__ == "__main__":
    main()
