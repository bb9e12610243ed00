"""The site that the lease benchmarks run on. Every check that a real one has is switched on."""

import random

from tenure.authority import LOCAL, Authority
from tenure.contract.site import ApplySite

ALLOCATIONS = 16
CPUS_A_NODE = 32


def create_site(location, nodes):
    """Gives an administrator's token."""
    token = Authority.create(location)
    cpus = nodes * CPUS_A_NODE
    numbers = range(ALLOCATIONS)
    leaves = [{"name": f"group{n}", "max": {"cpu": cpus // 2}} for n in numbers]
    site = {
        "clusters": [cluster_of(nodes)],
        "users": [f"user{n}" for n in numbers],
        "quota": {"org": {"name": "root", "max": {"cpu": cpus}, "children": leaves}},
        "projects": [
            {"name": f"project{n}", "pi": f"user{n}", "allocations": [_allocation(n, cpus // 2)]}
            for n in numbers
        ],
    }
    with Authority(location) as authority:
        authority.call(ApplySite.parse({"site": site}), LOCAL)
    return token


def cluster_of(nodes):
    return {
        "name": "hpc",
        "nodes": [{"names": f"n[1-{nodes}]", "cpus": CPUS_A_NODE, "memory": "128GiB"}],
        "resources": [{"name": "cpu", "type": "cpu", "rate": "1.25"}],
    }


def lease_requests(seed=1):
    """One to four whole nodes for 1 to 24 hours, at the earliest time, so that all are granted."""
    draw = random.Random(seed)
    while True:
        n = draw.randrange(ALLOCATIONS)
        yield {
            "allocation": f"allocation{n}",
            "user": f"user{n}",
            "cluster": "hpc",
            "nodes": draw.randint(1, 4),
            "start": "earliest",
            "duration": f"{draw.randint(1, 24)}h",
        }


def _allocation(n, most_cpus):
    return {
        "name": f"allocation{n}",
        "service_units": 10**10,
        "grants": {"hpc/cpu": {"amount": most_cpus}},
        "members": [f"user{n}"],
        "quota": {"org": f"group{n}"},
    }
