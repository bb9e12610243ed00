"""YuniKorn's queues.yaml. Each partition is a tree."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from tenure.core.quota.forest import LEASES
from tenure.core.refusal import quoted
from tenure.formats.quota.fields import Fields, Warnings
from tenure.formats.quota.trees import Node, walk

_ROOT = "root"
_BY_MEMBERSHIP = "Members of an allocation may use its leaves."
_ADVICE = {
    "submitacl": _BY_MEMBERSHIP,
    "adminacl": "A project's PI and managers run its allocations.",
    "placementrules": "Name a leaf in each allocation's `quota`, or give the root a `default`.",
    "childtemplate": "Leaves are never made on demand.",
    "nodesortpolicy": "Leases are always packed.",
    "preemption.delay": "A root's `grace` gives victims notice instead.",
}


def read_trees(document: Mapping[str, Any], warnings: Warnings) -> Iterator[tuple[str, Node]]:
    for entry in Fields(document, "queues.yaml").take("partitions", list) or ():
        yield from _Partition(Fields(entry, "a partition"), warnings).trees()


class _Partition:
    def __init__(self, fields: Fields, warnings: Warnings) -> None:
        self._fields = fields
        self._warnings = warnings
        self._name = fields.place = fields.name().lower()
        self._group_trees: dict[str, Node] = {}

    def trees(self) -> Iterator[tuple[str, Node]]:
        partition = self._fields
        queues = partition.take("queues", list) or []
        names = [Fields(queue, self._name).name().lower() for queue in queues]
        root = self._queue(queues[0] if names == [_ROOT] else {"name": _ROOT, "queues": queues}, "")
        self._add_limits(partition, root)
        is_enabled = partition.part("preemption").take("enabled", bool) is not False
        root["preempt"] = ["reclaim"] if is_enabled else []
        partition.report_unread(self._warnings, _ADVICE)
        self._warnings.add(
            self._name,
            "The root is bounded by the hardware alone. Give it a `max`, or shares are all equal "
            "and leases that are not preemptable may sit in others' guarantees.",
        )
        yield self._name, _with_short_names(root)
        yield from self._group_trees.items()

    def _queue(self, document: object, prefix: str) -> Node:
        queue = Fields(document, f"{self._name}/{prefix}".rstrip("./"))
        path = prefix + queue.name().lower()
        queue.place = f"{self._name}/{path}"
        resources = queue.part("resources")
        children = [self._queue(child, f"{path}.") for child in queue.take("queues", list) or ()]
        node = {
            "name": path,
            "guaranteed": resources.amounts("guaranteed"),
            "max": resources.amounts("max") | _applications(queue),
            "fair_order": bool(children),
            "children": children,
            **self._properties(queue.part("properties")),
        }
        if queue.take("parent", bool) and not children:
            self._warnings.add(queue.place, "A parent with no children is a leaf here.")
        self._add_limits(queue, node)
        queue.report_unread(self._warnings, _ADVICE)
        return node

    def _properties(self, properties: Fields) -> Node:
        policy = (properties.take("preemption.policy", str) or "").lower()
        if policy not in ("", "default", "fence"):
            message = f"The preemption policy {quoted(policy)} has no equivalent."
            advice = "Only leases that say they are preemptable are ever evicted."
            self._warnings.add(properties.place, f"{message} {advice}")
        offset = properties.take("priority.offset", str) or "0"
        if not re.fullmatch(r"[-+]?[0-9]{1,10}", offset):
            raise properties.problem("priority.offset", f"{quoted(offset)} is not a whole number.")
        return {"fence": policy == "fence", "priority_offset": int(offset)}

    def _add_limits(self, owner: Fields, node: Node) -> None:
        for limit in owner.parts("limits"):
            limit.take("limit", str)
            amounts = limit.amounts("maxresources") | _applications(limit)
            for user in limit.take("users", list) or ():
                node.setdefault("user_max", {}).setdefault(str(user), amounts)
            for group in limit.take("groups", list) or ():
                self._add_group(owner.place, node["name"], str(group), amounts)

    def _add_group(self, place: str, path: str, group: str, amounts: Mapping[str, int]) -> None:
        tree = f"{self._name}{path.removeprefix(_ROOT)}-groups"
        root = self._group_trees.setdefault(tree, {"name": "all-groups", "children": []})
        root["preempt"] = []
        root["children"].append({"name": "other-groups" if group == "*" else group, "max": amounts})
        advice = "Name a leaf of it in the `quota` of each group's allocations."
        self._warnings.add(place, f"Limits on groups are the tree {tree}. {advice}")


def _applications(fields: Fields) -> dict[str, int]:
    most = fields.take("maxapplications", int)
    return {LEASES: most} if most else {}


def _with_short_names(root: Node) -> Node:
    """A queue keeps its whole path only if another has the same name."""
    nodes = [node for node, _ in walk(root)]
    last_parts = [node["name"].rpartition(".")[2] for node in nodes]
    times = Counter(last_parts)
    for node, last in zip(nodes, last_parts, strict=True):
        if times[last] == 1:
            node["name"] = last
    return root
