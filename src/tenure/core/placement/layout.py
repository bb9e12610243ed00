"""A graph's tree, numbered so that any set of nodes or racks is one integer.

An *element* is a node with all that is in it, or one vertex outside any node. Children are
numbered before their parent, so a subtree is a run of numbers that ends at its root.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from tenure.core.amounts import unit_of
from tenure.core.placement import bits
from tenure.core.placement.template import OWN_RANK, Outline, Template
from tenure.core.placement.vertex import (
    MAX_DEPTH,
    MAX_ELEMENTS,
    MAX_VERTICES,
    NODE_TYPES,
    Vertex,
    check_limit,
    check_name,
    worth,
)
from tenure.core.refusal import Refusal, invalid, quoted

TOP = -1  # The parent of a root.

K = TypeVar("K", bound=Hashable)


class Element(NamedTuple):
    vertex: Vertex
    template: Template


class Templates(dict[Outline, Template]):
    """Makes each template once."""

    def __missing__(self, outline: Outline) -> Template:
        template = self[outline] = Template(outline)
        return template

    def element(self, vertex: Vertex, inside: Iterable[tuple[int, Vertex]] = ()) -> Element:
        root = replace(vertex, name="", id=0, rank=OWN_RANK, properties=(), label="")
        return Element(vertex, self[((TOP, root), *inside)])


def elements_of(vertices: Mapping[str, Vertex]) -> dict[str, Element]:
    """Fold vertices, by path and in any order, into elements by path."""
    check_limit(len(vertices), MAX_VERTICES, "vertices")
    children: dict[str, list[str]] = {}
    for path in vertices:
        children.setdefault(path.rpartition("/")[0], []).append(path)
    for parent, paths in children.items():
        if parent and parent not in vertices:
            raise invalid(f"The vertex {quoted(paths[0])} has no parent {quoted(parent)}.")

    def inside(node: str, rank: int) -> Iterator[tuple[int, Vertex]]:
        paths = [node]
        for number, parent in enumerate(paths):
            if parent in children:
                paths += children[parent]
                for path in children[parent]:
                    vertex = vertices[path]
                    yield number, replace(vertex, rank=OWN_RANK) if vertex.rank == rank else vertex

    templates, elements = Templates(), {}
    outside = children.get("", [])
    for path in outside:
        vertex = vertices[path]
        if vertex.type in NODE_TYPES:
            elements[path] = templates.element(vertex, inside(path, vertex.rank))
        else:
            elements[path] = templates.element(vertex)
            outside += children.get(path, ())
    return elements


class Layout:
    def __init__(self, elements: Mapping[str, Element]) -> None:
        check_limit(len(elements), MAX_ELEMENTS, "nodes and vertices outside nodes")
        check_limit(sum(len(e.template.paths) for e in elements.values()), MAX_VERTICES, "vertices")
        self.numbering = object()  # Stands for this layout without keeping it alive.
        self.paths: list[str] = []
        self.firsts: list[int] = []
        self._number(elements)
        self.by_path = {path: number for number, path in enumerate(self.paths)}
        self.parents = [self.by_path.get(path.rpartition("/")[0], TOP) for path in self.paths]
        self.vertices = [elements[path].vertex for path in self.paths]
        self.templates = [elements[path].template for path in self.paths]
        self.keys = self._keys()
        self.by_key = {key: number for number, key in enumerate(self.keys)}
        self.by_template = self._grouped(self.templates.__getitem__)
        self.by_type = self._grouped(lambda number: self.vertices[number].type)
        self.set_of_templates = lru_cache(maxsize=256)(self._set_of_templates)
        self.set_of_type = lru_cache(maxsize=256)(self._set_of_type)
        self.set_of_property = lru_cache(maxsize=256)(self._set_of_property)
        self.everything = (1 << len(self.paths)) - 1
        self.nodes = sum(map(self.set_of_type, NODE_TYPES))
        self.containers = bits.set_of({*self.parents} - {TOP})
        by_depth = self._grouped(lambda number: self.paths[number].count("/"))
        self.levels = {depth: bits.set_of(numbers) for depth, numbers in by_depth.items()}

    def _number(self, elements: Mapping[str, Element]) -> None:
        children: dict[str, list[str]] = {}
        for path, (vertex, template) in elements.items():
            check_name(vertex.name)
            check_limit(path.count("/") + template.depth, MAX_DEPTH, "levels")
            parent = path.rpartition("/")[0]
            if parent and not (parent in elements and _can_contain(elements[parent].vertex)):
                raise invalid(f"The vertex {quoted(path)} has no parent that can contain it.")
            children.setdefault(parent, []).append(path)

        def visit(parent: str) -> None:
            for path in children.get(parent, ()):
                first = len(self.paths)
                visit(path)
                self.paths.append(path)
                self.firsts.append(first)

        visit("")

    def _keys(self) -> list[str]:
        """A node goes by its name if no other has it. Only what is not a node starts with `/`."""
        names = Counter(vertex.name for vertex in self.vertices if vertex.type in NODE_TYPES)
        return [
            (vertex.name if names[vertex.name] == 1 else path[1:])
            if vertex.type in NODE_TYPES
            else path
            for path, vertex in zip(self.paths, self.vertices, strict=True)
        ]

    def _grouped(self, key: Callable[[int], K]) -> dict[K, list[int]]:
        groups: dict[K, list[int]] = {}
        for number in range(len(self.paths)):
            groups.setdefault(key(number), []).append(number)
        return groups

    def _set_of_templates(self, templates: tuple[Template, ...]) -> int:
        return bits.set_of([n for template in templates for n in self.by_template[template]])

    def _set_of_type(self, type_: str) -> int:
        return bits.set_of(self.by_type.get(type_, ()))

    def _set_of_property(self, name: str) -> int:
        return bits.set_of(self.by_property.get(name, ()))

    def elements(self) -> dict[str, Element]:
        return dict(zip(self.paths, map(Element, self.vertices, self.templates), strict=True))

    def find(self, key: str) -> int | None:
        """The element that a placement's key names, even if its name has since become its own."""
        number = self.by_key.get(key)
        return self.by_path.get("/" + key) if number is None else number

    def locate(self, path: str) -> tuple[int, int] | None:
        """The element, and the vertex in it, of a path from the root or from a node's name."""
        head = path.rstrip("/") if path.count("/") <= MAX_DEPTH + 1 else ""
        whole = head
        while head:
            number = self.by_path.get(head, self.by_key.get(head))
            if number is not None:
                inner = self.templates[number].numbers.get(whole[len(head) :])
                return None if inner is None else (number, inner)
            head = head.rpartition("/")[0]
        return None

    def vertex(self, number: int, inner: int) -> Vertex:
        own = self.vertices[number]
        vertex = self.templates[number].vertices[inner] if inner else own
        return replace(vertex, rank=own.rank) if vertex.rank == OWN_RANK else vertex

    def worth_of_one(self, type_: str) -> int:
        """The amount that a count of 1 asks for, of a type outside nodes."""
        for number in self.by_type.get(type_, ())[:1]:
            if not self.vertices[number].divisible:
                return worth(replace(self.vertices[number], size=1), is_leaf=True) or 1
        return unit_of(type_)

    def subtree(self, number: int) -> int:
        return self.everything if number == TOP else bits.span(self.firsts[number], number)

    def beneath(self, elements: int) -> int:
        """The elements with all that they contain."""
        if containers := elements & self.containers:
            for container in bits.members(containers):
                elements |= self.subtree(container)
        return elements

    def children(self, number: int) -> int:
        depth = 0 if number == TOP else self.paths[number].count("/")
        return self.subtree(number) & self.levels.get(depth + 1, 0)

    def ancestors(self, number: int) -> Iterator[int]:
        while (number := self.parents[number]) != TOP:
            yield number

    @cached_property
    def child_types(self) -> Mapping[int, set[str]]:
        types: dict[int, set[str]] = {}
        for parent, vertex in zip(self.parents, self.vertices, strict=True):
            types.setdefault(parent, set()).add(vertex.type)
        return types

    @cached_property
    def largest_sizes(self) -> Mapping[str, int]:
        return {t: max(self.vertices[n].size for n in ns) for t, ns in self.by_type.items()}

    @cached_property
    def ids_ascend(self) -> frozenset[str]:
        """The types whose elements are numbered in the order of their ids."""
        ids = {type_: [self.vertices[n].id for n in ns] for type_, ns in self.by_type.items()}
        return frozenset(type_ for type_ in ids if ids[type_] == sorted(ids[type_]))

    @cached_property
    def tiers(self) -> Sequence[int]:
        """The sets of equally valuable nodes, the least valuable first."""
        values = {template: template.value() for template in self.by_template}
        tiers = self._grouped(
            lambda n: (values[self.templates[n]], len(self.vertices[n].properties))
        )
        return [
            nodes for value in sorted(tiers) if (nodes := bits.set_of(tiers[value]) & self.nodes)
        ]

    @cached_property
    def by_name(self) -> Mapping[str, list[int]]:
        nodes: dict[str, list[int]] = {}
        for number in bits.members(self.nodes):
            vertex = self.vertices[number]
            for name in {vertex.name, vertex.label or vertex.name, self.keys[number]}:
                nodes.setdefault(name, []).append(number)
        return nodes

    @cached_property
    def by_property(self) -> Mapping[str, list[int]]:
        nodes: dict[str, list[int]] = {}
        for number in bits.members(self.nodes):
            for name, _ in self.vertices[number].properties:
                nodes.setdefault(name, []).append(number)
        return nodes

    @cached_property
    def by_rank(self) -> Mapping[int, list[tuple[int, int]]]:
        """Of each rank, its elements, and the set of its vertices in each."""
        ranked: dict[int, list[tuple[int, int]]] = {}
        for template, numbers in self.by_template.items():
            sets: dict[int, int] = {}
            for inner, vertex in enumerate(template.vertices):
                sets[vertex.rank] = sets.get(vertex.rank, 0) | 1 << inner
            for number in numbers:
                for rank, vertices in sets.items():
                    actual = self.vertices[number].rank if rank == OWN_RANK else rank
                    if actual >= 0:
                        ranked.setdefault(actual, []).append((number, vertices))
        return ranked

    @cached_property
    def _ranks(self) -> list[int]:
        return sorted(self.by_rank)

    def ranks_in(self, runs: Iterable[tuple[int, int]]) -> list[int]:
        """The ranks that the graph has within these inclusive runs, however wide they are."""
        found: list[int] = []
        done = 0
        for first, last in sorted(runs):
            start = bisect_left(self._ranks, first, done)
            done = bisect_right(self._ranks, last, start)
            found += self._ranks[start:done]
        return found

    def known_ranks(self, runs: Iterable[tuple[int, int]]) -> list[int]:
        """Every rank of the runs. It refuses one that the graph lacks."""
        ranks: list[int] = []
        for first, last in sorted(runs):
            for rank in range(max(first, ranks[-1] + 1) if ranks else first, last + 1):
                if rank not in self.by_rank:
                    raise Refusal("not_found", f"The graph has no rank {rank}.")
                ranks.append(rank)
        return ranks


def _can_contain(vertex: Vertex) -> bool:
    return vertex.type not in NODE_TYPES and not vertex.divisible
