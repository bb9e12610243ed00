import pytest

from tenure.core.amounts import GIB, MIB
from tenure.core.refusal import Refusal
from tenure.formats.tres import parse_counts, parse_tres, type_and_model


def test_typed_and_untyped_gpus_are_the_same_devices():
    amounts, models = parse_tres("billing=21,cpu=3,gres/gpu:a100=2,gres/gpu=2,mem=1.50G,node=1")
    assert amounts == {"billing": 21, "cpu": 3000, "gpu": 2, "memory": GIB * 3 // 2, "node": 1}
    assert models == {"gpu": {"a100": 2}}


def test_models_alone_give_the_total():
    assert parse_tres("gres/gpu:a100=1,gres/gpu:1g.5gb=2")[0] == {"gpu": 3}


def test_bare_memory_is_in_megabytes_and_large_counts_may_be_shortened():
    assert parse_tres("mem=100,cpu=2K")[0] == {"memory": 100 * MIB, "cpu": 2_048_000}


def test_what_is_measured_rather_than_held_is_left_out():
    assert parse_tres("energy=18446744073709551614,fs/disk=5,gres/gpu=0") == ({}, {})


def test_a_gres_cannot_pass_for_a_type_with_other_units():
    assert parse_tres("gres/disk=3")[0] == {"gres_disk": 3}


@pytest.mark.parametrize("text", ["cpu", "cpu=-1", "cpu=four", "mem=99999999999P"])
def test_nonsense_is_refused(text):
    with pytest.raises(Refusal):
        parse_tres(text)


def test_limits_keep_slurms_names_units_and_zeros():
    limits = parse_counts("CPU=0,mem=1.50G,gres/gpu:A100=2,license/x=1K,node=-1")
    assert limits == {"cpu": 0, "mem": 1536, "gres/gpu:a100": 2, "license/x": 1024}
    assert list(map(type_and_model, limits)) == [
        ("cpu", None),
        ("memory", None),
        ("gpu", "a100"),
        None,
    ]
