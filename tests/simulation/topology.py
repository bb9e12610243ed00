"""The site that a seed draws. Its clusters share budgets and a quota tree."""

from typing import NamedTuple

CPUS = 8
USERS = ("ana", "ben", "cho")
ALLOCATIONS = ("earth", "life")
OPERATIONS = ("create", "modify", "delete", "status")
_CONNECTORS = {
    "slurm": {"kind": "slurm", "cluster": "lab"},
    "kubernetes": {"kind": "kubernetes", "namespaces": {name: name for name in ALLOCATIONS}},
    "handlers": {
        "kind": "handler",
        "actions": {"reboot": ["/bin/true"]},
        **{operation: ["/bin/true"] for operation in OPERATIONS},
    },
}


class Topology(NamedTuple):
    # The nodes of each cluster, which is named after its back end. `plain` has none.
    nodes: dict
    # SU for a CPU-hour.
    rate: int
    budgets: dict
    # The most CPUs at once: of the quota tree's root, and of each allocation's leaf and grants.
    root_max: int
    leaf_max: dict
    grants: dict
    # The CPUs that each leaf is guaranteed.
    guaranteed: dict
    site: dict


def draw_topology(chance):
    kinds = chance.sample([*_CONNECTORS, *_CONNECTORS, "plain"], chance.choice([1, 1, 2]))
    nodes = {kind: [f"n{n}" for n in range(1, chance.randint(2, 4) + 1)] for kind in kinds}
    cpus = CPUS * sum(map(len, nodes.values()))
    rate, root_max = chance.choice([1, 3, 7]), chance.choice([cpus, cpus, cpus - 4])
    budgets = {name: rate * chance.choice([20, 100, 10_000, 10_000]) for name in ALLOCATIONS}
    leaf_max = {name: chance.choice([root_max, root_max, 12]) for name in ALLOCATIONS}
    grants = {name: chance.choice([0, 0, 16]) for name in ALLOCATIONS}
    share = chance.choice([4, root_max // 2])
    guaranteed = {name: min(share, most) for name, most in leaf_max.items()}
    leaves = [
        {"name": name, "guaranteed": {"cpu": guaranteed[name]}, "max": {"cpu": most}}
        for name, most in leaf_max.items()
    ]
    tree = {"name": "root", "max": {"cpu": root_max}, "children": leaves}
    allocations = [
        {
            "name": name,
            "service_units": budgets[name],
            "grants": {f"{cluster}/cpu": {"amount": grants[name]} for cluster in nodes},
            "members": list(USERS),
            "quota": {"org": name},
            "max_priority": 5,
        }
        for name in ALLOCATIONS
    ]
    site = {
        "clusters": [_cluster(chance, kind, names, rate) for kind, names in nodes.items()],
        "users": list(USERS),
        "quota": {"org": tree | chance.choice([{}, {"grace": "30s"}, {"grace": "5m"}])},
        "projects": [{"name": "lab", "pi": USERS[0], "allocations": allocations}],
    }
    return Topology(nodes, rate, budgets, root_max, leaf_max, grants, guaranteed, site)


def _cluster(chance, kind, nodes, rate):
    cluster = {"name": kind, "resources": [{"name": "cpu", "type": "cpu", "rate": rate}]}
    if kind != "kubernetes":
        cluster["nodes"] = [{"names": ",".join(nodes), "cpus": CPUS}]
    if kind != "plain":
        cluster["connector"] = _CONNECTORS[kind]
    if kind == "handlers":
        cluster["pools"] = [{"name": "tags", "type": "vlan", "range": "100-101"}]
        network = {operation: ["/bin/true"] for operation in OPERATIONS}
        own = {"retries": chance.choice([0, 0, 1]), "types": {"network": network}}
        cluster["connector"] = _CONNECTORS[kind] | own
    return cluster
