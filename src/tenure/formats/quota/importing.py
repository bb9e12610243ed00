"""Quota trees from other systems' files, each known by its content."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from tenure.core.refusal import invalid, quoted
from tenure.formats.documents import load_yaml, load_yaml_documents
from tenure.formats.files import read_text
from tenure.formats.places import located
from tenure.formats.quota import kueue, mcad, yunikorn
from tenure.formats.quota.fields import Fields, Warnings
from tenure.formats.quota.trees import Node, write_tree

_YUNIKORN = "queues.yaml"
_KINDS = ("QuotaSubtree", "ClusterQueue", "Cohort", _YUNIKORN)


class Imported(NamedTuple):
    # As a site file writes them.
    trees: dict[str, Node]
    warnings: list[str]


def read_trees(paths: Iterable[Path]) -> Imported:
    """The files are read together, since an object may name a parent in another."""
    warnings = Warnings()
    objects = [found for path in paths for found in _objects_in(path, warnings)]

    def of_kind(*kinds: str) -> list[dict[str, Any]]:
        return [found for found in objects if found["kind"] in kinds]

    trees: dict[str, Node] = {}
    for tree, root in chain(
        mcad.read_trees(of_kind("QuotaSubtree"), warnings),
        kueue.read_trees(of_kind("ClusterQueue", "Cohort"), warnings),
        *(yunikorn.read_trees(document, warnings) for document in of_kind(_YUNIKORN)),
    ):
        if tree in trees:
            raise invalid(f"These files give the tree {quoted(tree)} twice. Import one at a time.")
        trees[tree] = write_tree(root)
    if not trees:
        raise invalid(" ".join(["These files hold no whole tree.", *warnings]))
    return Imported(trees, list(warnings))


def _objects_in(path: Path, warnings: Warnings) -> list[dict[str, Any]]:
    text = read_text(path)
    with located(str(path)):
        objects = [found for d in load_yaml_documents(text) for found in _unwrapped(d)]
        if not any(found["kind"] in _KINDS for found in objects):
            raise invalid(
                "This holds no QuotaSubtree of MCAD's, no ClusterQueue or Cohort of Kueue's, and "
                "no queues.yaml of YuniKorn's. Tenure's own trees go in with `tenure apply`."
            )
    for found in objects:
        if found["kind"] not in _KINDS:
            warnings.add(str(path), f"Objects of kind {quoted(found['kind'])} are left out.")
    return objects


def _unwrapped(document: object, in_map: bool = False) -> Iterator[dict[str, Any]]:
    """The objects in what `kubectl get` prints, or in a ConfigMap."""
    fields = Fields(document, "a document")
    kind = fields.take("kind", str) or ""
    if kind.endswith("List"):
        for item in fields.take("items", list) or ():
            yield from _unwrapped(item, in_map)
    # Each ConfigMap has its own limit on aliases, so nesting them would multiply it.
    elif kind == "ConfigMap" and not in_map and (text := fields.part("data").take(_YUNIKORN, str)):
        with located(_YUNIKORN):
            yield from _unwrapped(load_yaml(text), in_map=True)
    elif isinstance(document, dict):
        yield document | {"kind": _YUNIKORN if "partitions" in document else kind}
