"""The JSON Graph Format, as Fluxion uses it. Only the containment subsystem is read."""

from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct

from tenure.core.amounts import CPU, DISK, MEMORY
from tenure.core.placement import Graph, Placement, Vertex
from tenure.core.placement.vertex import MAX_DEPTH, NO_RANK, NODE, amount_type, numeric_suffix
from tenure.core.refusal import invalid, quoted
from tenure.formats import typed

_CONTAINMENT = "containment"
_POOL_UNITS = {CPU: "thousandths", MEMORY: "B", DISK: "B"}


class _Paths(Struct, gc=False):
    containment: str | None = None


class _Facts(Struct, gc=False):
    type: str
    paths: _Paths
    basename: str | None = None
    name: str | None = None
    id: int | None = None
    uniq_id: int | None = None
    rank: int = NO_RANK
    size: int = 1
    unit: str = ""
    status: Literal[0, 1] = 0
    exclusive: bool | None = None
    properties: dict[str, str] | None = None


class _Node(Struct, gc=False):
    id: str | int
    metadata: _Facts


class _EdgeFacts(Struct, gc=False):
    subsystem: str = _CONTAINMENT
    name: dict[str, str] | None = None  # In older files: each subsystem's relation.


class _Edge(Struct, gc=False):
    source: str | int
    target: str | int
    metadata: _EdgeFacts | None = None


class Content(Struct):
    nodes: list[_Node]
    edges: list[_Edge] = []


class Document(Struct):
    graph: Content


def read_graph(text: str) -> Graph:
    return graph_of(_content(text))


def graph_of(content: Content) -> Graph:
    """It empties the content as it goes, so that a large graph is never in memory twice."""
    _check_edges(content)
    content.edges.clear()
    vertices, down = {}, []
    for path, facts, vertex in _vertices(content):
        if path in vertices:
            raise invalid(f"Two vertices have the path {quoted(path, 200)}.")
        vertices[path] = vertex
        if facts.status:
            down.append(path)
    if not vertices:
        raise invalid("The graph has no vertex with a containment path.")
    return Graph.of_vertices(vertices, down)


def held_vertices(text: str) -> dict[str, Vertex]:
    """The vertices listed, but for shared ones that only lead to one marked `exclusive`."""
    listed = list(_vertices(_content(text)))
    marked = {path for path, facts, _ in listed if facts.exclusive}
    shared = {ancestor for path in marked for ancestor in _lineage(path)} - marked
    return {path: vertex for path, _, vertex in listed if path not in shared}


def _lineage(path: str) -> list[str]:
    """The path's ancestors from the root, and then the path."""
    names = path.split("/", MAX_DEPTH + 1)
    return ["/".join(names[:end]) for end in range(2, len(names) + 1)]


def released_paths(graph: Graph, text: str, held: Placement | None = None) -> list[str]:
    """The paths to release. One that is listed only as the way to another is left out."""
    listed = {path: facts for path, facts, _ in _vertices(_content(text))}
    parents = {path.rpartition("/")[0] for path in listed}
    paths = [path for path, facts in listed.items() if facts.exclusive or path not in parents]
    sizes = graph.resources_of(held) if held else {}
    for path in paths:
        if graph.vertex_at(path).divisible and listed[path].size < sizes.get(path, 0):
            raise invalid(f"All that is held of {path} is released together, or none of it.")
        if graph.vertex_at(path).type != listed[path].type:
            raise invalid(f"{path} has another type in the graph.")
    if not paths:
        raise invalid("The release names nothing.")
    return paths


def write(graph: Graph, placement: Placement) -> dict[str, Any]:
    """What is held, marked `exclusive`, with the vertices that contain it."""
    held = graph.resources_of(placement)
    paths = dict.fromkeys(ancestor for path in held for ancestor in _lineage(path))
    ids = {path: str(number) for number, path in enumerate(paths)}
    nodes = [
        {"id": id_, "metadata": _written(path, graph.vertex_at(path), held.get(path))}
        for path, id_ in ids.items()
    ]
    edges = [
        {"source": ids[parent], "target": id_, "metadata": {"subsystem": _CONTAINMENT}}
        for path, id_ in ids.items()
        if (parent := path.rpartition("/")[0])
    ]
    return {"graph": {"nodes": nodes, "edges": edges}}


def _written(path: str, vertex: Vertex, held: int | None) -> dict[str, Any]:
    return {
        "type": vertex.type,
        "basename": vertex.basename or vertex.type,
        "name": vertex.label or vertex.name,
        "id": vertex.id,
        "rank": vertex.rank,
        "size": vertex.size if held is None else held,
        "unit": _POOL_UNITS.get(amount_type(vertex.type), "") if vertex.divisible else vertex.unit,
        "exclusive": held is not None,
        "properties": dict(vertex.properties),
        "paths": {_CONTAINMENT: path},
    }


def _content(text: str) -> Content:
    return typed.decode(text, Document, "JGF").graph


def _vertices(content: Content) -> Iterator[tuple[str, _Facts, Vertex]]:
    nodes = content.nodes
    nodes.reverse()
    while nodes:
        node = nodes.pop()
        facts = node.metadata
        if (path := facts.paths.containment) is None:
            continue
        if not path.startswith("/"):
            raise invalid(f"The path {quoted(path)} of the vertex {node.id} must start with '/'.")
        type_, name = facts.type, path.rpartition("/")[2]
        id_ = _default_id(node) if facts.id is None else facts.id
        basename = facts.basename or type_
        label = facts.name or f"{basename}{id_}"
        vertex = Vertex(
            type_,
            name,
            id_,
            facts.size,
            facts.unit,
            max(facts.rank, NO_RANK),
            tuple(facts.properties.items()) if facts.properties else (),
            "" if basename == type_ else basename,
            "" if label == name else label,
        )
        yield path, facts, vertex


def _default_id(node: _Node) -> int:
    facts = node.metadata
    if facts.type == NODE and (suffix := numeric_suffix(facts.name or "")) >= 0:
        return suffix
    return numeric_suffix(str(node.id)) if facts.uniq_id is None else facts.uniq_id


def _check_edges(content: Content) -> None:
    """Paths give the tree, so an edge has only to agree with them."""
    paths = {node.id: node.metadata.paths.containment for node in content.nodes}
    if len(paths) < len(content.nodes):
        raise invalid("Two vertices of the graph have the same id.")
    for edge in content.edges:
        try:
            parent, child = paths[edge.source], paths[edge.target]
        except KeyError as missing:
            raise invalid(
                f"An edge names the vertex {quoted(missing.args[0])}, which is not there."
            ) from None
        if (child is None or child.rpartition("/")[0] != parent) and _contains(edge.metadata):
            raise invalid(
                f"An edge puts {quoted(child, 200)} in {quoted(parent, 200)}, unlike its path."
            )


def _contains(facts: _EdgeFacts | None) -> bool:
    if facts and facts.name:
        return facts.name.get(_CONTAINMENT) == "contains"
    return facts is None or facts.subsystem == _CONTAINMENT
