"""What one entry asks of a node, with all that has been learned about who can meet it."""

from collections.abc import Iterable, Iterator
from enum import IntEnum, auto
from functools import lru_cache

from tenure.core.placement.inside import Inside
from tenure.core.placement.layout import Layout
from tenure.core.placement.misfits import Misfits
from tenure.core.placement.offers import Offer
from tenure.core.placement.openings import Openings
from tenure.core.placement.policy import Policy
from tenure.core.placement.shape import Entry
from tenure.core.placement.template import Template
from tenure.core.placement.use import IDLE, Use
from tenure.core.placement.vertex import NODE_TYPES


class Role(IntEnum):
    """What the node is to the entry."""

    ITSELF = auto()
    IN_SLOT = auto()
    PARENT_OF_SLOTS = auto()
    ANCESTOR = auto()


class Demand:
    def __init__(
        self, layout: Layout, entry: Entry, role: Role, policy: Policy, whole_types: frozenset[str]
    ) -> None:
        self._entry, self._role = entry, role
        self._policy, self._whole_types = policy, whole_types
        self.offers = lru_cache(maxsize=4096)(self._offers)
        self.is_steady = entry.is_steady()
        self.misfits, self.openings = Misfits(), Openings()
        is_node = role in (Role.ITSELF, Role.IN_SLOT)
        templates = [
            template
            for template in layout.by_template
            if template.type in NODE_TYPES and (template.type == entry.type or not is_node)
        ]
        self._least = {t: list(_least(t, entry, 1)) for t in templates}
        #: What an idle node of each template offers, if anything.
        self.when_idle = {t: offers for t in templates if (offers := self._offers(t, IDLE, 0))}
        self.serving_idle = layout.set_of_templates(tuple(self.when_idle))
        #: The nodes that could ever serve, and whether only when idle.
        self.serving = (
            self.serving_idle if self.is_steady else layout.set_of_templates(tuple(templates))
        )
        self.needs_idle = (is_node and (entry.exclusive or role is Role.IN_SLOT)) or all(
            template.type in whole_types for template in templates
        )

    def _offers(self, template: Template, use: Use, down: int) -> list[Offer[Use]]:
        """The best first, each with exactly one part unless it is cut."""
        for vertices, least in self._least[template]:
            if (vertices & ~use.held).bit_count() < least:
                return []
        inside = Inside(template, use, down, self._policy, self._whole_types)
        offers: Iterable[Offer[Use]]
        if self._role is Role.ANCESTOR:
            offers = inside.at_any_depth(self._entry)
        elif self._role is Role.PARENT_OF_SLOTS:
            offers = inside.own_slots(self._entry)
        else:
            offers = inside.itself(self._entry, self._role is Role.IN_SLOT)
        return [
            Offer(offer.score, offer.size, (template.joined(offer.parts),), offer.weight, offer.cut)
            for offer in offers
            if offer.size
        ]


def _least(template: Template, entry: Entry, times: int) -> Iterator[tuple[int, int]]:
    """Sets of vertices, and how many of each must be free: a quick way to rule a node out."""
    vertices, size = template.by_type.get(entry.type, (0, 1))
    times *= -(-entry.count.min // size)
    if entry.children:
        for child in entry.children:
            yield from _least(template, child, times)
    elif not template.all_of(vertices).amounts:
        yield vertices, times
