"""Kueue's ClusterQueues and Cohorts. A root Cohort is a tree, as is a ClusterQueue in no cohort."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from tenure.core.amounts import total
from tenure.core.refusal import invalid
from tenure.formats.kubernetes.quantities import type_of
from tenure.formats.quota.fields import Fields, Warnings, name_of
from tenure.formats.quota.nesting import nest
from tenure.formats.quota.trees import Node, walk

_ADVICE = {
    "flavorFungibility": "A lease never falls back from one flavor to another.",
    "namespaceSelector": "Members of an allocation may use its leaves.",
    "admissionScope": "Fair shares are of present use, not of past use.",
    "maxPriorityThreshold": "Any lower priority can be outranked.",
}


class _Quota(NamedTuple):
    type: str
    flavor: str
    nominal: int
    borrowing: int | None
    lending: int | None


def read_trees(
    manifests: Sequence[Mapping[str, Any]], warnings: Warnings
) -> Iterator[tuple[str, Node]]:
    queues = {name_of(manifest) for manifest in manifests if manifest["kind"] == "ClusterQueue"}
    nodes: dict[str, Node] = {}
    parents: dict[str, str | None] = {}

    def cohort(name: str | None) -> str | None:
        return f"{name}-cohort" if name in queues else name or None

    for manifest in manifests:
        name, is_queue = name_of(manifest), manifest["kind"] == "ClusterQueue"
        spec = Fields(manifest, f"{manifest['kind']} {name}").part("spec")
        if (name := name if is_queue else cohort(name) or name) in nodes:
            raise invalid(f"{spec.place} is given twice.")
        nodes[name] = {
            "name": name,
            **_shared(spec),
            **(_policy(spec, warnings) if is_queue else {}),
        }
        keys = ("cohortName", "cohort") if is_queue else ("parentName", "parent")
        parents[name] = cohort(spec.take(keys[0], str) or spec.take(keys[1], str))
        spec.report_unread(warnings, _ADVICE)
    for implied in sorted(set(filter(None, parents.values())) - nodes.keys()):
        warnings.add(
            implied, "No Cohort of this name was given, so it is a root with no quota of its own."
        )
        nodes[implied], parents[implied] = {"name": implied, "quotas": []}, None
    for root in nest(nodes, parents, warnings):
        _add_amounts(root, _flavored_types(root, warnings))
        root["max"] = root["guaranteed"]
        warnings.add(root["name"], "Kueue refuses what no queue lists. Here that is unlimited.")
        if any("weight" in node for node, _ in walk(root)):
            _share_fairly(root, warnings)
        yield root["name"], root


def _shared(spec: Fields) -> Node:
    """What both kinds have."""
    quotas = []
    for group in spec.parts("resourceGroups"):
        group.take("coveredResources", list)
        for flavor in group.parts("flavors"):
            name = flavor.name().lower()
            quotas += [_quota(resource, name) for resource in flavor.parts("resources")]
    weight = spec.part("fairSharing").quantity("weight")
    return {"quotas": quotas} | ({} if weight is None else {"weight": float(weight)})


def _quota(resource: Fields, flavor: str) -> _Quota:
    type_ = type_of(resource.name())
    limits = (resource.amount(key, type_) for key in ("borrowingLimit", "lendingLimit"))
    return _Quota(type_, flavor, resource.amount("nominalQuota", type_) or 0, *limits)


def _policy(spec: Fields, warnings: Warnings) -> Node:
    preemption = spec.part("preemption")
    policies = {
        "reclaim": preemption.choice("reclaimWithinCohort", "Never", "Any", "LowerPriority"),
        "outrank": preemption.part("borrowWithinCohort").choice("policy", "Never", "LowerPriority"),
        "priority": preemption.choice(
            "withinClusterQueue", "Never", "LowerPriority", "LowerOrNewerEqualPriority"
        ),
    }
    if policies["reclaim"] == "LowerPriority":
        message = "`reclaimWithinCohort: LowerPriority` has no equivalent."
        warnings.add(spec.place, f"{message} An owner reclaims from any priority.")
    if policies["priority"] == "LowerOrNewerEqualPriority":
        message = "`LowerOrNewerEqualPriority` has no equivalent: equals never evict each other."
        warnings.add(spec.place, f"{message} Set `patience` to stop a large lease starving.")
    is_strict = spec.choice("queueingStrategy", "BestEffortFIFO", "StrictFIFO") == "StrictFIFO"
    return {
        "preempt": [ground for ground, policy in policies.items() if policy != "Never"],
        "patience": 0 if is_strict else None,
    }


def _flavored_types(root: Node, warnings: Warnings) -> set[str]:
    """The types that come in several flavors in this tree."""
    flavors = defaultdict(set)
    for node, _ in walk(root):
        for quota in node["quotas"]:
            flavors[quota.type].add(quota.flavor)
    flavored = {type_ for type_ in flavors if len(flavors[type_]) > 1}
    for type_ in sorted(flavored):
        warnings.add(
            root["name"],
            f"Each flavor of {type_} is limited as {type_}:FLAVOR, which counts devices of that "
            f"model, and their sum as {type_}. A lease never falls back to another flavor.",
        )
    return flavored


def _add_amounts(node: Node, flavored: set[str]) -> None:
    by_type = defaultdict(list)
    for quota in node.pop("quotas"):
        by_type[quota.type].append(quota)
        if quota.type in flavored:
            by_type[f"{quota.type}:{quota.flavor}"].append(quota)
    for child in node["children"]:
        _add_amounts(child, flavored)
    own = {type_: sum(q.nominal for q in quotas) for type_, quotas in by_type.items()}
    guaranteed = total([own, *(child["guaranteed"] for child in node["children"])])
    node.update(guaranteed=guaranteed, max={}, lend={})
    for type_, quotas in by_type.items():
        if all(q.borrowing is not None for q in quotas):
            node["max"][type_] = guaranteed[type_] + sum(q.borrowing for q in quotas)
        if any(q.lending is not None for q in quotas):
            lent = sum(q.nominal if q.lending is None else q.lending for q in quotas)
            node["lend"][type_] = lent


def _share_fairly(root: Node, warnings: Warnings) -> None:
    warnings.add(root["name"], "It has weights, so fair sharing is taken to be turned on in Kueue.")
    for node, _ in walk(root):
        node["fair_order"] = bool(node["children"])
        if "reclaim" in (grounds := node.get("preempt", ())):
            node["preempt"] = [*(ground for ground in grounds if ground != "outrank"), "fair"]
