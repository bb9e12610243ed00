"""Small, irregular graphs, and requests that often fit them. `rng` is a `random.Random`."""

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.core.placement.shorthand import vertex

FEATURES = ("fast", "old")


def generated_cases(examples):
    """Run a test on so many seeded values of `rng`. Drawing only the seed keeps it quick."""
    seeded = settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=[HealthCheck.function_scoped_fixture],
    )
    return lambda test: seeded(given(rng=st.randoms(use_true_random=True))(test))


def chance(rng, percent):
    return rng.randrange(100) < percent


def some(rng, things):
    return rng.sample(things, rng.randint(1, len(things)))


class Machines:
    """Makes racks and nodes with fresh ids. Many nodes are alike, as on a real machine."""

    def __init__(self, rng, policy, most_nodes=3):
        self.rng = rng
        self.most_nodes = most_nodes
        # Left out where a free choice would decide whether a request fits: the order of dealing
        # unequal pools into slots, and whether a shared core is on a node that is then held whole.
        self.unequal_pools = policy.startswith(("lo", "hi"))
        self.storage_nodes = not policy.endswith("nodex")
        self.models = [self.inside_of_node() for _ in range(rng.randint(1, 3))]
        self.ids = {kind: self.numbering() for kind in ("rack", "node", "rank", "ssd")}

    def numbering(self):
        numbers = list(range(1000))
        if chance(self.rng, 30):
            numbers[:8] = self.rng.sample(numbers[:8], 8)
        return iter(numbers)

    def cluster(self):
        if chance(self.rng, 70):
            racks = range(self.rng.randint(1, 3))
            children = [self.rack(reuses_names=chance(self.rng, 10)) for _ in racks]
            children += [self.node() for _ in range(chance(self.rng, 10))]
        else:
            children = [self.node() for _ in range(self.rng.randint(1, 2 * self.most_nodes))]
        return vertex("cluster", 0, *children)

    def extension(self):
        """A cluster with one new node or rack. An attached node needs a name of its own."""
        self.ids["node"] = (number for number in self.ids["node"] if number >= 2 * self.most_nodes)
        return vertex("cluster", 0, self.rack() if chance(self.rng, 50) else self.node())

    def rack(self, *, reuses_names=False):
        nodes = [self.node() for _ in range(self.rng.randint(1, self.most_nodes))]
        if reuses_names:
            nodes = [({**facts, "id": n}, inside) for n, (facts, inside) in enumerate(nodes)]
        if chance(self.rng, 5):  # One rank for all.
            nodes = [({**facts, "rank": nodes[0][0]["rank"]}, inside) for facts, inside in nodes]
        if chance(self.rng, 10):
            nodes = [vertex("chassis", 0, *nodes)]
        ssds = [
            vertex("ssd", next(self.ids["ssd"]), size=self.pool_size(), **self.status(3))
            for _ in range(self.rng.choice((0, 0, 1, 2)))
        ]
        return vertex("rack", next(self.ids["rack"]), *nodes, *ssds, **self.status(3))

    def node(self):
        kind = "storage_node" if self.storage_nodes and chance(self.rng, 4) else "node"
        properties = {name: "" for name in FEATURES if chance(self.rng, 40)}
        facts = {"rank": next(self.ids["rank"]), "properties": properties, **self.status(5)}
        return vertex(kind, next(self.ids["node"]), *self.rng.choice(self.models), **facts)

    def inside_of_node(self):
        sockets = self.rng.choice((0, 0, 1, 2, 2))
        if not sockets:
            return self.leaves(0)
        stride = self.rng.choice((4, 0))
        inside = [vertex("socket", n, *self.leaves(n * stride)) for n in range(sockets)]
        return inside + [vertex("gpu", 9) for _ in range(chance(self.rng, 15))]

    def leaves(self, first):
        def numbers(*counts):
            return range(first, first + self.rng.choice(counts))

        return [
            *(vertex("core", n, **self.status(2)) for n in numbers(1, 2, 3, 4, 4)),
            *(vertex("gpu", n) for n in numbers(0, 0, 1, 2)),
            *(vertex("memory", n, size=self.pool_size()) for n in numbers(0, 1, 2, 3)),
        ]

    def pool_size(self):
        return self.rng.choice((4, 4, 2, 8)) if self.unequal_pools else 4

    def status(self, percent_down):
        return {"status": 1} if chance(self.rng, percent_down) else {}


def subtrees(tree):
    return [tree, *(each for child in tree[1] for each in subtrees(child))]


def grouped_by_type(trees):
    groups = {}
    for tree in trees:
        groups.setdefault(tree[0]["type"], []).append(tree)
    return groups


def shape(rng, tree):
    """A request in shorthand, patterned on some part of the tree."""
    groups = grouped_by_type(subtrees(tree))
    kind = rng.choice([kind for kind in (*["node"] * 4, *groups) if kind in groups])
    pattern = rng.choice(groups[kind])
    if pattern[1] and chance(rng, 25):
        return slot(rng, pattern, most=len(groups[kind]))
    text = wanted(rng, groups[kind], in_slot=False)
    if "ssd" in groups and kind == "node" and chance(rng, 15):
        text += "," + wanted(rng, groups["ssd"], in_slot=False)
    return text


def wanted(rng, group, *, in_slot):
    """An entry for some of a group of vertices of one type."""
    tree = facts, children = rng.choice(group)
    inside = ""
    if children and chance(rng, 80):
        if chance(rng, 8 if in_slot else 45):
            one_lower = [child for child in children if child[1] and chance(rng, 15)]
            inside = f"({slot(rng, [*one_lower, tree][0], most=2)})"
        else:
            inside = f"({members(rng, tree, in_slot=in_slot)})"
    exclusive = chance(rng, 15 if in_slot or inside else 90)
    most = sum(each.get("size", 1) for each, _ in group) + chance(rng, 10)
    return f"{facts['type']}:{count(rng, most)}{'!' * exclusive}{inside}"


def slot(rng, parent, most):
    return f"slot:{count(rng, most)}({members(rng, parent, in_slot=True)})"


def members(rng, parent, *, in_slot):
    groups = some(rng, list(grouped_by_type(parent[1]).values()))[:2]
    return ",".join(wanted(rng, group, in_slot=in_slot) for group in groups)


def count(rng, most):
    least = min(rng.randint(1, most), rng.randint(1, most))
    if not chance(rng, 15):
        return str(least)
    steps = rng.choice(("", "+1", "+2", "*2", "^2" if least > 1 else "*3"))
    return f"{least}..{least + rng.randint(0, 6) if steps else ''}{steps}"


def constraint(rng, depth=2):
    operator = rng.choice(("properties", "hostlist", "ranks", "and", "or", "not")[: 3 * depth])
    first = rng.randint(0, 4)
    run = f"{first}-{first + rng.randint(1, 5)}"
    match operator:
        case "properties":
            return {operator: [rng.choice(("", "^")) + name for name in some(rng, FEATURES)]}
        case "hostlist":
            return {operator: [f"node[{run}]", "storage_node1"]}
        case "ranks":
            return {operator: [run]}
    return {operator: [constraint(rng, depth - 1) for _ in range(rng.randint(1, 2))]}
