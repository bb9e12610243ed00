import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tenure.core.ledger.money import MAX_SU, decimal_su, parse_su, show_su
from tenure.core.refusal import Refusal


@pytest.mark.parametrize("text", ["1536.5", " +1536.500000000 ", "1_536.5", "1.5365e3", "01536.5"])
def test_spellings_of_one_amount(text):
    assert parse_su(text) == 1_536_500_000


def test_an_amount_with_more_digits_than_a_float_holds_is_exact():
    assert parse_su("999999999999.999999") == 10**18 - 1


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("1,536", "no commas"),
        ("", "not an amount"),
        ("NaN", "not an amount"),
        ("Infinity", "not an amount"),
        ("1e999999999", "not an amount"),
        ("0.0000001", "finer than a millionth"),
        ("1.00000000000000000000000000001", "finer than a millionth"),
        ("-1", "cannot be negative"),
        ("1000000000000.000001", "over the limit"),
    ],
)
def test_a_bad_amount_is_refused_and_never_rounded(text, complaint):
    with pytest.raises(Refusal, match=complaint) as caught:
        parse_su(text)
    assert caught.value.code == "invalid"


def test_amounts_are_shown_without_needless_zeros_or_exponents():
    amounts = (0, 1, -500_000, 100_000_000, 1_536_500_000)
    assert [f"{decimal_su(n):f}" for n in amounts] == ["0", "0.000001", "-0.5", "100", "1536.5"]
    assert show_su(1_536_500_000) == "1,536.5 SU"


@settings(derandomize=True, deadline=None)
@given(st.integers(-MAX_SU, MAX_SU))
def test_an_amount_in_json_reads_back(millionths):
    assert parse_su(f"{decimal_su(millionths):f}", signed=True) == millionths
