import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tenure.core.amounts import GIB, MIB
from tenure.core.refusal import Refusal
from tenure.formats.sizes import MAX_AMOUNT, format_amount, parse_amount


@pytest.mark.parametrize(
    ("type_", "value", "amount"),
    [
        ("memory", "128GiB", 128 * GIB),
        ("memory", "4G", 4 * GIB),
        ("memory", "4Gi", 4 * GIB),
        ("memory", "512m", 512 * MIB),
        ("memory", ".5g", 512 * MIB),
        ("memory", 0, 0),
        ("disk", "1.5 TB", 1_500_000_000_000),
        ("cpu", 2, 2000),
        ("cpu", 0.1, 100),
        ("cpu", "1.5", 1500),
        ("cpu", "500m", 500),
        ("gpu", "4", 4),
    ],
)
def test_amounts_read_as_people_write_them(type_, value, amount):
    assert parse_amount(type_, value) == amount


@pytest.mark.parametrize(
    ("type_", "value", "cause"),
    [
        ("memory", 128, "write 128MiB or 128GiB"),
        ("memory", "4 gigs", "unknown unit"),
        ("memory", "1,5G", "not a size"),
        ("memory", "8EiB", "too large"),
        ("cpu", -1, "not a number of CPUs"),
        ("cpu", "2G", "not a number of CPUs"),
        ("cpu", True, "not a number of CPUs"),
        ("cpu", float("nan"), "not a number of CPUs"),
        ("cpu", "0.0001", "finer than a thousandth"),
        ("gpu", 1.5, "not a whole number"),
        ("gpu", None, "not a whole number"),
        ("gpu", MAX_AMOUNT + 1, "too large"),
    ],
)
def test_an_unclear_amount_is_refused(type_, value, cause):
    with pytest.raises(Refusal, match=cause):
        parse_amount(type_, value)


def test_amounts_are_written_in_the_largest_exact_unit():
    assert format_amount("memory", 512 * GIB) == "512GiB"
    assert format_amount("memory", 191_000 * MIB) == "191000MiB"
    assert format_amount("disk", 2 * 10**12) == "2TB"
    assert format_amount("cpu", 32_000) == 32
    assert format_amount("cpu", 1500) == "1.5"


@settings(derandomize=True)
@given(st.sampled_from(["cpu", "memory", "gpu"]), st.integers(0, MAX_AMOUNT))
def test_a_written_amount_reads_back_exactly(type_, amount):
    assert parse_amount(type_, format_amount(type_, amount)) == amount
