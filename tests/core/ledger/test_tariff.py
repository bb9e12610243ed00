from hypothesis import given, settings
from hypothesis import strategies as st

from tenure.core.ledger.tariff import PricedResource, Rate, Tariff

END = 20
seeded = settings(derandomize=True, deadline=None, max_examples=60)
times = st.integers(0, END)
rates = st.lists(st.builds(Rate, st.integers(0, 9), st.none() | times, st.none() | times))


def resource(id_="cpu", type_="cpu", *, partition=None, qos=None, model=None, rates=()):
    return PricedResource(id_, type_, partition, qos, model, tuple(rates))


def divided(resources, amounts, models=None, partition=None, qos=None):
    shares = Tariff.select(resources, partition, qos).divide(amounts, models or {})
    return {payer.id: amount for payer, amount in shares}


def test_a_rate_holds_from_its_start_until_just_before_its_end():
    cpu = resource(rates=[Rate(5, 10, 20)])
    assert [cpu.rate_at(time) for time in (9, 10, 19, 20)] == [None, 5, 5, None]


def test_the_latest_start_wins_whichever_was_set_first_and_the_old_rate_returns():
    cpu = resource(rates=[Rate(9, 10, 20), Rate(1, None, None)])
    assert list(cpu.stretches(0, 30)) == [(0, 10, 1), (10, 20, 9), (20, 30, 1)]


def test_of_equal_starts_the_one_set_last_wins_even_if_it_is_free():
    assert resource(rates=[Rate(9, 10, None), Rate(0, 10, None)]).rate_at(10) == 0


@seeded
@given(rates, st.integers(0, END - 1))
def test_stretches_cover_each_second_once_at_its_rate(rates, start):
    cpu = resource(rates=rates)
    found = [
        (t, rate) for first, last, rate in cpu.stretches(start, END) for t in range(first, last)
    ]
    assert found == [(time, cpu.rate_at(time) or 0) for time in range(start, END)]


@seeded
@given(rates, times)
def test_forgetting_old_rates_changes_no_rate_to_come(rates, now):
    cpu, to_come = resource(rates=rates), range(now, END + 2)
    assert list(map(cpu.known_from(now).rate_at, to_come)) == list(map(cpu.rate_at, to_come))


def test_a_rate_that_is_superseded_for_ever_is_forgotten():
    cpu = resource(rates=[Rate(1, None, None), Rate(2, 5, None), Rate(3, 6, 8), Rate(4, 15, None)])
    assert [rate.rate for rate in cpu.known_from(10).rates] == [2, 4]


def test_each_type_goes_to_the_partitions_resource_or_else_to_the_one_without():
    resources = [resource(), resource("gpu", "gpu"), resource("fast-cpu", partition="fast")]
    amounts = {"cpu": 4000, "gpu": 1, "memory": 2**30}
    assert divided(resources, amounts, partition="fast") == {"fast-cpu": 4000, "gpu": 1}
    assert divided(resources, amounts, partition="slow") == {"cpu": 4000, "gpu": 1}
    assert divided(resources, amounts) == {"cpu": 4000, "gpu": 1}


def test_a_resource_with_a_qos_is_only_for_jobs_that_have_it():
    resources = [resource(), resource("urgent", qos="high")]
    assert divided(resources, {"cpu": 1000}, qos="high") == {"urgent": 1000}
    assert divided(resources, {"cpu": 1000}) == {"cpu": 1000}


def test_a_models_resource_takes_its_own_devices_once_and_leaves_the_rest():
    resources = [
        resource("gpu", "gpu"),
        resource("a100", "gpu", model="a100"),
        resource("fast-a100", "gpu", model="a100", partition="fast"),
    ]
    held = {"gpu": 3}, {"gpu": {"a100": 2, "t4": 1}}
    assert divided(resources, *held) == {"a100": 2, "gpu": 1}
    assert divided(resources, *held, partition="fast") == {"fast-a100": 2, "gpu": 1}
