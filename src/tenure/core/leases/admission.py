"""May this be had, and if not, what may? One decision serves a dry run and the real request."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from tenure.core import hostlist
from tenure.core.amounts import CPU
from tenure.core.leases.lease import Holding
from tenure.core.leases.maintenance import Window
from tenure.core.leases.standing import Standing
from tenure.core.leases.want import Want
from tenure.core.placement import FOREVER, Calendar, Placement, Shape, bits
from tenure.core.placement.layout import Layout
from tenure.core.refusal import Refusal
from tenure.core.times import iso, show_duration, show_time

# How often a search for the earliest start looks for cheaper nodes than those that a limit refused.
_MOST_DETOURS = 200
_MOST_NODE_SIZES = 4
_LIMITS = ("budget", "grant", "quota")


class Term(NamedTuple):
    start: int
    duration: int
    # Whether any later start will do.
    or_later: bool = False
    # Whether it was asked for by its end, which a later start must then not move.
    keeps_end: bool = False

    @property
    def end(self) -> int:
        return min(self.start + self.duration, FOREVER)


@dataclass(frozen=True)
class Admission:
    cluster: str
    calendar: Calendar
    standing: Standing
    # A sentence that names who has some of this hardware in this term, or nothing.
    name_clash: Callable[[Holding], str]
    # The maintenance that binds this lease.
    windows: Sequence[Window] = ()

    def grow(self, want: Want, term: Term) -> Holding | Refusal:
        """The term is the lease's own, so only a smaller size is offered."""
        answer = self.attempt(want, term)
        return self._with_size(answer, want, term) if isinstance(answer, Refusal) else answer

    def extend(self, placement: Placement, end: int, new_end: int) -> Refusal | None:
        """None if the placement, held until `end`, may be kept until `new_end`."""
        if new_end <= end:
            message = f"The lease ends {self._show(end)}; {self._show(new_end)} is no later."
            return Refusal("term", message)
        refusal = self.standing.objection(placement, end, new_end)
        if refusal or new_end <= (taken_at := self.calendar.free_until(placement, end)):
            return refusal
        clash = self.name_clash(Holding(placement, taken_at, taken_at + 1))
        return Refusal("busy", clash or f"Its hardware is taken {self._show(taken_at)}.")

    def latest_end(self, placement: Placement, end: int) -> int:
        return end + largest(
            min(self.calendar.free_until(placement, end), self.standing.closes) - end,
            lambda more: not self.standing.objection(placement, end, end + more),
        )

    def place(self, want: Want, start: int, end: int) -> Placement | None:
        """Hardware that is free, and if it can be, delegated. No other limit is asked."""
        shape = self._shape_of(want)
        placement = self.calendar.place(shape, start, end)
        return placement and self._within_caps(shape, Holding(placement, start, end))

    def attempt(self, want: Want, term: Term) -> Holding | Refusal:
        want = self.on_granted_nodes(want)
        answer = self._at_best_fit(want, term)
        if isinstance(answer, Refusal) and answer.code in _LIMITS and want.is_whole_nodes:
            # The best fit need not be the least of the one thing that a limit counts.
            for names in _smaller_nodes(
                self.calendar.graph.layout, answer.details.get("type", CPU)
            ):
                among = tuple(filter(set(names).__contains__, want.names)) if want.names else names
                if not isinstance(
                    other := self._at_best_fit(replace(want, names=among), term), Refusal
                ):
                    return other
        return answer

    def _at_best_fit(self, want: Want, term: Term) -> Holding | Refusal:
        shape = self._shape_of(want)
        start = max(term.start, self.standing.opens) if term.or_later else term.start
        end = min(start + term.duration, FOREVER)
        if refusal := self.standing.outside_term(start, end):
            return refusal
        if term.or_later:
            found = self._earliest(shape, start, term.duration)
        elif placement := self.calendar.place(shape, start, end):
            placement = self._within_caps(shape, Holding(placement, start, end))
            found = self.standing.objection(placement, start, end) or Holding(placement, start, end)
        else:
            found = None
        if found:
            return found
        if not (ideal := self.calendar.ideal(shape)):
            return self._unsatisfiable(want)
        return self.standing.objection(ideal, start, end) or self._busy(want, term)

    def objections(self, want: Want, term: Term) -> Iterator[Refusal]:
        """Everything that stands in the way, where `attempt` gives only the first."""
        want = self.on_granted_nodes(want)
        placed = self.place(want, term.start, term.end)
        if not (placement := placed or self.calendar.ideal(self._shape_of(want))):
            yield self._unsatisfiable(want)
            return
        yield from self.standing.objections(placement, term.start, term.end)
        if not placed:
            yield self.naming_causes(self._busy(want, term), want, term)

    def objections_to_ideal(self, want: Want, term: Term) -> Iterator[Refusal]:
        """Those that it would meet on the nodes that suit it best, whoever has them now."""
        if ideal := self.calendar.ideal(self._shape_of(self.on_granted_nodes(want))):
            yield from self.standing.objections(ideal, term.start, term.end)
        else:
            yield self._unsatisfiable(want)

    def regardless(self, want: Want, term: Term) -> Holding | Refusal:
        """For work that is running already, of which no limit is asked but the term."""
        if refusal := self.standing.outside_term(term.start, term.end):
            return refusal
        if placement := self.calendar.place(want.shape(), term.start, term.end):
            return Holding(placement, term.start, term.end)
        return self._naming_clash(self._busy(want, term), want, term)

    def on_granted_nodes(self, want: Want) -> Want:
        """A whole node is charged for all it has, so avoid those with something not granted."""
        if want.is_whole_nodes and (types := self.standing.ungranted_types):
            narrowed = replace(want, without_types=tuple(types))
            if self.calendar.ideal(narrowed.shape()):
                return narrowed
        return want

    def _shape_of(self, want: Want) -> Shape:
        """A partner is kept to its nodes. If none would ever do, the refusal names another."""
        shape = want.shape()
        if delegated := self.standing.delegated:
            narrowed = shape.within(names=delegated.caps)
            return narrowed if self.calendar.ideal(narrowed) else shape
        return shape

    def _within_caps(self, shape: Shape, holding: Holding) -> Placement:
        """The calendar knows no delegation, so it is asked again without the full nodes."""
        placement, start, end = holding
        if not (delegated := self.standing.delegated):
            return placement
        nodes = list(delegated.caps)
        while nodes and delegated.objection(placement, start, end):
            nodes = delegated.roomy_nodes(nodes, Holding(placement, start, end))
            if not (other := self.calendar.place(shape.within(names=nodes), start, end)):
                return holding.placement
            placement = other
        return placement

    def _earliest(self, shape: Shape, start: int, duration: int) -> Holding | Refusal | None:
        """The calendar and the ceilings take turns to name a start, until they agree."""
        standing, calendar = self.standing, self.calendar
        latest = standing.closes - duration
        refusal, detours = None, 0
        while found := calendar.earliest(shape, start, duration, latest):
            start = found[0]
            placement = self._within_caps(shape, Holding(found[1], start, start + duration))
            refusal = standing.objection(placement, start, start + duration)
            if not refusal:
                return Holding(placement, start, start + duration)
            room = standing.first_room(placement, start, duration)
            chances = [room] if room and room > start else []
            # Other nodes may come free that cost or count less than these.
            ideal = calendar.ideal(shape) if detours < _MOST_DETOURS else None
            if ideal and (ideal.amounts != placement.amounts or standing.delegated):
                detours += 1
                chances += filter(None, [calendar.next_change(start)])
            if not chances:
                break
            start = min(chances)
        return refusal

    def _unsatisfiable(self, want: Want) -> Refusal:
        return Refusal("unsatisfiable", f"{self.cluster} could never provide {want}.")

    def _busy(self, want: Want, term: Term) -> Refusal:
        if self.standing.is_open_ended:
            when = "now"
        elif not term.or_later:
            when = f"from {self._show(term.start)} to {self._show(term.end)}"
        elif self.standing.closes < FOREVER:
            when = f"in time to end by {self._show(self.standing.closes)}"
        else:
            when = "at any time"
        down = " Some of its hardware is down." if self.calendar.graph.down else ""
        return Refusal("busy", f"{self.cluster} has no room for {want} {when}.{down}")

    def short_types(self, want: Want, term: Term) -> list[str]:
        """Of the sizes, devices and labels asked for, those that would not fit even alone."""
        parts = {} if want.is_rounded_up else dict(want.parts())
        is_alone = len(parts) == 1 and not (want.jobspec or want.is_whole_nodes)
        return [
            name
            for name, part in parts.items()
            if is_alone or not self.calendar.place(self._shape_of(part), term.start, term.end)
        ]

    def naming_causes(self, refusal: Refusal, want: Want, term: Term) -> Refusal:
        if refusal.code == "unsatisfiable" and len(parts := dict(want.parts())) > 1:
            short = [name for name, part in parts.items() if not self.calendar.ideal(part.shape())]
            return _naming(refusal, short)
        if refusal.code != "busy" or term.or_later:
            return refusal
        refusal = _naming(refusal, self.short_types(want, term))
        for window in self.windows:
            is_then = window.start < term.end and term.start < window.end
            if is_then and not want.names and window.nodes:
                until = f" until {self._show(window.end)}" if window.end < FOREVER else ""
                where = f"{hostlist.compress(window.nodes)} from {self._show(window.start)}{until}"
                return refusal.adding(f"Maintenance covers {where}.", maintenance=window.id)
        return self._naming_clash(refusal, want, term)

    def _naming_clash(self, refusal: Refusal, want: Want, term: Term) -> Refusal:
        if refusal.code == "busy" and want.names and not term.or_later:
            named = self.calendar.ideal(want.shape())
            if named and (clash := self.name_clash(Holding(named, term.start, term.end))):
                return refusal.adding(clash)
        return refusal

    def with_remedies(self, refusal: Refusal, want: Want, term: Term) -> Refusal:
        refusal = self.naming_causes(refusal, want, term)
        if refusal.code != "unsatisfiable":
            refusal = self._with_duration(self._with_start(refusal, want, term), want, term)
        return self._with_size(refusal, want, term)

    def _with_start(self, refusal: Refusal, want: Want, term: Term) -> Refusal:
        later = refusal if term.or_later else self.attempt(want, term._replace(or_later=True))
        if isinstance(later, Refusal):
            return refusal
        return refusal.adding(
            f"Earliest start: {self._show(later.start)}.", earliest_start=iso(later.start)
        )

    def _with_duration(self, refusal: Refusal, want: Want, term: Term) -> Refusal:
        longest = largest(term.duration - 1, lambda n: self._fits(want, term._replace(duration=n)))
        if not longest:
            return refusal
        what = "affordable" if refusal.code == "budget" else "possible"
        sentence = f"Longest {what} term: {show_duration(longest)}"
        details = {"longest_duration": show_duration(longest), "longest_seconds": longest}
        if not term.or_later:
            sentence += f", until {self._show(term.start + longest)}"
            details["latest_end"] = iso(term.start + longest)
        return refusal.adding(f"{sentence}.", **details)

    def _with_size(self, refusal: Refusal, want: Want, term: Term) -> Refusal:
        ever = refusal.code == "unsatisfiable"

        def fits(smaller: Want) -> bool:
            return bool(self.calendar.ideal(smaller.shape())) if ever else self._fits(smaller, term)

        for size in want.sizes():
            if most := largest(size.asked - 1, lambda n: fits(size.resized(n))):  # noqa: B023
                each = " a node" if size.field != "nodes" and want.nodes > 1 else ""
                shown = size.show(most) + each
                sentence = f"It has at most {shown}." if ever else f"{shown} would fit."
                return refusal.adding(sentence, fits={size.field: most})
        return refusal

    def _fits(self, want: Want, term: Term) -> bool:
        return not isinstance(self.attempt(want, term), Refusal)

    def _show(self, time: int) -> str:
        return show_time(time, self.standing.zone)


def _naming(refusal: Refusal, short: list[str]) -> Refusal:
    sentence = f"It is short of {' and '.join(short)}."
    return refusal.adding(sentence, short_of=short) if short else refusal


@lru_cache(maxsize=16)
def _smaller_nodes(layout: Layout, type_: str) -> list[tuple[str, ...]]:
    """For each of the smallest sizes but the largest of all, the nodes that have no more."""
    sizes = {}
    for number in bits.members(layout.nodes):
        template = layout.templates[number]
        sizes[layout.keys[number]] = dict(template.share(template.whole).amounts).get(type_, 0)
    return [
        tuple(name for name, size in sizes.items() if size <= most)
        for most in sorted(set(sizes.values()))[:-1][:_MOST_NODE_SIZES]
    ]


def largest(most: int, is_possible: Callable[[int], bool]) -> int:
    """The largest possible number from 1 to `most`, or 0, where less is never harder than more."""
    if most < 1 or not is_possible(1):
        return 0
    least = 1
    while least < most:
        middle = (least + most + 1) // 2
        least, most = (middle, most) if is_possible(middle) else (least, middle - 1)
    return least
