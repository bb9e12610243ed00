"""Nodes as a resource graph, and pods as placements on it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from tenure.core.amounts import CPU, GPU, PODS
from tenure.core.gangs.gang import Slot
from tenure.core.gangs.world import Node, Pod
from tenure.core.leases.foreign import ForeignUse
from tenure.core.leases.lease import Holding
from tenure.core.placement import FOREVER, Graph, Placement, Vertex
from tenure.core.placement.groups import ROOT, ROOT_PATH
from tenure.core.placement.placement import AmountPairs, Share
from tenure.core.placement.vertex import CORE, NODE

# Kubernetes' own taints. A site's, such as those on GPU nodes, are for its pods to tolerate.
_NOT_FOR_BOOKING = ("node.kubernetes.io/", "node-role.kubernetes.io/control-plane")

# Each node's name, what it has for leases, and the model of its GPUs.
Inventory = Sequence[tuple[str, AmountPairs, str]]


def inventory_of(nodes: Mapping[str, Node], foreign: Iterable[Pod]) -> Inventory:
    """What comes with a node is no part of its room, or no node could ever be leased whole."""
    fixtures = by_node((pod.node, pod.amounts) for pod in foreign if pod.is_fixture)
    return [
        (name, _less(node.amounts, fixtures.get(name)), node.gpu_model)
        for name, node in sorted(nodes.items())
    ]


def graph_of(inventory: Inventory) -> Graph:
    """Everything is a divisible pool, since the kubelet chooses a pod's devices."""
    vertices = {ROOT_PATH: ROOT}
    for rank, (name, amounts, model) in enumerate(inventory):
        path = f"{ROOT_PATH}/{name}"
        vertices[path] = Vertex(NODE, name, rank, rank=rank)
        for type_, amount in amounts:
            vertices[f"{path}/{_pool_name(type_)}"] = Vertex(
                CORE if type_ == CPU else type_,
                _pool_name(type_),
                size=amount,
                rank=rank,
                divisible=True,
                model=model if type_ == GPU else "",
            )
    return Graph.of_vertices(vertices)


def foreign_use_of(nodes: Mapping[str, Node], foreign: Iterable[Pod]) -> list[ForeignUse]:
    pods = [(pod.node, pod.amounts) for pod in foreign if not pod.is_fixture]
    # A token share keeps whole-node leases off, and leaves room for pods that tolerate the taint.
    closed = [
        (name, ((PODS, 1),))
        for name, node in nodes.items()
        if any(taint.key.startswith(_NOT_FOR_BOOKING) for taint in node.taints)
    ]
    return [
        ForeignUse(what, Holding(_placement(sorted(held), nodes), 0, FOREVER))
        for what, held in (
            ("pods without a lease", pods),
            ("cordoned, unwell or kept for the control plane", closed),
        )
        if held
    ]


def placement_of(slots: Iterable[Slot], nodes: Mapping[str, Node]) -> Placement:
    return _placement(((slot.node, slot.amounts) for slot in slots), nodes)


def by_node(held: Iterable[tuple[str, AmountPairs]]) -> defaultdict[str, Counter[str]]:
    totals: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for node, amounts in held:
        total = totals[node]
        for type_, amount in amounts:
            total[type_] += amount
    return totals


def _placement(held: Iterable[tuple[str, AmountPairs]], nodes: Mapping[str, Node]) -> Placement:
    """A node need not be in the graph."""
    return Placement(
        {
            name: _share(tuple(sorted(total.items())), name in nodes and nodes[name].gpu_model)
            for name, total in by_node(held).items()
        }
    )


@lru_cache(maxsize=1024)
def _share(amounts: AmountPairs, model: str) -> Share:
    parts = tuple(sorted((f"/{_pool_name(type_)}", amount) for type_, amount in amounts))
    return Share(amounts, parts, tuple((t, model, n) for t, n in amounts if t == GPU and model))


def _less(amounts: AmountPairs, taken: Counter[str] | None) -> AmountPairs:
    return tuple((t, n - taken[t]) for t, n in amounts if n > taken[t]) if taken else amounts


def _pool_name(type_: str) -> str:
    return type_.replace("/", "~")[-253:]
