from fractions import Fraction
from itertools import pairwise
from math import floor

from hypothesis import given, settings
from hypothesis import strategies as st

from tenure.core.ledger.meter import UNIT_MINUTE, between, charges, cost_until, lines_for
from tenure.core.ledger.tariff import PricedResource, Rate

SU, HOUR, GIB = 10**6, 3600, 2**30
UNITS = {"cpu": 1000, "memory": GIB, "gpu": 1}
END = 60

times = st.integers(0, END)
rates = st.builds(Rate, st.integers(0, 50 * SU), st.none() | times, st.none() | times)


def priced(type_, *rates):
    return PricedResource(type_, type_, None, None, None, rates)


@st.composite
def shares(draw):
    return [
        (priced(type_, *draw(st.lists(rates, max_size=3))), draw(st.integers(1, 9 * unit)))
        for type_, unit in UNITS.items()
    ]


def cost_second_by_second(shares, until):
    return sum(
        Fraction((resource.rate_at(second) or 0) * amount, UNITS[resource.type] * HOUR)
        for resource, amount in shares
        for second in range(until)
    )


def posted(lines, start, end):
    return sum(amount for _, amount in charges(lines, start, end))


def test_rates_are_by_the_cpu_hour_and_the_gib_hour():
    cpu, memory = priced("cpu", Rate(2 * SU, None, None)), priced("memory", Rate(SU, None, None))
    assert cost_until(lines_for([(cpu, 1500)], 0, HOUR), HOUR) == 3 * SU
    assert cost_until(lines_for([(memory, GIB // 2)], 0, HOUR), HOUR) == SU // 2


def test_a_charge_is_split_where_the_rate_changes_and_carries_its_interval():
    gpu = priced("gpu", Rate(10 * SU, None, None), Rate(20 * SU, HOUR, None))
    found = charges(lines_for([(gpu, 1)], 0, 3 * HOUR), HOUR // 2, 2 * HOUR)
    assert [(line.start, line.end, amount) for line, amount in found] == [
        (HOUR // 2, HOUR, 5 * SU),
        (HOUR, 2 * HOUR, 20 * SU),
    ]


def test_fractions_of_a_millionth_add_up_across_seconds_and_resources():
    least = Rate(1, None, None)
    lines = lines_for([(priced("cpu", least), 1000), (priced("gpu", least), 1)], 0, HOUR)
    assert [cost_until(lines, time) for time in (1799, 1800, HOUR, 2 * HOUR)] == [0, 1, 2, 2]
    assert sum(posted(lines, time, time + 60) for time in range(0, HOUR, 60)) == 2


def test_use_without_a_rate_is_free_but_still_counts_as_minutes():
    (line,) = lines_for([(priced("cpu"), 24_000)], 0, HOUR)
    assert (line.exact_cost, line.quantity) == (0, 1440 * UNIT_MINUTE)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(shares(), st.lists(times, max_size=6))
def test_a_total_never_depends_on_how_often_it_was_settled(shares, settlements):
    lines, total = lines_for(shares, 0, END), 0
    for last, now in pairwise([0, *sorted(settlements), END]):
        total += posted(lines, last, now)
        assert total == cost_until(lines, now) == floor(cost_second_by_second(shares, now))
        assert total == cost_until(between(lines, 0, now), END)
