"""How fast a backlog of pods is bound: by Tenure, and by the stock scheduler in the same run.

Run after `tests/labs/kube-lab install`: python -m benchmarks.kubernetes
Each scheduler gets a new control plane, and starts once every pod exists.
"""

import argparse
import os
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from itertools import islice
from typing import NamedTuple

from benchmarks.processes import megabytes, serving
from tenure.authority import LOCAL, Authority
from tenure.contract.leases import ListLeases
from tenure.contract.site import ApplySite, CheckSite
from tests.labs.kubernetes import kube_lab
from tests.labs.postgres import free_port

LEAST_TIMES_STOCK = 5
MOST_MEGABYTES = 300
PODS = "/api/v1/namespaces/bench/pods"
BOUND = f"{PODS}?fieldSelector=spec.nodeName!%3D"
_VERSION = re.compile(r'"resourceVersion":"([0-9]+)"')


class Timing(NamedTuple):
    # From the first binding to the last, as a watch sees them.
    pods_per_second: float
    # From starting the scheduler's process to the last binding.
    seconds_in_all: float
    load: float


def create_backlog(lab, count, scheduler):
    lab.call("POST", "/api/v1/namespaces", {"metadata": {"name": "bench"}})
    lab.call("POST", "/api/v1/namespaces/bench/serviceaccounts", {"metadata": {"name": "bench"}})
    resources = {"requests": {"cpu": "1", "memory": "1Gi"}}
    spec = {
        "schedulerName": scheduler,
        "serviceAccountName": "bench",
        "automountServiceAccountToken": False,
        "restartPolicy": "Never",
        "containers": [{"name": "main", "image": "bench.invalid/none", "resources": resources}],
    }
    bodies = ({"metadata": {"name": f"pod-{n}"}, "spec": spec} for n in range(count))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda body: lab.call("POST", PODS, body), bodies))


def bindings_after(lab, version):
    """The time of each. The server hangs up on a watch that falls behind, so it is resumed."""
    while True:
        path = f"{BOUND}&watch=1&resourceVersion={version}"
        with lab.client.stream("GET", path, timeout=300) as watch:
            for line in watch.iter_lines():
                if line.startswith('{"type":"ERROR"'):
                    sys.exit(f"The watch broke, so the timing is void: {line}")
                version = _VERSION.search(line)[1]
                if line.startswith('{"type":"ADDED"'):
                    yield time.monotonic()


def time_bindings(lab, count, start_scheduler):
    """What `start_scheduler` gave, and the timing."""
    version = lab.call("GET", BOUND)["metadata"]["resourceVersion"]
    with closing(bindings_after(lab, version)) as bindings, ThreadPoolExecutor(1) as pool:
        load, began = os.getloadavg()[0], time.monotonic()
        starting = pool.submit(start_scheduler)
        times = list(islice(bindings, count))
    return starting.result(), Timing((count - 1) / (times[-1] - times[0]), times[-1] - began, load)


def stock(nodes, pods, mode):
    with kube_lab(nodes, kubelet="off") as lab:
        create_backlog(lab, pods, "default-scheduler")
        return time_bindings(lab, pods, lambda: lab.control("scheduler", mode))[1]


def site_for(lab, pods, is_borrowing):
    connector = {"kind": "kubernetes", "kubeconfig": lab.kubeconfig, "namespaces": {"bench": "a"}}
    resources = [{"name": type_, "type": type_, "rate": 1} for type_ in ("cpu", "memory")]
    owner, other = ("other", "bench") if is_borrowing else ("bench", "other")
    leaves = [{"name": owner, "guaranteed": {"cpu": pods}}, {"name": other}]
    allocation = {
        "name": "a",
        "service_units": 10 * pods,
        "grants": {"k8s/cpu": {"amount": pods}, "k8s/memory": {}},
        "quota": {"org": "bench"},
    }
    return {
        "clusters": [{"name": "k8s", "connector": connector, "resources": resources}],
        "users": ["ana"],
        "quota": {"org": {"name": "root", "max": {"cpu": pods}, "children": leaves}},
        "projects": [{"name": "bench", "pi": "ana", "allocations": [allocation]}],
    }


def tenure(nodes, pods, is_borrowing):
    """The timing, and the server's peak memory in MB."""
    with kube_lab(nodes, kubelet="off") as lab, ExitStack() as stack:
        create_backlog(lab, pods, "tenure")
        Authority.create(location := str(lab.folder / "site.db"))
        authority = stack.enter_context(Authority(location)).endpoint(LOCAL)
        authority.call(ApplySite.parse({"site": site_for(lab, pods, is_borrowing)}))
        server, timing = time_bindings(
            lab, pods, lambda: stack.enter_context(serving(free_port(), location))
        )
        deadline = time.monotonic() + 60
        while sum(lease.state == "active" for lease in authority.each(ListLeases())) < pods:
            if time.monotonic() > deadline:
                sys.exit("Not every pod has an active lease.")
            time.sleep(0.5)
        if problems := authority.call(CheckSite()).problems:
            sys.exit(f"tenure check: {problems[0]}")
        return timing, megabytes(server.pid, "VmHWM")


def show(name, timing):
    rate, seconds, load = timing
    print(f"{name:<32}{rate:>7.0f} pods/s{seconds:>7.1f} s in all   load {load:.1f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=500)
    parser.add_argument("--pods", type=int, default=2000)
    parser.add_argument("--borrowing", action="store_true", help="every pod goes through the queue")
    options = parser.parse_args()
    show("Stock, as shipped", shipped := stock(options.nodes, options.pods, "default"))
    show("Stock, limit lifted", lifted := stock(options.nodes, options.pods, "unlimited"))
    ours, peak = tenure(options.nodes, options.pods, options.borrowing)
    show("Tenure", ours)
    times_shipped, times_lifted = (
        ours.pods_per_second / t.pods_per_second for t in (shipped, lifted)
    )
    print(f"{times_shipped:.1f} times the stock scheduler as shipped (target: {LEAST_TIMES_STOCK})")
    print(f"{times_lifted:.2f} times the stock scheduler with its limit lifted")
    print(f"{peak:.0f} MB at most (target: under {MOST_MEGABYTES})")
    return int(times_shipped < LEAST_TIMES_STOCK or peak >= MOST_MEGABYTES)


if __name__ == "__main__":
    sys.exit(main())
