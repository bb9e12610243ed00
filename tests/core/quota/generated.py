"""Seeded forests and leases, small enough to collide often."""

from tenure.core.quota.claim import Claim, claimed
from tests.core.quota.slow_forest import paths

TYPES = ("cpu", "gpu")
USERS = ("ana", "ben")
GROUNDS = (
    ["reclaim", "priority"],
    ["reclaim", "fair", "priority"],
    ["reclaim", "outrank", "priority"],
    ["reclaim"],
)


def forest(random):
    names = ("org", "tier")[: random.choice((1, 1, 2))]
    return {
        tree: _node(random, "root", 2)
        | {"max": dict.fromkeys(TYPES, 12), "preempt": random.choice(GROUNDS)}
        for tree in names
    }


def _node(random, name, depth):
    node = {"name": name}
    if depth == 2 or (depth and random.random() < 0.4):
        count = random.choice((2, 3))
        node["children"] = [_node(random, f"{name}{n}", depth - 1) for n in range(count)]
        node["fair_order"] = random.random() < 0.5
    else:
        node["guaranteed"] = {t: random.randrange(5) for t in TYPES if random.random() < 0.7}
        node["lend"] = {
            t: random.randint(0, n) for t, n in node["guaranteed"].items() if random.random() < 0.2
        }
    for key, chance, value in (
        ("max", 0.2, {random.choice(TYPES): random.randint(6, 10)}),
        ("user_max", 0.1, {"*": {"cpu": 6}, "ben": {"leases": 2}}),
        ("weight", 0.2, random.choice((0, 0.5, 2))),
        ("patience", 0.2, random.choice((0, 5))),
        ("fence", 0.1, True),
    ):
        if random.random() < chance:
            node[key] = value
    return node


def lease(random, trees, id_):
    """As a scenario writes it."""
    types = random.choice((TYPES[:1], TYPES[:1], TYPES[1:], TYPES))
    return {
        "id": id_,
        "under": {
            tree: random.choice([n["name"] for n, *_ in paths(root) if "children" not in n])
            for tree, root in trees.items()
            if tree == "org" or random.random() < 0.7
        },
        "resources": {type_: random.choice((1, 1, 2, 3, 5)) for type_ in types},
        "priority": random.choice((0, 0, 1, 2)),
        "preemptable": random.random() < 0.8,
        "user": random.choice(USERS),
    }


def claim(random, trees, id_, **fields):
    written = lease(random, trees, id_)
    return Claim(amounts=claimed(written.pop("resources")), **written, **fields)
