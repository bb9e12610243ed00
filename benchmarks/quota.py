"""Quota decisions, the queue and the simulator: `python -m benchmarks.quota [TRACE]`.

Every figure is CPU time, from seeded workloads.
"""

import gc
import sys
from collections.abc import Callable
from datetime import UTC
from pathlib import Path
from random import Random
from time import process_time
from typing import Any

from tenure.core.placement import Graph, NodeGroup
from tenure.core.quota.claim import Claim, claimed
from tenure.core.quota.forest import Forest
from tenure.core.quota.model import Model
from tenure.core.quota.use import Use
from tenure.core.simulation import Policy, simulate
from tenure.core.times import DAY
from tenure.formats.traces import read_trace

NOW = 100 * DAY
DECISIONS = 5000


def seconds(work: Callable[[], object]) -> float:
    gc.collect()
    began = process_time()
    work()
    return process_time() - began


def tree_of(leaves: int) -> dict[str, Any]:
    """A root over departments of 100 leaves. Guarantees take two thirds of the root."""

    def leaf(number: int) -> dict[str, Any]:
        return {"name": str(number), "guaranteed": {"cpu": 20, "gpu": 4}, "max": {"cpu": 100}}

    departments = [
        {"name": f"d{first}", "children": [leaf(n) for n in range(first, first + 100)]}
        for first in range(0, leaves, 100)
    ]
    most = {"cpu": 30 * leaves, "gpu": 6 * leaves}
    return {"name": "root", "max": most, "children": departments}


def decisions(leaves: int) -> dict[str, float]:
    """Microseconds, with five leases to a leaf, each with a start and an end of its own."""
    random, use = Random(1), Use(Forest({"org": tree_of(leaves)}))

    def claim(number: int, leaf: int, cpus: int, start: int) -> Claim:
        return Claim(
            id=str(number),
            under={"org": str(leaf)},
            amounts=claimed({"cpu": cpus, "gpu": random.randrange(2)}),
            start=start,
            end=NOW + random.randint(1, 30 * DAY),
            preemptable=random.random() < 0.5,
        )

    for number in range(5 * leaves):
        use.add(claim(number, number % leaves, random.randint(1, 8), NOW - random.randrange(DAY)))
    figures = {}
    for name, cpus in (("granted", 4), ("refused", 95)):
        asked = [claim(-n, random.randrange(leaves), cpus, NOW) for n in range(1, DECISIONS + 1)]
        assert all((use.objection(c) is None) == (name == "granted") for c in asked)
        figures[name] = min(seconds(lambda: list(map(use.objection, asked))) for _ in range(3))  # noqa: B023
    small = [claim(-n, random.randrange(leaves), 4, NOW) for n in range(1, DECISIONS + 1)]
    figures["counted"] = seconds(lambda: list(map(use.add, small)))
    return {name: total / DECISIONS * 1e6 for name, total in figures.items()}


def drain(waiting: int) -> float:
    """Seconds to run a queue dry, with one lease ending at a time."""
    leaves = [{"name": str(n), "guaranteed": {"cpu": 4}} for n in range(8)]
    root = {"name": "root", "max": {"cpu": 64}, "fair_order": True, "children": leaves}
    random, model = Random(1), Model(Forest({"org": root}))

    def run() -> None:
        for number in range(waiting):
            amounts = claimed({"cpu": random.choice((1, 2, 4))})
            under, priority = {"org": str(random.randrange(8))}, random.randrange(2)
            model.submit(Claim(id=str(number), under=under, amounts=amounts, priority=priority))
        while model.queue:
            list(model.schedule())
            model.release(next(iter(model.open)))

    return seconds(run)


def replay(path: Path) -> float:
    """Jobs a second, reading included, on the machine that the trace names."""
    began = process_time()
    jobs, cpus = read_trace(path, UTC)
    graph = Graph.of_nodes([NodeGroup(["machine"], {"cpu": (cpus or 128) * 1000})])
    return len(simulate(jobs, graph, Policy({}, {})).runs) / (process_time() - began)


def main() -> None:
    for leaves in (1000, 10_000):
        figures = ", ".join(f"{name} {time:.1f} µs" for name, time in decisions(leaves).items())
        print(f"{leaves:,} leaves, {5 * leaves:,} leases: {figures}")
    small, large = drain(1500), drain(15_000)
    print(f"draining 1,500: {small:.2f} s; 15,000: {large:.2f} s; {large / small:.1f} times")
    for path in map(Path, sys.argv[1:]):
        print(f"{path.name}: {replay(path):,.0f} jobs a second")


if __name__ == "__main__":
    main()
