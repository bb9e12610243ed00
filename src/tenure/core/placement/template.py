"""The inside of an element, kept once for all the elements that are alike."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache

from tenure.core.amounts import CPU, DISK, GPU, MEMORY
from tenure.core.placement import bits
from tenure.core.placement.placement import AmountPairs, Share
from tenure.core.placement.use import Use, use_of
from tenure.core.placement.vertex import (
    MAX_DEPTH,
    MAX_NODE_VERTICES,
    NODE_TYPES,
    Vertex,
    amount_type,
    check_limit,
    check_name,
    worth,
)
from tenure.core.refusal import invalid, quoted

OWN_RANK = -2  # Of a vertex in a template: the rank of whichever element it is in.
POOLED_TYPES = (CPU, MEMORY, DISK)

# Each vertex after the number of its parent, which comes earlier. The root's parent is -1.
Outline = tuple[tuple[int, Vertex], ...]


class Template:
    """A tree of vertices, numbered from 0 at the root. A set of them is a bit set."""

    def __init__(self, outline: Outline) -> None:
        check_limit(len(outline), MAX_NODE_VERTICES, "vertices in one node")
        self.outline = outline
        self.parents = [parent for parent, _ in outline]
        self.vertices = [vertex for _, vertex in outline]
        self.type = self.vertices[0].type
        self.paths = [""]
        self.children: list[list[int]] = [[] for _ in outline]
        for number, (parent, vertex) in enumerate(outline[1:], 1):
            self._check_child(number, parent, vertex)
            self.paths.append(f"{self.paths[parent]}/{vertex.name}")
            self.children[parent].append(number)
        self.numbers = {path: number for number, path in enumerate(self.paths)}
        self.depth = max(path.count("/") for path in self.paths)
        self.subtrees = [1 << number for number in range(len(outline))]
        for number in range(len(outline) - 1, 0, -1):
            self.subtrees[self.parents[number]] |= self.subtrees[number]
        self.pools = [number for number, vertex in enumerate(self.vertices) if vertex.divisible]
        self._pool_set = bits.set_of(self.pools)
        self._containers = bits.set_of(self.parents[1:])
        self.worths = [
            worth(vertex, is_leaf=not children)
            for vertex, children in zip(self.vertices, self.children, strict=True)
        ]
        self._check()
        self.whole = self.all_of(self.subtrees[0])
        self.amounts = self._amounts_of(self.whole)
        self.share = lru_cache(maxsize=1024)(self._share)
        self.claim = lru_cache(maxsize=1024)(self._claim)
        self.outermost = lru_cache(maxsize=16)(self._outermost)

    def _check_child(self, number: int, parent: int, vertex: Vertex) -> None:
        check_name(vertex.name)
        if not 0 <= parent < number or self.vertices[parent].divisible:
            raise invalid(f"The vertex {quoted(vertex.name)} has no parent that can contain it.")
        check_limit(self.paths[parent].count("/"), MAX_DEPTH, "levels")

    def _check(self) -> None:
        root = self.vertices[0]
        if len(self.numbers) < len(self.paths):
            raise invalid(f"Two vertices of one {root.type} have the same path.")
        if any(not 0 <= vertex.size < 1 << 63 for vertex in self.vertices):
            raise invalid(f"A size in a {root.type} is negative or too large.")
        if root.type in NODE_TYPES and (root.size != 1 or root.divisible):
            raise invalid(f"A {root.type} must be one whole thing, of size 1.")

    @cached_property
    def rows(self) -> list[dict[str, tuple[int, int]]]:
        """Each vertex's children by type: their set, and their size if they are like leaves."""
        found: list[dict[str, tuple[int, int]]] = [{} for _ in self.outline]
        for number, (parent, vertex) in enumerate(self.outline[1:], 1):
            own = 0 if vertex.divisible or self.children[number] else vertex.size
            row, size = found[parent].get(vertex.type, (0, own))
            found[parent][vertex.type] = row | 1 << number, size if size == own else 0
        return found

    @cached_property
    def by_amount_type(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for number, vertex in enumerate(self.vertices):
            if self.worths[number]:
                found.setdefault(amount_type(vertex.type), []).append(number)
        return found

    @cached_property
    def devices(self) -> int:
        """The set of what can be held inside it, other than CPU, memory and disk."""
        by_type = self.by_amount_type.items()
        numbers = [n for type_, some in by_type if type_ not in POOLED_TYPES for n in some]
        return bits.set_of(numbers) & ~1

    @cached_property
    def components(self) -> Counter[str]:
        """How many devices it has of each type. The functions of one card count as one."""
        counts: Counter[str] = Counter()
        cards = set()
        for (parent, vertex), amount in zip(self.outline, self.worths, strict=True):
            if not amount or amount_type(vertex.type) in POOLED_TYPES:
                continue
            if parent > 0 and self.vertices[parent].type == vertex.type:
                cards.add(parent)
            else:
                counts[vertex.type] += vertex.size if vertex.divisible else 1
        return counts + Counter(self.vertices[card].type for card in sorted(cards))

    @cached_property
    def by_type(self) -> dict[str, tuple[int, int]]:
        """The set of each type's vertices, and the most that one of them can count for."""
        found: dict[str, tuple[int, int]] = {}
        for number, vertex in enumerate(self.vertices):
            vertices, size = found.get(vertex.type, (0, 1))
            found[vertex.type] = vertices | 1 << number, max(size, vertex.size)
        return found

    def _outermost(self, types: frozenset[str]) -> tuple[list[int], set[int]]:
        """The outermost vertex of these types at or above each vertex, or -1; and all those."""
        found: list[int] = []
        for number, (parent, vertex) in enumerate(self.outline):
            own = number if vertex.type in types and not vertex.divisible else -1
            found.append(found[parent] if number and found[parent] >= 0 else own)
        return found, set(found) - {-1}

    def value(self) -> tuple[int, ...]:
        """Best fit keeps the higher for last. Memory sizes within a few percent are equal."""
        devices = sum(1 for type_ in self.amounts if type_ not in POOLED_TYPES)
        memory = self.amounts.get(MEMORY, 0)
        roughly = (memory * memory).bit_length()
        return self.amounts.get(GPU, 0), devices, roughly, self.amounts.get(CPU, 0)

    def all_of(self, vertices: int) -> Use:
        sizes = [self.vertices[pool].size if vertices >> pool & 1 else 0 for pool in self.pools]
        return use_of(vertices & ~self._pool_set, sizes)

    def part_of(self, number: int, amount: int) -> Use:
        """So much of a divisible pool."""
        return use_of(0, [amount if pool == number else 0 for pool in self.pools])

    def left_in(self, number: int, use: Use) -> int:
        """How much of a divisible pool is free."""
        return max(self.vertices[number].size - use.amount(self.pools.index(number)), 0)

    def touched(self, use: Use) -> int:
        """The vertices of which anything is held."""
        if not use.amounts:
            return use.held
        return use.held | sum(1 << n for n, a in zip(self.pools, use.amounts, strict=False) if a)

    def beneath(self, vertices: int) -> int:
        """The vertices with all that they contain."""
        containers = vertices & self._containers
        while containers:
            subtree = self.subtrees[bits.lowest(containers)]
            vertices |= subtree
            containers &= ~subtree
        return vertices

    def above(self, vertices: int) -> int:
        """The vertices with all that contain them."""
        return bits.set_of([n for n, subtree in enumerate(self.subtrees) if subtree & vertices])

    def within(self, use: Use, vertices: int) -> Use:
        amounts = zip(self.pools, use.amounts, strict=False)
        return use_of(use.held & vertices, [a if vertices >> n & 1 else 0 for n, a in amounts])

    def joined(self, uses: Iterable[Use]) -> Use:
        held, amounts = 0, [0] * len(self.pools)
        for use in uses:
            held |= use.held
            for pool, amount in enumerate(use.amounts):
                amounts[pool] = min(amounts[pool] + amount, self.whole.amount(pool))
        return use_of(held, amounts)

    def clashes(self, use: Use, claim: Use) -> bool:
        """Whether the claim cannot be had beside the use."""
        return bool(
            self.beneath(use.held) & self.touched(claim)
            or self.beneath(claim.held) & self.touched(use)
            or any(
                a > self.left_in(n, use) for n, a in zip(self.pools, claim.amounts, strict=False)
            )
        )

    def sizes(self, use: Use) -> Iterator[tuple[int, int]]:
        """Each vertex that is held, and how much of it."""
        for number in bits.members(self.touched(use)):
            vertex = self.vertices[number]
            yield number, use.amount(self.pools.index(number)) if vertex.divisible else vertex.size

    def _amounts_of(self, use: Use) -> dict[str, int]:
        totals: dict[str, int] = {}
        for number, size in self.sizes(use):
            vertex = self.vertices[number]
            if amount := size if vertex.divisible else self.worths[number]:
                type_ = amount_type(vertex.type)
                totals[type_] = totals.get(type_, 0) + amount
        return totals

    def parts_of(self, use: Use) -> AmountPairs:
        return tuple(sorted((self.paths[number], size) for number, size in self.sizes(use)))

    def _share(self, use: Use) -> Share:
        models: Counter[tuple[str, str]] = Counter()
        for number, size in self.sizes(use):
            if self.worths[number] and (model := self.vertices[number].model):
                models[self.vertices[number].type, model] += size
        is_whole = use == self.whole and use.held
        devices = ((n, self.vertices[n]) for n in bits.members(use.held & self.devices))
        return Share(
            tuple(sorted(self._amounts_of(use).items())),
            None if is_whole else self.parts_of(use),
            tuple((type_, model, count) for (type_, model), count in sorted(models.items())),
            tuple(
                (self.paths[number][1:], vertex.type, vertex.model, vertex.properties)
                for number, vertex in devices
                if vertex.properties or not is_whole
            ),
        )

    def _claim(self, share: Share) -> Use:
        """As much of the share as this template has."""
        if share.parts is None:
            return self.whole
        found = [(self.numbers[path], size) for path, size in share.parts if path in self.numbers]
        return self.joined(
            self.part_of(number, size) if self.vertices[number].divisible else Use(1 << number)
            for number, size in found
        )
