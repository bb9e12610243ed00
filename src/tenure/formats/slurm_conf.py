"""The nodes and partitions of a slurm.conf, and how it bills. The rest is passed over."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path

from tenure.core.placement import Graph, NodeGroup
from tenure.core.refusal import invalid, quoted
from tenure.formats.node_names import NodeNames
from tenure.formats.places import located
from tenure.formats.slurm_lines import Line, read_lines
from tenure.formats.slurm_nodes import comma_list, node_group, number
from tenure.formats.slurm_partitions import CLUSTER_SETTINGS, PARTITION_SETTINGS, partition_of

_KEYS = {
    "nodename": (
        *("cpus", "boards", "sockets", "socketsperboard", "corespersocket", "threadspercore"),
        *("realmemory", "tmpdisk", "gres", "features"),
    ),
    "nodeset": ("nodes", "features"),
    "partitionname": ("nodes", "default"),
}
_SPELLINGS = {"procs": "cpus", "feature": "features"}
_HARDWARE_KEYS = frozenset(_KEYS).union(_SPELLINGS, *_KEYS.values())
_YES = ("yes", "up", "true", "1")
_NO = ("no", "down", "false", "0")


def read_graph(text: str, path: Path) -> Graph:
    """`path` is where the text came from: messages name it, and includes are found beside it."""
    lines = _with_defaults(read_lines(text, path))
    cluster = _Cluster()
    # Sets and partitions may come before the nodes that they name.
    for kind, add in (
        ("nodename", cluster.add_nodes),
        ("nodeset", cluster.add_set),
        ("partitionname", cluster.add_partition),
    ):
        for line in lines[kind]:
            with located(line.place):
                add(line)
    with located(str(path)):
        if not cluster.groups:
            raise invalid(
                "No NodeName line defines a node. Try the output of `scontrol show nodes`."
            )
        return Graph.of_nodes(cluster.groups, cluster.partitions, cluster.default_partition)


def read_policy(text: str, path: Path) -> tuple[dict[str, dict[str, str]], dict[str, str]]:
    """What `policy_of` reads: the settings of each partition, and those of the cluster."""
    defaults: dict[str, str] = {}
    general: dict[str, str] = {}
    partitions = {}
    for line in read_lines(text, path):
        said = {line.kind: line.name, **line.settings}
        general |= {key: said[key] for key in CLUSTER_SETTINGS if key in said}
        if line.kind == "partitionname":
            settings = defaults | {key: said[key] for key in PARTITION_SETTINGS if key in said}
            with located(line.place):
                partition_of(settings)
            if line.name.upper() == "DEFAULT":
                defaults = settings
            else:
                partitions[line.name] = settings
    return partitions, general


def _with_defaults(lines: Iterable[Line]) -> dict[str, list[Line]]:
    """The lines of each kind, each with what the DEFAULT lines before it have set."""
    by_kind: dict[str, list[Line]] = {kind: [] for kind in _KEYS}
    defaults: dict[str, dict[str, str]] = {kind: {} for kind in _KEYS}
    for line in lines:
        with located(line.place):
            if line.kind not in _KEYS:
                _check_unrelated(line)
                continue
            settings = defaults[line.kind] | _wanted(line)
        if line.name.upper() == "DEFAULT" and line.kind != "nodeset":
            defaults[line.kind] = settings
        else:
            by_kind[line.kind].append(line._replace(settings=settings))
    return by_kind


def _check_unrelated(line: Line) -> None:
    """Hardware on a line that is passed over would be lost without a word."""
    if line.kind in ("switchname", "blockname", "ringname"):
        raise invalid("This belongs in topology.conf, which is given with --topology.")
    _check_spelling(line.kind, tuple(_KEYS))
    for key in (line.kind, *line.settings):
        if key in _HARDWARE_KEYS:
            raise invalid(
                f"{quoted(key)} is on a line that does not begin with NodeName, NodeSet or "
                "PartitionName. To continue a line, end it with a backslash."
            )


def _wanted(line: Line) -> dict[str, str]:
    settings = {_SPELLINGS.get(key, key): value for key, value in line.settings.items()}
    if not line.name:
        raise invalid("The name is missing.")
    for key in settings.keys() - _KEYS[line.kind]:
        _check_spelling(key, _KEYS[line.kind])
        if key in _KEYS:
            raise invalid(f"{quoted(key)} must begin a line.")
    return {key: settings[key] for key in _KEYS[line.kind] if key in settings}


@lru_cache(maxsize=1024)
def _check_spelling(key: str, wanted: tuple[str, ...]) -> None:
    """Slurm gains keys with each release, so only a near miss of one that matters is refused."""
    if near := get_close_matches(key[:100], wanted, n=1, cutoff=0.8):
        raise invalid(f"The key {quoted(key)} is unknown. Did you mean {near[0]!r}?")


class _Cluster:
    def __init__(self) -> None:
        self.groups: list[NodeGroup] = []
        self.partitions: dict[str, list[str]] = {}
        self.default_partition: str | None = None
        self._names = NodeNames()
        self._with_feature: dict[str, list[NodeGroup]] = {}
        self._sets: dict[str, list[str]] = {}

    def add_nodes(self, line: Line) -> None:
        names = self._names.define(line.name, line.place)
        features = line.settings.get("features", "")
        group = node_group(names, _cpus(line.settings), line.settings, features)
        self.groups.append(group)
        for feature in group.features:
            self._with_feature.setdefault(feature, []).append(group)

    def add_set(self, line: Line) -> None:
        if line.name in self._names.places or line.name in self._sets:
            raise invalid(f"{quoted(line.name)} is already the name of a node or a node set.")
        members = self._members(line, f"The node set {quoted(line.name)}")
        for feature in comma_list(line.settings.get("features", "")):
            for group in self._with_feature.get(feature, ()):
                self._names.count(len(group.names))
                members.extend(group.names)
        self._sets[line.name] = members

    def add_partition(self, line: Line) -> None:
        owner = f"The partition {quoted(line.name)}"
        if line.name in self.partitions:
            raise invalid(f"{owner} is defined twice.")
        self.partitions[line.name] = self._members(line, owner)
        default = line.settings.get("default", "no").lower()
        if default not in _YES + _NO:
            raise invalid(f"Default is {quoted(default)}, where YES or NO belongs.")
        if default in _YES:
            self.default_partition = line.name

    def _members(self, line: Line, owner: str) -> list[str]:
        members: list[str] = []
        for name in self._names.expand(line.settings.get("nodes", "")):
            many = self._names.places if name.upper() == "ALL" else self._sets.get(name)
            if many is None:
                members.append(name)
            else:
                self._names.count(len(many))
                members.extend(many)
        return self._names.known(members, owner)


def _cpus(settings: Mapping[str, str]) -> int:
    def factor(key: str) -> int:
        return number(settings, key, 1) or 1

    if "cpus" in settings:
        return factor("CPUs")
    sockets = factor("SocketsPerBoard" if "socketsperboard" in settings else "Sockets")
    return factor("Boards") * sockets * factor("CoresPerSocket") * factor("ThreadsPerCore")
