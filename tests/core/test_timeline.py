import random
from itertools import count

from hypothesis import given, settings
from hypothesis import strategies as st

from tenure.core.timeline import Timeline

times, durations, amounts = st.integers(0, 20), st.integers(1, 10), st.integers(1, 4)
uses = st.lists(st.tuples(times, durations, amounts), max_size=8)


def peak_second_by_second(uses, start, end):
    return max(
        sum(amount for since, duration, amount in uses if since <= second < since + duration)
        for second in range(start, end)
    )


@settings(derandomize=True, deadline=None)
@given(kept=uses, taken_back=uses, duration=durations, level=st.integers(0, 8))
def test_every_answer_agrees_with_counting_each_second(kept, taken_back, duration, level):
    timeline = Timeline()
    for since, length, amount in taken_back + kept:
        timeline.add(since, since + length, amount)
    for since, length, amount in taken_back:
        timeline.add(since, since + length, -amount)

    assert bool(timeline) == bool(kept)
    peaks = [peak_second_by_second(kept, start, start + duration) for start in range(32)]
    for start, peak in enumerate(peaks):
        assert timeline.peak(start, start + duration) == peak
        assert timeline.exceeds(level, start, start + duration) == (peak > level)
        room = next(time for time in count(start) if peaks[time] <= level)
        assert timeline.first_room(level, start, duration) == room


def test_answers_hold_while_pages_split_and_go(monkeypatch):
    monkeypatch.setattr("tenure.core.timeline._PAGE_SIZE", 4)
    chance, timeline, counted, uses = random.Random(1), Timeline(), [], [0] * 200
    for turn in range(600):
        if not counted or chance.random() < (0.7 if turn < 300 else 0.2):
            start = chance.randrange(100)
            counted.append((start, end := start + chance.randint(1, 30), amount := turn % 3 + 1))
        else:
            start, end, taken_back = counted.pop(chance.randrange(len(counted)))
            amount = -taken_back
        timeline.add(start, end, amount)
        uses[start:end] = [use + amount for use in uses[start:end]]

        start, length, level = chance.randrange(130), chance.randint(1, 60), chance.randrange(40)
        steps = timeline.steps(start, start + length)
        assert [use for since, until, use in steps for _ in range(since, until)] == uses[start:][
            :length
        ]
        assert timeline.peak(start, start + length) == max(uses[start:][:length])
        assert timeline.exceeds(level, start, start + length) == (
            max(uses[start:][:length]) > level
        )
        room = next(time for time in count(start) if max(uses[time:][:length]) <= level)
        assert timeline.first_room(level, start, length) == room
        assert bool(timeline) == any(uses)


def test_terms_that_meet_do_not_overlap():
    timeline = Timeline()
    timeline.add(0, 10, 3)
    timeline.add(10, 20, 2)
    assert (timeline.peak(0, 20), timeline.peak(10, 20), timeline.peak(20, 30)) == (3, 2, 0)


def test_a_gap_is_room_only_if_it_is_long_enough():
    timeline = Timeline()
    timeline.add(0, 10, 1)
    timeline.add(15, 20, 1)
    assert timeline.first_room(0, not_before=0, duration=5) == 10
    assert timeline.first_room(0, not_before=0, duration=6) == 20


def test_even_no_use_exceeds_a_level_below_zero():
    assert Timeline().exceeds(-1, 0, 10)
