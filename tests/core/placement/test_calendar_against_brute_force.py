"""The calendar that leases use, beside a model that writes down every second of every pool."""

from collections import Counter
from dataclasses import dataclass

import pytest
from hypothesis import note

from tenure.core.amounts import GIB
from tenure.core.placement import FOREVER, Calendar, Graph, NodeGroup, Shape, Vertex
from tests.core.placement.generated import chance, generated_cases, some

LAST_SECOND = 60  # Nothing changes after it, so it stands for all later time.


@dataclass(frozen=True)
class Pool:
    """`worth` is the amount that each one of its `size` stands for."""

    path: str
    type: str
    size: int = 1
    worth: int = 1
    divisible: bool = False
    model: str = ""


def divisible_machine(rng):
    """As Slurm describes one. Gives the graph, and each node's pools by the node's path."""
    groups = []
    for letter in "abc"[: rng.randint(1, 3)]:
        models = Counter(rng.choice(("a100", "h100")) for _ in range(rng.choice((0, 1, 2, 4))))
        amounts = {"cpu": rng.choice((2000, 4000)), "memory": rng.choice((4, 8)) * GIB}
        names = [f"{letter}{number}" for number in range(rng.randint(1, 3))]
        groups.append(NodeGroup(names, amounts | {"gpu": models.total()}, {"gpu": models}))
    graph, parents = Graph.of_nodes(groups), {}
    if chance(rng, 40):
        parents = {name: rng.choice(("s0", "s1")) for name in graph.node_names}
        switches = {s: [name for name in parents if parents[name] == s] for s in parents.values()}
        graph = graph.under_switches(switches)
    pools = {}
    for group in groups:
        for name in group.names:
            node = "/".join(filter(None, ("/cluster0", parents.get(name), name)))
            gpus = enumerate(sorted(group.models["gpu"].elements()))
            pools[node] = [Pool(f"{node}/gpu{n}", "gpu", model=model) for n, model in gpus]
            for kind in ("cpu", "memory"):
                pools[node].append(Pool(f"{node}/{kind}", kind, group.amounts[kind], 1, True))
    return graph, pools


def whole_machine(rng):
    """As JGF describes one: single cores and GPUs, and pools of memory that are never split."""
    vertices, pools = {"/cluster0": Vertex("cluster", "cluster0")}, {}

    def add(parent, kind, number, **facts):
        path = f"{parent}/{kind}{number}"
        vertices[path] = Vertex(kind, f"{kind}{number}", number, **facts)
        return path

    for rank in range(rng.randint(1, 6)):
        node = add(add("/cluster0", "rack", rank // 3), "node", rank, rank=rank)
        pools[node], gpus = [], rng.choice((0, 1))
        for number in range(rng.randint(1, 2)):
            socket, model = add(node, "socket", number, rank=rank), ("a100", "h100")[number]
            for n in range(2):
                memory = add(socket, "memory", n, rank=rank, size=2, unit="GB")
                pools[node].append(Pool(memory, "memory", 2, GIB))
                pools[node].append(Pool(add(socket, "core", n, rank=rank), "cpu", 1, 1000))
            for n in range(gpus):
                gpu = add(socket, "gpu", n, rank=rank, model=model)
                pools[node].append(Pool(gpu, "gpu", model=model))
    return Graph.of_vertices(vertices), pools


def name_of(node):
    return node.rpartition("/")[2]


@dataclass(frozen=True)
class Request:
    count: int
    per_node: dict | None
    models: dict
    nodes: list

    def shape(self):
        shape = Shape.of_nodes(self.count, self.per_node, self.models)
        return shape.within(names=map(name_of, self.nodes))


class BruteForce:
    def __init__(self, pools, down):
        self.pools, self.down = pools, down
        self.used = [Counter() for _ in range(LAST_SECOND + 1)]

    def during(self, start, end):
        return self.used[min(start, LAST_SECOND) : end]

    def hold(self, resources, start, end):
        for used in self.during(start, end):
            used.update(resources)

    def free(self, resources, start, end):
        for used in self.during(start, end):
            used.subtract(resources)

    def room(self, pool, second):
        """How much of a pool's size can be had. None can, inside a held node or socket."""
        if any(second[path] and pool.path.startswith(f"{path}/") for path in second):
            return 0
        return max(0, pool.size - second[pool.path])

    def serves(self, node, request, term):
        pools = self.pools[node]
        rooms = {pool: min(self.room(pool, second) for second in term) for pool in pools}
        if request.per_node is None:
            return all(rooms[pool] == pool.size for pool in pools)
        return all(
            amount <= sum(rooms[pool] * pool.worth for pool in self.giving(node, kind, request))
            for kind, amount in request.per_node.items()
        )

    def giving(self, node, kind, request):
        pools = [pool for pool in self.pools[node] if pool.type == kind]
        return [pool for pool in pools if request.models.get(kind, pool.model) == pool.model]

    def fits(self, request, start, end):
        term = self.during(start, end)
        nodes = [node for node in request.nodes if node not in self.down]
        return sum(self.serves(node, request, term) for node in nodes) >= request.count

    def could_have(self, resources, second):
        """What a held node or socket contains must be had with it."""
        for pool in (pool for pools in self.pools.values() for pool in pools):
            is_inside = any(pool.path.startswith(f"{path}/") for path in resources)
            if self.room(pool, second) < (pool.size if is_inside else resources.get(pool.path, 0)):
                return False
        return True

    def check(self, request, resources, start, end):
        """The resources are free, are what was asked for, and are no more than it takes."""
        assert all(self.could_have(resources, second) for second in self.during(start, end))
        nodes = [node for node in self.pools if any(p.path in resources for p in self.pools[node])]
        assert len(nodes) == request.count
        assert set(nodes) <= set(request.nodes) - set(self.down)
        for node in nodes:
            held = {pool: resources.get(pool.path, 0) for pool in self.pools[node]}
            assert (node in resources) == (request.per_node is None)
            if request.per_node is None:
                assert held == {pool: pool.size for pool in held}
                continue
            assert {pool.type for pool in held if held[pool]} == request.per_node.keys()
            for kind, amount in request.per_node.items():
                pools = self.giving(node, kind, request)
                step = 1 if pools[0].divisible else pools[0].size * pools[0].worth
                assert amount <= sum(held[pool] * pool.worth for pool in pools) < amount + step
                assert not any(held[p] for p in held if p.type == kind and p not in pools)

    def amounts(self, resources):
        totals = Counter()
        for pool in (pool for pools in self.pools.values() for pool in pools):
            totals[pool.type] += resources.get(pool.path, 0) * pool.worth
        return dict(+totals)


class Trial:
    def __init__(self, rng, machine, log):
        self.rng, self.log = rng, log
        graph, pools = machine(rng)
        down = [node for node in pools if chance(rng, 8)]
        self.graph = graph.with_status(down, up=False)
        self.calendar, self.model = Calendar(self.graph), BruteForce(pools, down)
        self.holds, self.now = [], 0
        log(f"graph: {self.graph.to_document()}")

    def play(self, count):
        commands = [self.place, self.earliest] * 3 + [self.free_part, self.free_some_time] * 2
        commands += [self.free_until, self.free_until, self.adopt, self.pass_time]
        for _ in range(count):
            self.rng.choice(commands)()

    def request(self):
        rng, nodes = self.rng, list(self.model.pools)
        sizes = {
            "cpu": rng.choice((500, 1000, 1500, 2000, 4000)),
            "memory": rng.choice((1, 2, 3, 4)) * GIB,
            "gpu": rng.choice((1, 1, 2)),
        }
        per_node = None if chance(rng, 30) else dict(some(rng, list(sizes.items())))
        models = {"gpu": "h100"} if "gpu" in (per_node or ()) and chance(rng, 30) else {}
        allowed = some(rng, nodes) if chance(rng, 20) else nodes
        return Request(rng.choice((1, 1, 1, 2, 2, 3)), per_node, models, allowed)

    def term(self):
        start = self.now + self.rng.randint(0, 10)
        return start, FOREVER if chance(self.rng, 5) else start + self.rng.randint(1, 10)

    def hold(self, placement, start, end):
        self.log(f"hold {placement} {start} {end}")
        resources = self.graph.resources_of(placement)
        assert placement.amounts == self.model.amounts(resources)
        self.calendar.hold(placement, start, end)
        self.model.hold(resources, start, end)
        self.holds.append((placement, start, end))

    def free(self, placement, start, end):
        self.log(f"free {placement} {start} {end}")
        self.calendar.free(placement, start, end)
        self.model.free(self.graph.resources_of(placement), start, end)

    def accept(self, request, placement, start, end):
        self.model.check(request, self.graph.resources_of(placement), start, end)
        if (end <= LAST_SECOND or end == FOREVER) and not chance(self.rng, 15):
            self.hold(placement, start, end)

    def place(self):
        request, (start, end) = self.request(), self.term()
        self.log(f"place {request} {start} {end}")
        placement = self.calendar.place(request.shape(), start, end)
        assert bool(placement) == self.model.fits(request, start, end)
        if placement:
            self.accept(request, placement, start, end)

    def earliest(self):
        request, (first, end) = self.request(), self.term()
        latest = first + self.rng.randint(0, 10) if chance(self.rng, 20) else FOREVER
        self.log(f"earliest {request} from {first} for {end - first}, by {latest}")
        found = self.calendar.earliest(request.shape(), first, end - first, latest)
        starts = range(first, min(latest, LAST_SECOND) + 1)
        fitting = (at for at in starts if self.model.fits(request, at, at + end - first))
        assert (found and found[0]) == next(fitting, None)
        if found:
            self.accept(request, found[1], found[0], min(found[0] + end - first, FOREVER))

    def adopt(self):
        """Work found running is held even on top of other holds."""
        if placement := self.calendar.ideal(self.request().shape()):
            self.hold(placement, *self.term())

    def take_any_hold(self):
        return self.holds.pop(self.rng.randrange(len(self.holds)))

    def free_part(self):
        if not self.holds:
            return
        placement, start, end = self.take_any_hold()
        resources = self.graph.resources_of(placement)
        if chance(self.rng, 50):
            paths = some(self.rng, list(resources))[:2]
            released, kept = self.graph.split(placement, paths=paths)
        else:
            names = some(self.rng, placement.nodes)
            paths = [node for node in self.model.pools if name_of(node) in names]
            released, kept = self.graph.split(placement, nodes=names)
        assert self.graph.resources_of(kept) == {
            held: size
            for held, size in resources.items()
            if not any(f"{held}/".startswith(f"{p}/") or p.startswith(f"{held}/") for p in paths)
        }
        assert self.graph.resources_of(released) | self.graph.resources_of(kept) == resources
        cut = self.rng.randint(start, min(end - 1, LAST_SECOND))
        self.free(released, cut, end)
        self.keep((placement, start, cut), (kept, cut, end))

    def free_some_time(self):
        if not self.holds:
            return
        placement, start, end = self.take_any_hold()
        first = self.rng.randint(start, min(end - 1, LAST_SECOND))
        last = end if chance(self.rng, 50) else self.rng.randint(first, min(end, LAST_SECOND))
        if first < last:
            self.free(placement, first, last)
        self.keep((placement, start, first), (placement, last, end))

    def keep(self, *holds):
        self.holds += [(held, start, end) for held, start, end in holds if held and start < end]

    def free_until(self):
        unheld = self.calendar.ideal(self.request().shape())
        placement = self.rng.choice([unheld, *(held for held, _, _ in self.holds)])
        if not placement:
            return
        start, resources = self.term()[0], self.graph.resources_of(placement)
        self.log(f"free_until {placement} {start}")
        seconds = enumerate(self.model.during(start, FOREVER), start)
        clashes = (at for at, second in seconds if not self.model.could_have(resources, second))
        assert self.calendar.free_until(placement, start) == next(clashes, FOREVER)

    def pass_time(self):
        self.now = min(self.now + self.rng.randint(1, 5), LAST_SECOND - 20)
        self.log(f"forget_before {self.now}")
        self.calendar.forget_before(self.now)

    def free_all(self):
        while self.holds:
            self.free(*self.take_any_hold())
        up = len(self.model.pools) - len(self.model.down)
        assert self.calendar.next_change(self.now) is None
        assert not up or self.calendar.place(Shape.of_nodes(up, None), self.now, FOREVER)


@pytest.mark.parametrize("machine", [divisible_machine, whole_machine])
@generated_cases(10)
def test_the_calendar_agrees_with_brute_force_and_ends_empty(machine, rng):
    trial = Trial(rng, machine, note)
    trial.play(30)
    trial.free_all()
