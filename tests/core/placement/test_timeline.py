import random
from functools import reduce
from operator import or_

import pytest

from tenure.core.placement import FOREVER
from tenure.core.placement.openings import Need, Openings
from tenure.core.placement.timeline import Timeline

END = 1500


class Twin:
    """A timeline beside a plain list of its set at each second."""

    def __init__(self, members):
        self.timeline, self.sets, self.terms = Timeline(), [0] * END, []
        self._members = members

    def flip(self, start, end, members):
        self.timeline.flip(start, members)
        self.timeline.flip(end, members)
        self.sets[start:end] = [each ^ members for each in self.sets[start:end]]

    def add(self, chance):
        start = chance.randrange(END - 41)
        self.terms.append(
            (start, start + chance.randint(1, 40), 1 << chance.randrange(self._members))
        )
        self.flip(*self.terms[-1])

    def check(self, start, end):
        assert self.timeline.at(start) == self.sets[start]
        assert self.timeline.during(start, end) == reduce(or_, self.sets[start:end])
        changes = (t for t in range(start + 1, END) if self.sets[t] != self.sets[t - 1])
        assert self.timeline.next_change(start) == next(changes, FOREVER)


@pytest.mark.parametrize("loaded_at_once", [0, 900])
def test_it_agrees_with_a_plain_list_while_it_grows_three_levels_and_shrinks(loaded_at_once):
    chance, twin = random.Random(1), Twin(members=400)
    for _ in range(loaded_at_once):
        twin.add(chance)
    for _ in range(900 - loaded_at_once):
        twin.add(chance)
        twin.check(*sorted(chance.sample(range(END), 2)))
    while twin.terms:
        twin.flip(*twin.terms.pop(chance.randrange(len(twin.terms))))
        twin.check(*sorted(chance.sample(range(END), 2)))
    assert twin.timeline.during(0, FOREVER) == 0


def test_forgetting_drops_the_past_and_keeps_the_rest():
    chance, twin = random.Random(2), Twin(members=50)
    for now in range(0, END - 100, 7):
        for _ in range(4):
            twin.add(chance)
        twin.timeline.forget_before(now)
        twin.check(now, now + 60)
        assert twin.timeline.next_change(-1) > now


@pytest.mark.parametrize("changes_a_leap", [-1, 8, 10_000], ids=["leaping", "both", "sliding"])
def test_the_first_opening_is_the_first_that_trying_every_second_finds(changes_a_leap, monkeypatch):
    monkeypatch.setattr("tenure.core.placement.openings._CHANGES_A_LEAP", changes_a_leap)
    chance, one, other = random.Random(3), Twin(members=8), Twin(members=8)
    for _ in range(150):
        one.add(chance)
        other.add(chance)
    openings = Openings()
    for turn in range(300):
        if turn % 20 == 0:
            term = one.terms.pop()
            one.flip(*term)
            openings.forget(term[0])
        busy = [a | b for a, b in zip(one.sets, other.sets, strict=True)] + [0] * 100
        members, duration = chance.choice([0b11111111, 0b1101001]), chance.randint(1, 60)
        count, start = chance.randint(1, members.bit_count()), chance.randrange(END // 4)
        expected = next(
            time
            for time in range(start, END + 1)
            if (members & ~reduce(or_, busy[time : time + duration])).bit_count() >= count
        )
        need = Need(members, count, duration)
        assert openings.first(one.timeline, other.timeline, need, start, END) == expected
