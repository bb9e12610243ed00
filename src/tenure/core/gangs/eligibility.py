"""Which nodes a pod may run on, whether or not they have room."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tenure.core.gangs import volumes
from tenure.core.gangs.selectors import Affinity, Port, Repulsion, selects
from tenure.core.gangs.world import CORDON, Namespace, Needs, Node, Pod, World
from tenure.core.placement.constraint import ANY_NODE, Constraint
from tenure.core.refusal import Refusal

# A label and its value, such as a zone.
_Domain = tuple[str, str]


class Eligible(NamedTuple):
    nodes: frozenset[str]
    constraint: Constraint
    # A sentence on the nodes that are ruled out, or nothing.
    exclusions: str


class Eligibility:
    """Each answer is worked out once for all the pods that ask alike."""

    def __init__(self, world: World, placed: Iterable[tuple[Pod, str]]) -> None:
        """`placed` has each pod that is on a node or has been promised one, with that node."""
        self._world = world
        self._ports: defaultdict[str, list[tuple[Port, str, str, bool]]] = defaultdict(list)
        self._repulsions: defaultdict[Repulsion, set[_Domain]] = defaultdict(set)
        self._claims_in_use: set[str] = set()
        self._answers: dict[object, Eligible] = {}
        for pod, node in placed:
            if pod.ports or pod.repulsions or pod.claims:
                self.note(pod, node, is_bound=bool(pod.node))

    def note(self, pod: Pod, node: str, *, is_bound: bool) -> None:
        for port in pod.ports:
            self._ports[port.name].append((port, pod.uid, node, is_bound))
        if not is_bound:
            return
        self._claims_in_use.update(f"{pod.namespace}/{name}" for name in pod.claims)
        labels = self._world.nodes[node].labels if node in self._world.nodes else {}
        for term in pod.repulsions:
            if term.topology_key in labels:
                self._repulsions[term].add((term.topology_key, labels[term.topology_key]))

    def of_pod(self, pod: Pod, *, heeds_promises: bool = False) -> Eligible | Refusal:
        """Of two pods that were promised one port, the first to be bound gets it."""
        of_volumes = pod.claims and volumes.affinities_of(pod, self._world, self._claims_in_use)
        if isinstance(of_volumes, Refusal):
            return of_volumes
        if not (of_volumes or pod.ports or self._repulsions):
            return self.of_needs(pod.needs)
        clashing = frozenset(
            node
            for port in pod.ports
            for other, uid, node, is_bound in self._ports.get(port.name, ())
            if (is_bound or heeds_promises) and uid != pod.uid and port.clashes_with(other)
        )
        key = (pod.needs, of_volumes or (), clashing, self._domains_closed_to(pod))
        if key not in self._answers:
            self._answers[key] = self._work_out(*key)
        return self._answers[key]

    def of_needs(self, needs: Needs) -> Eligible:
        if needs not in self._answers:
            self._answers[needs] = self._work_out(needs, (), frozenset(), frozenset())
        return self._answers[needs]

    def _domains_closed_to(self, pod: Pod) -> frozenset[_Domain]:
        namespace = self._world.namespaces.get(pod.namespace, Namespace())

        def repels(term: Repulsion) -> bool:
            is_in_scope = pod.namespace in term.namespaces or (
                term.namespace_selector is not None
                and selects(term.namespace_selector, namespace.labels)
            )
            return is_in_scope and selects(term.pods, pod.labels)

        return frozenset(d for term, some in self._repulsions.items() if repels(term) for d in some)

    def _work_out(
        self,
        needs: Needs,
        of_volumes: Sequence[Affinity],
        clashing: frozenset[str],
        closed: frozenset[_Domain],
    ) -> Eligible:
        def fault_of(node: Node) -> str:
            if fault := _fault(node, needs):
                return fault
            if not _meets(node, of_volumes):
                return "its volumes' node affinity"
            if node.name in clashing:
                return "a host port in use"
            is_closed = any(node.labels.get(key) == value for key, value in closed)
            return "another pod's anti-affinity" if is_closed else ""

        faults = {name: fault_of(node) for name, node in self._world.nodes.items()}
        good = sorted(name for name, fault in faults.items() if not fault)
        counts = Counter(filter(None, faults.values()))
        if not counts:
            return Eligible(frozenset(good), ANY_NODE, "")
        constraint = Constraint("names", words=tuple(good))
        if len(good) > counts.total():
            bad = tuple(sorted(name for name, fault in faults.items() if fault))
            constraint = Constraint("not", (Constraint("names", words=bad),))
        causes = ", ".join(f"{count:,} by {fault}" for fault, count in counts.most_common(5))
        sentence = f"{counts.total():,} of {len(faults):,} nodes are ruled out: {causes}."
        return Eligible(frozenset(good), constraint, sentence)


def _fault(node: Node, needs: Needs) -> str:
    for taint in node.taints:
        if not any(toleration.covers(taint) for toleration in needs.tolerations):
            return "a cordon" if taint == CORDON else f"the taint {taint.key}"
    if needs.affinities and not _meets(node, needs.affinities):
        return "its node selector or affinity"
    for name in needs.gpu_names:
        if name not in node.gpu_names:
            return f"having no {name}"
    return ""


def _meets(node: Node, affinities: Iterable[Affinity]) -> bool:
    return all(any(t.is_met_by(node.name, node.labels) for t in terms) for terms in affinities)
