"""Start-up, memory and grants a second at the size of a national centre, on PostgreSQL.

Usage: python -m benchmarks.national [--seconds S] [--rounds N] [--minutes M]
"""

import argparse
import time
from statistics import median

import httpx

from benchmarks import national_site, sites
from benchmarks.load import lease_for
from benchmarks.processes import megabytes, serving
from tenure.authority import LOCAL, Authority
from tenure.contract.site import CheckSite
from tests.labs.postgres import free_port, postgres_server

CONNECTIONS = 32
READS = (
    "/v1/allocations/allocation7",
    "/v1/allocations",
    "/v1/balances",
    "/v1/leases",
    "/v1/leases?allocation=allocation7",
    "/v1/users",
    "/v1/journal?order=newest",
)


def granting(seconds, port, token, requests, *, release=False):
    load = lease_for(seconds, CONNECTIONS, port, token, requests, release=release)
    if not set(load.statuses) <= {200, 201}:
        raise SystemExit(f"Not all were granted: {dict(load.statuses)}")
    return load


def rate_on_empty_site(url, seconds):
    token, port = sites.create_site(url, national_site.NODES), free_port()
    with serving(port, url):
        return granting(seconds, port, token, sites.lease_requests()).grants_a_second


def time_start(http, began, request):
    http.get("/readyz").raise_for_status()
    print(f"/readyz answers after {time.perf_counter() - began:.1f} s")
    http.post("/v1/leases", json=request).raise_for_status()
    print(f"The first grant is answered after {time.perf_counter() - began:.1f} s (target 10)")


def time_reads(http):
    for path in READS:
        taken = median(http.get(path).raise_for_status().elapsed for _ in range(7))
        print(f"GET {path}: {1000 * taken.total_seconds():.0f} ms")


def measure(postgres, url, token, options):
    port, requests = free_port(), national_site.lease_requests(seed=1)
    headers, began = {"Authorization": f"Bearer {token}"}, time.perf_counter()
    with (
        serving(port, url) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=120) as http,
    ):
        time_start(http, began, next(requests))
        time_reads(http)
        empty, full = [], []
        for _ in range(options.rounds):
            empty.append(rate_on_empty_site(postgres.new_database(), options.seconds))
            full.append(granting(options.seconds, port, token, requests).grants_a_second)
            print(f"Grants a second: {full[-1]:.0f}, and {empty[-1]:.0f} on an empty site")
        print(f"Medians: {median(full) / median(empty):.2f} of the rate (target 0.5)")
        for minute in range(1, options.minutes + 1):
            load = granting(60, port, token, requests, release=True)
            memory = f"{megabytes(server.pid):.0f} MB"
            print(f"Minute {minute}: {load.statuses[201]:,} granted and released, {memory}")
        print(f"Peak memory: {megabytes(server.pid, 'VmHWM'):.0f} MB (target 1,500)")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=8)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--minutes", type=int, default=10, help="of steady load")
    options = parser.parse_args()
    with postgres_server(durable=True) as postgres:
        url, began = postgres.new_database(), time.perf_counter()
        token = national_site.create_national_site(url)
        print(f"Built in {time.perf_counter() - began:.0f} s")
        measure(postgres, url, token, options)
        with Authority(url) as authority:
            began = time.perf_counter()
            if problems := authority.call(CheckSite(), LOCAL).problems:
                raise SystemExit(problems[:10])
            print(f"`tenure check` passes in {time.perf_counter() - began:.0f} s")


if __name__ == "__main__":
    main()
