import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tenure.core.hostlist import compress, count, expand
from tenure.core.refusal import Refusal


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("", ""),
        ("login", "login"),
        ("n[08-11]", "n08 n09 n10 n11"),
        ("n[9-10,001]", "n9 n10 n001"),
        ("b2,a[2,1],b2", "b2 a2 a1 b2"),
        ("r[1-2]n[0-1]", "r1n0 r1n1 r2n0 r2n1"),
        ("n[1-2]-ib", "n1-ib n2-ib"),
        ("a, b\nc,", "a b c"),
    ],
)
def test_a_list_expands_in_order_with_its_padding(text, names):
    assert expand(text) == names.split()
    assert count(text) == len(names.split())


@pytest.mark.parametrize(
    ("names", "text"),
    [
        ("", ""),
        ("n1", "n1"),
        ("n01 n02 n03 n09", "n[01-03,09]"),
        ("n9 n10", "n[9-10]"),
        ("n1 n02", "n[1,02]"),
        ("n2 n1 g1 n3", "n[2,1],g1,n3"),
        ("r1n1 r1n2 r2n1 login login", "r1n[1-2],r2n1,login,login"),
    ],
)
def test_names_compress_as_scontrol_prints_them(names, text):
    assert compress(names.split()) == text


@settings(derandomize=True)
@given(st.lists(st.from_regex(r"(n|r1-|0{17})?[019]{1,3}x?", fullmatch=True), max_size=12))
def test_compressing_loses_nothing(names):
    assert expand(compress(names)) == names


def test_a_million_nodes_are_within_the_limit():
    assert count("n[1-1048576]") == 1_048_576


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("n[1-9999999999]", "too large"),
        ("a[1-2000]b[1-2000]", "too large"),
        ("a[1-1500000],b[1-1500000]", "too large"),
        ("n" * 200 + "[1-1000000]", "too large"),
        ("n" + "[1-2]" * 300, "over 253 characters"),
        ("n[1-" + "9" * 5000 + "]", "up to 18 digits"),
        ("n[4-1]", "backwards"),
        ("n[1-4", "unmatched '\\['"),
        ("n1]", "unmatched '\\]'"),
        ("n[[1]]", "unmatched"),
        ("n[]", "in brackets"),
        ("n[a-c]", "'a-c' in brackets"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_list_is_refused_with_its_cause(text, cause):
    with pytest.raises(Refusal, match=cause):
        expand(text)
