"""Flux's resource sets: R, version 1."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from tenure.core import hostlist
from tenure.core.placement import Graph, Placement, Vertex, holdings, idset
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
from tenure.formats.rv1_writer import write, written_children

__all__ = ["held_paths", "read_graph", "released_paths", "released_ranks", "write"]

Child = tuple[str, int]  # A type and an id.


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
        children = _children(entry.children)
        vertices += len(children) * max(idset.count(ranks), 1)
        check_limit(vertices, MAX_VERTICES, "vertices")
        inside = ((0, Vertex(type_, f"{type_}{n}", n, rank=OWN_RANK)) for type_, n in children)
        template = templates.element(Vertex(NODE), inside).template
        for rank in idset.expand(ranks):
            if rank in found:
                raise invalid(f"R lists rank {rank} twice.")
            found[rank] = template
    return found


def _children(children: dict[str, str]) -> list[Child]:
    runs = {type_: idset.runs(ids) for type_, ids in sorted(children.items())}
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


def released_paths(graph: Graph, text: str, held: Placement | None = None) -> list[str]:
    """The paths to release: whole ranks, as in Flux, unless what is `held` is given.

    Then a rank that lists only some of the cores and GPUs held there releases only those.
    """
    paths: list[str] = []
    for rank, listed in _listed(graph, text):
        own = set() if held is None else _held_children(graph, held, rank)
        if not listed or own <= listed:
            paths += graph.paths_of_ranks(((rank, rank),))
        else:
            paths += _paths(graph, rank, listed, own)
    if not paths:
        raise invalid("The release names nothing.")
    return paths


def held_paths(graph: Graph, text: str) -> list[str]:
    """The cores, GPUs and other children that R lists."""
    ranks = _listed(graph, text)
    return [path for rank, listed in ranks for path in _paths(graph, rank, listed, set())]


def _listed(graph: Graph, text: str) -> Iterator[tuple[int, set[Child]]]:
    seen: set[int] = set()
    for entry in _document(text).execution.entries:
        children = set(_children(entry.children))
        for rank in graph.layout.known_ranks(idset.runs(entry.rank)):
            if rank in seen:
                raise invalid(f"R lists rank {rank} twice.")
            seen.add(rank)
            yield rank, children


def _held_children(graph: Graph, held: Placement, rank: int) -> set[Child]:
    layout = graph.layout
    uses = (
        (layout.templates[n], holdings.claim_on(layout, held, n)) for n, _ in layout.by_rank[rank]
    )
    return {child for use in uses for child in _children(written_children(*use))}


def _paths(graph: Graph, rank: int, listed: set[Child], held: set[Child]) -> list[str]:
    """A divisible pool has no ids of its own, so it can be named only by all that is held of it."""
    paths: dict[Child, str] = {}
    for number, _ in graph.layout.by_rank[rank]:
        for inner, vertex in enumerate(graph.layout.templates[number].vertices):
            if not vertex.divisible:
                paths[vertex.type, vertex.id] = graph.path_of(number, inner)
            elif (pool := {child for child in held if child[0] == vertex.type}) <= listed:
                paths |= dict.fromkeys(pool, graph.path_of(number, inner))
    if lacking := listed - paths.keys():
        type_, id_ = min(lacking)
        raise invalid(f"Rank {rank} has no {type_} {id_} that can be named by itself.")
    return list(dict.fromkeys(paths[child] for child in sorted(listed)))
