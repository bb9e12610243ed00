"""Durable grants a second over HTTP, beside a server that decides nothing.

Usage: python -m benchmarks.leases [--seconds S] [--rounds N] [--database sqlite|postgres]
"""

import argparse
import sys
import tempfile
from contextlib import ExitStack
from itertools import count
from statistics import median

from benchmarks.load import lease_for
from benchmarks.processes import listening, serving
from benchmarks.sites import create_site, lease_requests
from tenure.authority import LOCAL, Authority
from tenure.contract.leases import ListLeases
from tenure.contract.site import CheckSite
from tests.labs.postgres import free_port, postgres_server

CONNECTIONS = 32
SIZES = (1024, 16_384)


def measure_naive(location, seconds):
    port = free_port()
    with listening(port, sys.executable, "-m", "benchmarks.naive_server", location, port, "secret"):
        return lease_for(seconds, CONNECTIONS, port, "secret", lease_requests())


def measure_tenure(location, seconds, nodes):
    token, port = create_site(location, nodes), free_port()
    with serving(port, location):
        load = lease_for(seconds, CONNECTIONS, port, token, lease_requests())
    with Authority(location) as authority:
        stored = sum(1 for _ in authority.endpoint(LOCAL).each(ListLeases()))
        problems = authority.call(CheckSite(), LOCAL).problems
    if problems or {201: stored} != load.statuses:
        raise SystemExit(f"{stored} leases stored, answers {dict(load.statuses)}, {problems}")
    return load


def compare(name, new_location, seconds, rounds):
    """The cases take turns, so that a noisy moment does not favour one."""
    runs = {case: [] for case in ("naive", *SIZES)}
    for _ in range(rounds):
        runs["naive"].append(measure_naive(new_location(), seconds))
        for nodes in SIZES:
            runs[nodes].append(measure_tenure(new_location(), seconds, nodes))
    rates = {case: median(r.grants_a_second for r in rs) for case, rs in runs.items()}
    for case, loads in runs.items():
        p50, p99 = (median(load.milliseconds(at) for load in loads) for at in (0.5, 0.99))
        label = case if case == "naive" else f"{case:,} nodes"
        ratio = rates[case] / rates["naive"]
        print(f"| {name} | {label} | {rates[case]:,.0f} | {p50:.0f} | {p99:.0f} | {ratio:.1f} |")
    return rates[SIZES[1]] / rates[SIZES[0]]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--database", choices=["sqlite", "postgres"], action="append")
    options = parser.parse_args()
    print("| Database | Case | Grants a second | p50 ms | p99 ms | Times naive (target 2) |")
    print("|---|---|--:|--:|--:|--:|")
    kept = {}
    for name in options.database or ("sqlite", "postgres"):
        with ExitStack() as stack:
            if name == "postgres":
                new_location = stack.enter_context(postgres_server(durable=True)).new_database
            else:
                folder = stack.enter_context(tempfile.TemporaryDirectory(dir="."))
                new_location = map(f"{folder}/{{}}.db".format, count()).__next__
            kept[name] = compare(name, new_location, options.seconds, options.rounds)
    for name, share in kept.items():
        print(f"{name}: {SIZES[1]:,} nodes keep {share:.2f} of the rate (target 0.67)")


if __name__ == "__main__":
    main()
