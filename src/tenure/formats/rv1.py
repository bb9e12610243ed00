"""Flux's resource sets: R, version 1."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from tenure.core import hostlist
from tenure.core.placement import Graph, Vertex, idset
from tenure.core.placement.groups import ROOT, ROOT_PATH
from tenure.core.placement.layout import Element, Layout, Templates
from tenure.core.placement.template import OWN_RANK, Template
from tenure.core.placement.vertex import (
    MAX_ELEMENTS,
    MAX_NODE_VERTICES,
    MAX_VERTICES,
    NODE,
    check_limit,
    numeric_suffix,
)
from tenure.core.refusal import invalid, quoted
from tenure.formats import jgf, typed
from tenure.formats.rv1_writer import write

__all__ = ["held_paths", "read_graph", "released_paths", "released_ranks", "write"]


class _Ranks(Struct):
    rank: str
    children: dict[str, str] = {}


class _Execution(Struct, rename={"entries": "R_lite"}):
    entries: list[_Ranks]
    nodelist: list[str] = []
    properties: dict[str, str] = {}


class _Scheduling(Struct):
    graph: jgf.Content | None = None


class _Document(Struct):
    version: Literal[1]
    execution: _Execution
    scheduling: _Scheduling | None = None


def read_graph(text: str) -> Graph:
    """The graph under `scheduling` if there is one; otherwise nodes of cores and GPUs."""
    document = _document(text)
    if document.scheduling and document.scheduling.graph:
        return jgf.graph_of(document.scheduling.graph)
    execution, templates = document.execution, Templates()
    insides = _templates_by_rank(execution, templates)
    names = hostlist.expand(",".join(execution.nodelist))
    if len(names) != len(insides) or not names:
        raise invalid(f"R lists {len(insides)} ranks, and {len(names)} hosts to name them.")
    properties = _properties_by_rank(execution, len(names))
    elements = {ROOT_PATH: templates.element(ROOT)}
    for rank, name in zip(sorted(insides), names, strict=True):
        if (path := f"{ROOT_PATH}/{name}") in elements:
            raise invalid(f"The host {quoted(name)} is listed twice.")
        own = tuple(properties.get(rank, ()))
        node = Vertex(NODE, name, numeric_suffix(name), rank=rank, properties=own)
        elements[path] = Element(node, insides[rank])
    return Graph(Layout(elements))


def _document(text: str) -> _Document:
    return typed.decode(text, _Document, "R version 1")


def _templates_by_rank(execution: _Execution, templates: Templates) -> dict[int, Template]:
    found: dict[int, Template] = {}
    vertices = 0
    for entry in execution.entries:
        ranks = idset.runs(entry.rank)
        check_limit(len(found) + idset.count(ranks), MAX_ELEMENTS, "nodes")
        children = _children(entry)
        vertices += len(children) * max(idset.count(ranks), 1)
        check_limit(vertices, MAX_VERTICES, "vertices")
        inside = ((0, Vertex(type_, f"{type_}{n}", n, rank=OWN_RANK)) for type_, n in children)
        template = templates.element(Vertex(NODE), inside).template
        for rank in idset.expand(ranks):
            if rank in found:
                raise invalid(f"R lists rank {rank} twice.")
            found[rank] = template
    return found


def _children(entry: _Ranks) -> list[tuple[str, int]]:
    runs = {type_: idset.runs(ids) for type_, ids in sorted(entry.children.items())}
    check_limit(sum(map(idset.count, runs.values())), MAX_NODE_VERTICES, "vertices in one node")
    return [(type_, number) for type_, ids in runs.items() for number in idset.expand(ids)]


def _properties_by_rank(execution: _Execution, nodes: int) -> dict[int, list[tuple[str, str]]]:
    runs = {name: idset.runs(ranks) for name, ranks in execution.properties.items()}
    check_limit(sum(map(idset.count, runs.values())), MAX_VERTICES, "properties")
    found: dict[int, list[tuple[str, str]]] = {}
    for name, ranks in runs.items():
        if idset.count(ranks) > nodes:
            raise invalid(f"The property {quoted(name)} is given to more ranks than R has.")
        for rank in idset.expand(ranks):
            found.setdefault(rank, []).append((name, ""))
    return found


def released_ranks(text: str) -> idset.Runs:
    """As in Flux, a release is of whole ranks: `children` are not read."""
    entries = _document(text).execution.entries
    return tuple([run for entry in entries for run in idset.runs(entry.rank)])


def released_paths(graph: Graph, text: str) -> list[str]:
    if not (paths := graph.paths_of_ranks(released_ranks(text))):
        raise invalid("The release names nothing.")
    return paths


def held_paths(graph: Graph, text: str) -> Iterator[str]:
    """The cores, GPUs and other children that R lists."""
    layout = graph.layout
    for entry in _document(text).execution.entries:
        children = set(_children(entry))
        for rank in layout.known_ranks(idset.runs(entry.rank)):
            paths = {
                (vertex.type, vertex.id): graph.path_of(number, inner)
                for number, _ in layout.by_rank[rank]
                for inner, vertex in enumerate(layout.templates[number].vertices)
            }
            if lacking := children - paths.keys():
                raise invalid("Rank {} has no {}{}.".format(rank, *min(lacking)))
            yield from map(paths.__getitem__, children)
