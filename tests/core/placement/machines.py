"""Small machines, and short ways to ask things of them."""

import json

from tenure.core import hostlist
from tenure.core.amounts import GIB
from tenure.core.placement import Graph, NodeGroup, Shape
from tenure.formats import jgf, jobspec
from tests.core.placement import shorthand
from tests.core.placement.shorthand import vertex

PLAIN = {"cpu": 8000, "memory": 32 * GIB}
WITH_GPUS = {"cpu": 8000, "memory": 64 * GIB, "gpu": 4}


def group(names, amounts=PLAIN, **more):
    return NodeGroup(hostlist.expand(names), amounts, **more)


def small_site():
    """The GPU nodes come first, so that taking nodes in order is not best fit."""
    gpus = group("g[1-2]", WITH_GPUS, models={"gpu": {"a100": 3, "v100": 1}}, features=["nvlink"])
    partitions = {"batch": hostlist.expand("n[1-4]"), "debug": ["n4", "g1"]}
    return Graph.of_nodes([gpus, group("n[1-4]")], partitions, "batch")


def racks_document():
    """Two racks, each with an SSD and two nodes of two sockets. Only rack0 has GPUs."""

    def socket(number, gpus):
        cores = [vertex("core", 2 * number + n) for n in range(2)]
        memory = vertex("memory", number, size=16, unit="GB")
        return vertex("socket", number, *cores, memory, *[vertex("gpu", number)] * gpus)

    def rack(number):
        nodes = [
            vertex("node", n, *(socket(s, gpus=number == 0) for s in range(2)), rank=n)
            for n in (2 * number, 2 * number + 1)
        ]
        return vertex("rack", number, *nodes, vertex("ssd", number, size=100, unit="GB"))

    return shorthand.jgf(vertex("cluster", 0, rack(0), rack(1)))


def racks():
    return jgf.read_graph(json.dumps(racks_document()))


def shape(text):
    return jobspec.from_document(shorthand.jobspec(text))[0]


def whole(count):
    return Shape.of_nodes(count, None)


def cpus(count, nodes=1, **more):
    return Shape.of_nodes(nodes, {"cpu": count * 1000, **more})


def take(calendar, wanted, start=0, end=100):
    placement = calendar.place(wanted, start, end)
    calendar.hold(placement, start, end)
    return placement
