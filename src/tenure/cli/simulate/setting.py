"""The hardware and the policy of a simulation, from its options and its site file."""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from tenure.core.amounts import CPU, MILLI
from tenure.core.placement import Graph, NodeGroup
from tenure.core.quota.forest import Forest, Under
from tenure.core.refusal import invalid, quoted, suggestion
from tenure.core.simulation import Policy
from tenure.formats.places import located
from tenure.formats.quota.trees import read_seconds, read_tree
from tenure.formats.times import parse_zone

if TYPE_CHECKING:
    from tenure.contract.site_file import ClusterEntry

MAX_CPUS = 10**9
_MOST_GROUPS_NAMED = 8


class Setting:
    def __init__(self, path: Path | None) -> None:
        self.zone = parse_zone("UTC")
        self._trees: dict[str, dict[str, object]] = {}
        self._clusters: dict[str, ClusterEntry] = {}
        # Leaves and allocations by name, each with where its jobs count.
        self._named: dict[str, Under] = {}
        self._has_default = False
        if path:
            self._read(path)

    def hardware(self, cpus: int | None, cluster: str | None, stated_cpus: int | None) -> Graph:
        if cluster is not None and cpus is not None:
            raise invalid("Give --cpus or --cluster, not both.")
        if cpus is None and (cluster or self._clusters):
            return self._graph_of(cluster)
        if (cpus := stated_cpus if cpus is None else cpus) is None:
            raise invalid("The trace does not say how large its machine was. Give --cpus.")
        if not 1 <= cpus <= MAX_CPUS:
            raise invalid(f"--cpus is from 1 to {MAX_CPUS:,}.")
        return Graph.of_nodes([NodeGroup(["machine"], {CPU: cpus * MILLI})])

    def policy(
        self, groups: Collection[str], pairs: Iterable[str], patience: str | None
    ) -> tuple[Policy, list[str]]:
        """With warnings. A group counts in the allocation or leaf of its name, unless paired."""
        under = {group: self._named[group] for group in groups if group in self._named}
        for pair in pairs:
            group, _, name = pair.partition("=")
            if group not in groups:
                raise invalid(f"--group: The trace has no group {quoted(group)}.")
            if name not in self._named:
                hint = suggestion(name, self._named)
                raise invalid(f"--group: The site has no allocation or leaf {quoted(name)}.{hint}")
            under[group] = self._named[name]
        warnings = []
        if self._trees and not self._has_default and (loose := sorted(set(groups) - under.keys())):
            named = ", ".join(loose[:_MOST_GROUPS_NAMED]) + ", …" * (
                len(loose) > _MOST_GROUPS_NAMED
            )
            warnings.append(f"These groups count in no quota tree: {named}. Use --group.")
        with located("--patience"):
            seconds = None if patience is None else read_seconds(patience)
        return Policy(self._trees, under, seconds), warnings

    def _read(self, path: Path) -> None:
        from tenure.contract.site_file import SiteDocument
        from tenure.formats.site_file import read_site

        document = read_site(path)
        with located(str(path)):
            site = SiteDocument.parse(document)
            self.zone = parse_zone(site.timezone or "UTC")
            self._clusters = {cluster.name: cluster for cluster in site.clusters}
            for tree, root in site.quota.items():
                self._trees[tree] = read_tree(root.model_dump(), f"quota.{tree}")
            forest = Forest(self._trees)
            self._has_default = bool(forest.with_defaults({}))
            for tree, nodes in forest.nodes.items():
                for name in (name for name, node in nodes.items() if not node.children):
                    self._named[name] = {**self._named.get(name, {}), tree: name}
            for allocation in (a for project in site.projects for a in project.allocations):
                if problem := forest.problem_with(allocation.quota or {}):
                    raise problem.at(allocation.name)
                self._named[allocation.name] = allocation.quota or {}

    def _graph_of(self, name: str | None) -> Graph:
        from tenure.formats.node_groups import graph_of

        if name is None and len(self._clusters) == 1:
            (name,) = self._clusters
        if not (cluster := self._clusters.get(name or "")):
            choices = ", ".join(self._clusters) or "those in --site"
            raise invalid(f"Give --cpus, or --cluster with one of {choices}.")
        with located(f"cluster {name}"):
            if cluster.graph:
                return Graph.from_document(cluster.graph)
            if not cluster.nodes:
                raise invalid("It lists no hardware. Give --cpus.")
            return graph_of(cluster.nodes)
