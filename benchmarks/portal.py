"""The server's CPU for the allocation list with 1,000 projects, beside ColdFront's. Linux only.

Usage: python -m benchmarks.portal [--coldfront VENV] [--requests N] [--rounds N]
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple

import httpx

from benchmarks.processes import children_of, cpu_seconds, listening, serving
from tenure.authority import LOCAL, Authority
from tenure.contract.sessions import CreateLoginLink
from tenure.contract.site import ApplySite
from tenure.contract.usage import PostUsage
from tests.labs.postgres import free_port

PROJECTS = 1000
MEMBERS = 3
COLDFRONT = "coldfront==1.1.10"
TARGET = 10


class Page(NamedTuple):
    http: httpx.Client
    path: str
    # Matches each row's link to its allocation.
    row: str
    pid: int

    def rows(self):
        return len(set(re.findall(self.row, self.http.get(self.path).raise_for_status().text)))

    def measure(self, requests):
        """The mean CPU and the median wall time of a request, in milliseconds."""
        before, walls = cpu_seconds(self.pid), []
        for _ in range(requests):
            began = time.perf_counter()
            self.http.get(self.path).raise_for_status()
            walls.append(time.perf_counter() - began)
        return 1000 * (cpu_seconds(self.pid) - before) / requests, 1000 * median(walls)


def project(n):
    team = [f"user{n * MEMBERS + m}" for m in range(MEMBERS)]
    allocation = {"name": f"allocation{n}", "service_units": 100_000, "end": "+365d"}
    allocation |= {"grants": {"hpc/cpu": {}}, "members": team}
    named = {"name": f"project{n}", "title": f"Project {n}"}
    return named | {"pi": team[0], "allocations": [allocation]}


def fill_tenure(authority):
    cluster = {"name": "hpc", "resources": [{"name": "cpu", "type": "cpu", "rate": 1}]}
    users = [f"user{n}" for n in range(PROJECTS * MEMBERS)]
    site = {"clusters": [cluster], "users": users, "projects": [*map(project, range(PROJECTS))]}
    authority.call(ApplySite.parse({"site": site}), LOCAL)
    # So that each row has a pace and a run-out date to work out.
    for n in range(PROJECTS):
        authority.call(PostUsage(allocation=f"allocation{n}", amount="1000"), LOCAL)


@contextmanager
def signed_in(location):
    """A server in a process of its own: an administrator's client, and the process's id."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    with serving(port, location) as server, httpx.Client(base_url=url, timeout=60) as http:
        with Authority(location) as authority:
            http.get(authority.call(CreateLoginLink(user="admin", server=url), LOCAL).url)
        yield http, server.pid


@contextmanager
def tenure_page(folder):
    location = str(folder / "tenure.db")
    Authority.create(location)
    with Authority(location) as authority:
        fill_tenure(authority)
    with signed_in(location) as (http, pid):
        yield Page(http, "/portal/allocations", r'/allocations/(allocation\d+)"', pid)


def install_coldfront(venv):
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    subprocess.run([venv / "bin/pip", "install", "--quiet", COLDFRONT, "gunicorn"], check=True)
    return venv


@contextmanager
def coldfront_page(folder, venv):
    variables = {
        "DJANGO_SETTINGS_MODULE": "coldfront.config.settings",
        "DB_URL": f"sqlite:///{folder}/coldfront.db",
        "STATIC_ROOT": str(folder / "static"),
        "SECRET_KEY": "throw-away",
        "DEBUG": "False",
    }

    def run(program, *arguments):
        command = [venv / "bin" / program, *map(str, arguments)]
        return subprocess.check_output(command, env=os.environ | variables, text=True).strip()

    run("coldfront", "collectstatic", "--noinput")
    run("coldfront", "initial_setup", "--force_overwrite")
    # With -P, the other benchmarks cannot shadow modules of the same names.
    session = run("python", "-P", Path(__file__).with_name("coldfront_site.py"), PROJECTS, MEMBERS)
    port = free_port()
    serve = (venv / "bin/gunicorn", f"--bind=127.0.0.1:{port}", "coldfront.config.wsgi")
    url, path = f"http://127.0.0.1:{port}", "/allocation/?show_all_allocations=on"
    with (
        listening(port, *serve, **variables) as server,
        httpx.Client(base_url=url, cookies={"sessionid": session}, timeout=60) as http,
    ):
        http.get(path).raise_for_status()
        (worker,) = children_of(server.pid)
        yield Page(http, path, r'href="/allocation/(\d+)/"', worker)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--coldfront", type=Path, help=f"One that has {COLDFRONT} and gunicorn.")
    parser.add_argument("--requests", type=int, default=20)
    parser.add_argument("--rounds", type=int, default=10)
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        venv = options.coldfront or install_coldfront(folder / "venv")
        pages = {
            "ColdFront": stack.enter_context(coldfront_page(folder, venv)),
            "Tenure": stack.enter_context(tenure_page(folder)),
        }
        rows = {name: page.rows() for name, page in pages.items()}
        if not 0 < rows["ColdFront"] <= rows["Tenure"]:
            sys.exit(f"The pages cannot be compared. Their rows: {rows}")
        # They take turns, so that a change in the machine's speed falls on both.
        rounds = [
            {name: page.measure(options.requests) for name, page in pages.items()}
            for _ in range(options.rounds)
        ]
    report(rows, rounds)


def report(rows, rounds):
    cpu = {name: mean(times[name][0] for times in rounds) for name in rows}
    print("| Server | Rows | CPU ms | Wall ms |\n|---|--:|--:|--:|")
    for name, count in rows.items():
        wall = median(times[name][1] for times in rounds)
        print(f"| {name} | {count} | {cpu[name]:.1f} | {wall:.1f} |")
    print(
        f"\nColdFront's CPU over Tenure's: {cpu['ColdFront'] / cpu['Tenure']:.1f} (target {TARGET})"
    )


if __name__ == "__main__":
    main()
