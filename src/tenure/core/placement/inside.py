"""Matching inside one element, given what is held of it and what is down."""

from collections.abc import Collection, Iterable, Iterator

from tenure.core.amounts import CPU, MILLI, unit_of
from tenure.core.placement import bits
from tenure.core.placement.offers import Matcher, Offer
from tenure.core.placement.policy import NODE_WEIGHT, Policy
from tenure.core.placement.shape import Entry
from tenure.core.placement.template import Template
from tenure.core.placement.use import Use
from tenure.core.placement.vertex import NODE, SLOT, amount_type


class Inside(Matcher[Use]):
    """A vertex of one of the `whole_types` is only ever held with all that it contains."""

    def __init__(
        self, template: Template, use: Use, down: int, policy: Policy, whole_types: frozenset[str]
    ) -> None:
        self._template = template
        self._use = use
        self._down = down
        self._policy = policy
        self.ranks_slots = bool(policy.sign)
        # What depends on the node's id is added later, so that like nodes can share their offers.
        self._bonus = NODE_WEIGHT if policy.node_first and template.type == NODE else 0
        self._touched = template.touched(use)
        self._wholes, wholes = template.outermost(whole_types)
        spoiled = sum(1 << n for n in wholes if not self._is_idle(n))
        self._blocked = template.beneath(use.held | spoiled) | down

    def _is_idle(self, number: int) -> bool:
        return not self._touched & self._template.subtrees[number]

    def _usable(self, numbers: Iterable[int]) -> list[int]:
        return [number for number in numbers if not self._blocked >> number & 1]

    def child_types(self, parent: int) -> Collection[str]:
        return self._template.rows[parent]

    def children(self, entry: Entry, parent: int, in_slot: bool) -> Iterable[Offer[Use]]:
        template = self._template
        row, size = template.rows[parent].get(entry.type, (0, 0))
        are_alike = size and not self._policy.sign and self._wholes[row.bit_length() - 1] < 0
        if are_alike and not entry.children:
            return [self._row(row & ~self._blocked, size, in_slot or entry.exclusive)]
        numbers = self._ranked(bits.members(row & ~self._blocked))
        return filter(None, (self._offer(entry, number, in_slot) for number in numbers))

    def _row(self, free: int, size: int, exclusive: bool) -> Offer[Use]:
        """Leaves of one size, in one offer: no policy without scores tells them apart."""

        def cut(gone: int, wanted: int) -> tuple[Use, ...]:
            left = bits.without_lowest(free, gone // size)
            return (Use(left ^ bits.without_lowest(left, wanted // size)),) if exclusive else ()

        return Offer(0, free.bit_count() * size, (), 1, cut, size)

    def _ranked(self, numbers: Iterable[int]) -> Iterable[int]:
        is_ranked = self._policy.sign or self._policy.best_fit
        return sorted(numbers, key=self._score) if is_ranked else numbers

    def slots_one_lower(self, slot: Entry, parent: int) -> Iterable[Offer[Use]]:
        lower = self._ranked(self._usable(self._template.children[parent]))
        return self.best_first(self.slots(slot, child) for child in lower)

    def itself(self, entry: Entry, in_slot: bool) -> list[Offer[Use]]:
        offer = None if self._blocked & 1 else self._offer(entry, 0, in_slot)
        return [offer] if offer else []

    def own_slots(self, slot: Entry) -> Iterable[Offer[Use]]:
        return self.best_first(self.slots(slot, root) for root in self._usable([0]))

    def at_any_depth(self, entry: Entry) -> Iterable[Offer[Use]]:
        return self.best_first([self._from(entry, [0])])

    def _from(self, entry: Entry, numbers: Iterable[int]) -> Iterator[Offer[Use]]:
        for number in self._usable(numbers):
            if self._template.vertices[number].type == entry.type:
                yield from filter(None, [self._offer(entry, number, in_slot=False)])
            elif entry.type == SLOT and self.forms(entry, number):
                yield from self.slots(entry, number)
            elif children := self._template.children[number]:
                yield from self._from(entry, self._ranked(children))

    def _offer(self, entry: Entry, number: int, in_slot: bool) -> Offer[Use] | None:
        template, exclusive = self._template, in_slot or entry.exclusive
        vertex = template.vertices[number]
        if vertex.divisible:
            return None if entry.children else self._pool(number, exclusive)
        if exclusive and not self._is_idle(number):
            return None
        is_flat = entry.amounts or entry.devices
        parts = self._amounts(entry) if is_flat else self.contents(entry, number, in_slot)
        if parts is None:
            return None
        if self._wholes[number] >= 0:
            parts = [self._whole(self._wholes[number])]
        elif exclusive:
            parts.append(self._whole(number) if self._policy.best_fit else Use(1 << number))
        return Offer(self._score(number), vertex.size, tuple(parts))

    def _whole(self, number: int) -> Use:
        subtree = self._template.subtrees[number]
        return self._template.all_of(subtree & ~self._down if self._policy.best_fit else subtree)

    def _score(self, number: int) -> int:
        if self._policy.best_fit:
            return self._room(number)
        return self._policy.sign * (self._template.vertices[number].id + 1 + self._bonus)

    def _room(self, number: int) -> int:
        """How much is free at and beneath a vertex, as a mere rank: CPUs of a pool count too."""
        template = self._template
        room = (template.subtrees[number] & ~self._blocked).bit_count()
        pools = [] if number else template.by_amount_type.get(CPU, [])[:1]
        cpu = sum(template.left_in(n, self._use) for n in pools if template.vertices[n].divisible)
        return room * template.vertices[number].size * MILLI + cpu

    def _pool(self, number: int, exclusive: bool) -> Offer[Use]:
        template = self._template
        unit = unit_of(amount_type(template.vertices[number].type))

        def cut(_: int, size: int) -> tuple[Use, ...]:
            if self._wholes[number] >= 0:
                return (self._whole(self._wholes[number]),)
            return (template.part_of(number, size * unit),) if exclusive else ()

        return Offer(self._score(number), template.left_in(number, self._use) // unit, (), cut=cut)

    def _amounts(self, entry: Entry) -> list[Use] | None:
        if (named := self._named(entry)) is None:
            return None
        template, models, parts = self._template, dict(entry.models), list(map(self._whole, named))
        for type_, lacking in entry.amounts:
            for number in self._usable(template.by_amount_type.get(type_, ())):
                vertex = template.vertices[number]
                if lacking <= 0:
                    break
                if models.get(type_, vertex.model).lower() != vertex.model.lower():
                    continue
                if vertex.divisible:
                    amount = min(lacking, template.left_in(number, self._use))
                    parts.append(template.part_of(number, amount))
                    lacking -= amount
                elif self._is_idle(number) and number not in named:
                    parts.append(self._whole(number))
                    lacking -= template.worths[number]
            if lacking > 0:
                return None
        return parts

    def _named(self, entry: Entry) -> list[int] | None:
        """A free device for each one that the entry names."""
        template, found = self._template, list[int]()
        for device in entry.devices:
            for number in self._usable(template.by_amount_type.get(device.type, ())):
                vertex = template.vertices[number]
                is_free = not vertex.divisible and self._is_idle(number) and number not in found
                if is_free and device.names(template.paths[number][1:], vertex.properties):
                    found.append(number)
                    break
            else:
                return None
        return found
