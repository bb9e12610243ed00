import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tenure.core.refusal import Refusal
from tenure.formats.documents import (
    MAX_DEPTH,
    dump_yaml,
    load_json,
    load_yaml,
    load_yaml_documents,
)

awkward_text = st.sampled_from(["no", "010", "1.5e3", "1.", "<<", "~", "", "2026-01-01", '\\"]['])
text = awkward_text | st.text(max_size=8)
json_values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**63)
    | st.floats(allow_nan=False, allow_infinity=False)
    | text,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(text, inner, max_size=4),
    max_leaves=10,
)


@pytest.mark.parametrize(
    "word",
    ["no", "on", "010", "0x1f", "1e3", "12:00:00", "1-12:00:00", "2026-01-01", ".inf", "1_000"],
)
def test_words_that_yaml_would_mangle_stay_text(word):
    assert load_yaml(f"value: {word}") == {"value": word}


def test_a_decimal_is_a_number_only_if_no_digit_is_lost():
    loaded = load_yaml("[0.1, 3600., -4, 123456789012345.678901, '7', true, null]")
    assert loaded == [0.1, 3600.0, -4, "123456789012345.678901", "7", True, None]


def test_keys_are_text():
    assert load_yaml("{1: a, true: b}") == {"1": "a", "true": "b"}


def test_anchors_and_merges_share_settings():
    loaded = load_yaml("- &small {cpus: 4, gpus: 0}\n- {gpus: 1, <<: [*small, {cpus: 9}]}")
    assert loaded[1] == {"cpus": 4, "gpus": 1}


def test_several_documents_are_read_only_when_asked_for():
    assert load_yaml("# nothing\n") is None
    assert load_yaml_documents("a: 1\n---\nb: 2\n---\n") == [{"a": 1}, {"b": 2}]
    with pytest.raises(Refusal, match="one YAML document"):
        load_yaml("a: 1\n---\nb: 2")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("a: 1\nb: 2\na: 3", "line 3, column 1: The key 'a' is repeated"),
        ("a: [1, 2\nb: 3", "line 2, column 2: This is not valid YAML"),
        ("a:\n\tb: 1", "line 2, column 1: This is not valid YAML"),
        ("a: !!python/name:os.getcwd ''", "line 1, column 4: The tag"),
        ("a: &a [*a]", "names no anchor"),
        ("[a]: 1", "A key must be text"),
        ("<<: 1", "merges a mapping"),
        ("a: \0", "not text"),
    ],
)
def test_bad_yaml_is_refused_with_its_place(source, message):
    with pytest.raises(Refusal, match=message):
        load_yaml(source)


def test_aliases_cannot_multiply_a_small_file():
    levels = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 12)]
    with pytest.raises(Refusal, match="Aliases repeat more than"):
        load_yaml("\n".join(["a0: &a0 x", *levels]))


def test_aliases_cannot_deepen_a_document():
    levels = [f"a{n}: &a{n} [*a{n - 1}]" for n in range(1, 2 * MAX_DEPTH)]
    with pytest.raises(Refusal, match="nested more than"):
        load_yaml("\n".join(["a0: &a0 x", *levels]))


@pytest.mark.parametrize("load", [load_yaml, load_json])
def test_nesting_is_read_up_to_the_limit_and_refused_beyond(load):
    def nested(depth):
        return "[" * depth + '"\\"[[", "\\\\"' + "]" * depth

    assert load(nested(MAX_DEPTH)) == json.loads(nested(MAX_DEPTH))
    for depth in (MAX_DEPTH + 1, 200_000):
        with pytest.raises(Refusal, match="nested more than 100"):
            load(nested(depth))


def test_bad_json_is_refused_with_its_place():
    with pytest.raises(Refusal, match="line 2, column 7: This is not valid JSON"):
        load_json('{"a": 1,\n "é": x}')
    with pytest.raises(Refusal, match="truncated"):
        load_json('{"a": ')


@settings(derandomize=True)
@given(json_values)
def test_a_document_reads_back_equal(document):
    assert load_yaml(dump_yaml(document)) == document
    assert load_json(json.dumps(document)) == document
