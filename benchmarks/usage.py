"""Importing jobs while leases are asked for: `python -m benchmarks.usage [JOBS] [--server]`."""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from threading import Event

from benchmarks import sites
from benchmarks.processes import TENURE, children_of, megabytes, running, serving, spent_by
from benchmarks.sacct import write_jobs
from tenure.authority import LOCAL, Authority
from tenure.client import Client
from tenure.contract.allocations import ListAllocations
from tenure.contract.leases import CreateLease, ReleaseLease
from tenure.contract.reports import ListBalances, ShowBalance, ShowStatement
from tenure.contract.site import ApplySite, CheckSite
from tests.labs.postgres import free_port

ALLOCATIONS = 10_000
YEAR = 365 * 86400
READS = {
    "a balance": ShowBalance(allocation="account0"),
    "a page of allocations": ListAllocations(),
    "a page of balances": ListBalances(),
    "a statement": ShowStatement(allocation="account0", month="last"),
}


def create_site(location):
    """The jobs' 2,000 users and 200 accounts, among 10,000 allocations. Gives a token."""
    token = sites.create_site(location, nodes=1000)
    accounts = [{"name": f"account{n}", "service_units": 10**9} for n in range(ALLOCATIONS)]
    site = {
        "users": [f"user{n}" for n in range(2000)],
        "projects": [{"name": "batch", "pi": "user0", "allocations": accounts}],
    }
    with Authority(location) as authority:
        authority.call(ApplySite.parse({"site": site}), LOCAL)
    return token


def cost_of_reads(location):
    """The median CPU time of each, in seconds."""

    def cost(request):
        began = time.process_time()
        authority.call(request, LOCAL)
        return time.process_time() - began

    with Authority(location) as authority:
        return {name: statistics.median(cost(READS[name]) for _ in range(51)) for name in READS}


def memory_of_children(process, stop):
    """The peaks of the processes that it starts, in MB, added up. `spent_by` leaves them out."""
    peaks = {}
    while not stop.wait(0.2):
        with suppress(OSError):
            for child in children_of(process.pid):
                with suppress(OSError):
                    peaks[child] = megabytes(child, "VmHWM")
    return sum(peaks.values())


def lease_waits(client, stop):
    """How long each lease took to be granted, asking five times a second."""
    waits = []
    for fields in sites.lease_requests():
        began = time.perf_counter()
        lease = client.call(CreateLease.parse(fields))
        waits.append(time.perf_counter() - began)
        client.call(ReleaseLease(lease=lease.id))
        if stop.wait(0.2):
            break
    return waits


def import_jobs(location, token, path, *, through_server):
    """Gives the seconds that it took."""
    port, stop = free_port(), Event()
    url, command = f"http://127.0.0.1:{port}", (*TENURE, "usage", "import", "hpc", path, "--json")
    with serving(port, location) as server:
        remote = {"TENURE_URL": url, "TENURE_TOKEN": token}
        settings = remote if through_server else {"TENURE_DB": location}
        with Client(url, token) as client, ThreadPoolExecutor() as pool:
            client.call(CreateLease.parse(next(sites.lease_requests())))
            waits, began = pool.submit(lease_waits, client, stop), time.perf_counter()
            try:
                with running(*command, stdout=subprocess.PIPE, **settings) as importer:
                    readers = pool.submit(memory_of_children, importer, stop)
                    reply = json.loads(importer.stdout.read())
                    cpu, memory = spent_by(importer)
            finally:
                seconds = time.perf_counter() - began
                stop.set()
        server.terminate()
        server_cpu, server_memory = spent_by(server)
    if "error" in reply:
        sys.exit(reply["error"]["message"])
    new, waits, memory = reply["new"], waits.result(), memory + readers.result()
    print(
        f"{new:,} jobs in {seconds:.1f} s: {new / seconds:,.0f} a second\n"
        f"  command: {cpu:.1f} CPU-s, {memory:.0f} MB, of which its reader {readers.result():.0f}; "
        f"server: {server_cpu:.1f} CPU-s, {server_memory:.0f} MB; "
        f"in all {memory + server_memory:.0f} MB\n"
        f"  {len(waits)} leases: median {statistics.median(waits):.3f} s, "
        f"slowest {max(waits):.3f} s",
        flush=True,
    )
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="?", type=int, default=1_000_000)
    parser.add_argument("--server", action="store_true", help="import through the server")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        empty, path = f"{folder}/empty.db", Path(folder, "jobs.txt")
        # Made apart, since a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1) as pool:
            token = pool.submit(create_site, empty).result()
        seconds = []
        for jobs in (options.jobs // 10, options.jobs):
            full = shutil.copy(empty, f"{folder}/{jobs}.db")
            write_jobs(path, jobs, epoch=True, first=int(time.time()) - YEAR - 2 * 86400)
            seconds.append(import_jobs(full, token, path, through_server=options.server))
        print(f"10 times the jobs took {seconds[1] / seconds[0]:.1f} times as long")
        before, after = cost_of_reads(empty), cost_of_reads(full)
        for name in READS:
            costs = f"{before[name] * 1000:.2f} ms, then {after[name] * 1000:.2f} ms"
            print(f"{name}: {costs} ({after[name] / before[name]:.2f} times)")
        with Authority(full) as authority:
            if problems := authority.call(CheckSite(), LOCAL).problems:
                sys.exit("\n".join(problems))


if __name__ == "__main__":
    main()
