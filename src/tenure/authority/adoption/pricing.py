"""The resources that an imported cluster needs, with rates from its billing weights.

Each type gets a resource that covers the cluster. A partition gets its own only where its weight
differs, or where not every account may use it.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from itertools import count
from typing import NamedTuple

from tenure.authority.clusters.graphs import graph_of
from tenure.authority.reading import Record
from tenure.authority.resources.changing import new_resource, resource_named
from tenure.authority.resources.pricing import priced_resources
from tenure.authority.resources.rates import new_rate, remove_rate
from tenure.authority.writing import Writing
from tenure.contract.resources import RateFields, RemoveRate, ResourceFields
from tenure.core.amounts import CPU, MEMORY, NODE
from tenure.core.ledger.money import SU, plain_su
from tenure.core.ledger.tariff import PricedResource, Tariff
from tenure.formats.slurm_partitions import Partition
from tenure.formats.tres import type_and_model
from tenure.store.tables import consumption, rates, resources

Kind = tuple[str, str | None]
Proposed = dict[str, int | None]

_LONGEST_NAME = 120
_OF_EVERY_NODE = frozenset({CPU, MEMORY, NODE})


class Scope(NamedTuple):
    type: str
    model: str | None
    partition: str | None = None


class Needs(NamedTuple):
    partitions: Mapping[str, Partition]
    # The TRES on which there are limits.
    limited: Collection[str]
    # The partitions that the cluster has, and whether each needs a grant.
    guarded: Mapping[str, bool]


def settle_resources(tx: Writing, cluster: Record, needs: Needs, before: Proposed) -> Proposed:
    """Add those that are missing, and move a rate if its weight has moved. Gives what it proposed.

    A site that has set rates of its own keeps them, and new resources charge what applied already.
    """
    priced = priced_resources(tx, cluster.id)
    is_sites = not before and any(resource.rates for resource in priced)
    present = {Scope(r.type, r.model, r.partition): r.id for r in priced if not r.qos}
    usual = {s[:2]: before.get(id_) for s, id_ in present.items() if not s.partition}
    weights = _Weights(tx, cluster, {} if is_sites else needs.partitions, usual)
    proposed = {}
    for scope in dict.fromkeys([*weights.scopes(needs), *present]):
        rate = _applying(priced, scope, tx.now) if is_sites else weights.rate(scope)
        if scope not in present:
            proposed[_add(tx, cluster, scope, rate)] = rate
        elif (id_ := present[scope]) in before:
            proposed[id_] = rate
            if rate != before[id_]:
                _reprice(tx, tx.get(resources, id_), rate)
    return {} if is_sites else proposed


class _Weights:
    """`usual` has the cluster's rates so far."""

    def __init__(
        self,
        tx: Writing,
        cluster: Record,
        partitions: Mapping[str, Partition],
        usual: Mapping[Kind, int | None],
    ) -> None:
        self._usual = usual
        self._by_partition = {
            name: {kind: n for tres, n in rules.weights.items() if (kind := type_and_model(tres))}
            for name, rules in partitions.items()
        }
        self._types = _types_by_partition(tx, cluster)

    def scopes(self, needs: Needs) -> Iterator[Scope]:
        weighted = [kind for own in self._by_partition.values() for kind in own if own[kind]]
        limited = filter(None, map(type_and_model, sorted(needs.limited)))
        kinds = list(dict.fromkeys([(CPU, None), *weighted, *limited]))
        yield from (Scope(*kind) for kind in kinds)
        for partition, is_guarded in needs.guarded.items():
            # Its resource of a type would hide those of the cluster that name a model.
            types = {kind[0] for kind in kinds if self._differs(partition, kind)}
            types |= {CPU} if is_guarded else set()
            yield from (Scope(*kind, partition) for kind in kinds if kind[0] in types)

    def rate(self, scope: Scope) -> int | None:
        """A partition's is never None, so it needs a grant.

        The cluster's is the commonest, and then stays while any partition has it, since those
        partitions would otherwise need resources of their own, which no allocation is granted.
        """
        if scope.partition in self._by_partition:
            return self._weight(scope.partition, scope[:2])
        having = (name for name in self._by_partition if self._has(name, scope.type))
        counts = Counter(self._weight(name, scope[:2]) for name in having)
        if (usual := self._usual.get(scope[:2])) and usual in counts:
            return usual
        unweighted = SU if scope.type == CPU else None
        return max(counts, key=lambda weight: (counts[weight], weight), default=unweighted) or None

    def _differs(self, partition: str, kind: Kind) -> bool:
        if partition not in self._by_partition or not self._has(partition, kind[0]):
            return False
        return self._weight(partition, kind) != (self.rate(Scope(*kind)) or 0)

    def _weight(self, partition: str, kind: Kind) -> int:
        """Slurm bills a device under its model and under its type."""
        return sum(self._by_partition[partition].get(each, 0) for each in {kind, (kind[0], None)})

    def _has(self, partition: str, type_: str) -> bool:
        return type_ in _OF_EVERY_NODE or type_ in self._types.get(partition, {type_})


def _types_by_partition(tx: Writing, cluster: Record) -> dict[str, set[str]]:
    """It is empty for hardware that is richer than Slurm can describe."""
    graph = graph_of(tx, cluster.id)
    if not (groups := graph.node_groups()):
        return {}
    of_node = {name: group.amounts for group in groups for name in group.names}
    return {
        partition: {type_ for name in names for type_ in of_node[name]}
        for partition, names in graph.partitions.items()
    }


def _applying(priced: Collection[PricedResource], scope: Scope, now: int) -> int | None:
    tariff = Tariff.select(priced, scope.partition)
    covering = (r for r in tariff if r.type == scope.type and r.model in (None, scope.model))
    return next((resource.rate_at(now) for resource in covering), None)


def _add(tx: Writing, cluster: Record, scope: Scope, rate: int | None) -> str:
    parts = filter(None, (scope.partition, scope.type, scope.model))
    stem = re.sub(r"[^A-Za-z0-9_.]+", "-", "-".join(parts)).strip("-.")[:_LONGEST_NAME]
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    name = next(name for name in names if not resource_named(tx, cluster.id, name))
    resource = new_resource(tx, cluster.id, name, ResourceFields.parse(scope._asdict()))
    if rate is not None:
        new_rate(tx, resource, RateFields(rate=plain_su(rate)))
    return str(resource.id)


def _reprice(tx: Writing, resource: Record, rate: int | None) -> None:
    """From now on; or for all time, if nothing has been charged at the old rate."""
    is_used = tx.execute(consumption.select().filter_by(resource_id=resource.id).limit(1)).first()
    for old in () if is_used else tx.rows(rates, resource_id=resource.id):
        remove_rate(tx, RemoveRate(rate=old.id))
    fields = RateFields(rate=plain_su(rate or 0), start="now" if is_used else None)
    new_rate(tx, resource, fields)
