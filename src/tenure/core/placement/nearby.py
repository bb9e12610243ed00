"""Choosing nodes under as few switches or racks as possible."""

from functools import lru_cache
from itertools import islice, repeat

from tenure.core.placement import bits
from tenure.core.placement.layout import TOP, Layout


class _Containers:
    """Containers, each with where its nodes are in a set that is written in binary."""

    def __init__(self, layout: Layout, containers: int) -> None:
        self.numbers = list(bits.members(containers))
        self._starts = [len(layout.paths) - number for number in self.numbers]
        self._ends = [len(layout.paths) - layout.firsts[number] for number in self.numbers]

    def counts(self, binary: str) -> list[int]:
        # Far quicker than masking the whole set once for each container.
        return list(map(binary.count, repeat("1"), self._starts, self._ends))


class Nearby:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        levels = (layout.levels[depth] & layout.containers for depth in sorted(layout.levels))
        self._levels = [_Containers(layout, level) for level in levels if level][::-1]
        self._inside = lru_cache(maxsize=None)(self._containers_in)

    def _containers_in(self, parent: int) -> _Containers:
        return _Containers(self._layout, self._layout.children(parent) & self._layout.containers)

    def choose(self, nodes: int, count: int) -> list[int]:
        """So many of the nodes, or all if they are fewer, from the lowest container with enough."""
        if count == 1 or len(self._levels) < 2 or nodes.bit_count() <= count:
            return list(islice(bits.members(nodes), count))
        binary = f"{nodes:0{len(self._layout.paths)}b}"
        for level in self._levels:
            if (tightest := _tightest(level.counts(binary), count)) is not None:
                return self._from(level.numbers[tightest], nodes, binary, count)
        return self._from(TOP, nodes, binary, count)

    def _from(self, parent: int, nodes: int, binary: str, count: int) -> list[int]:
        """Empty the fullest containers, until one has enough for the rest."""
        layout, inside = self._layout, self._inside(parent)
        counts = inside.counts(binary)
        loose = bits.members(nodes & layout.children(parent))
        chosen: list[int] = []
        for fullest in sorted(range(len(counts)), key=counts.__getitem__, reverse=True):
            lacking = count - len(chosen)
            if counts[fullest] >= lacking and (tightest := _tightest(counts, lacking)) is not None:
                return chosen + self._from(inside.numbers[tightest], nodes, binary, lacking)
            chosen += bits.members(nodes & layout.subtree(inside.numbers[fullest]))
            counts[fullest] = 0
        return chosen + list(islice(loose, count - len(chosen)))


def _tightest(counts: list[int], wanted: int) -> int | None:
    """The place of the first of the smallest counts that are enough."""
    enough = [count for count in set(counts) if count >= wanted]
    return counts.index(min(enough)) if enough else None
