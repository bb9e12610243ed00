from pathlib import Path

from tests.cli.shell import words
from tests.testbed import TESTBED

OFFER = "delegation offer lent --cluster hpc --allocation yeast --file caps.yaml"


def test_caps_are_read_from_a_file_that_has_nothing_else(tenure):
    tenure.apply(TESTBED)
    caps = "caps: [{on: w1, cpus: 4, memory: 8GiB}, {on: w2}]"
    Path("caps.yaml").write_text(f"{caps}\ngpus: 1")
    assert "caps.yaml: Expected the one key `caps`" in tenure(OFFER, 2)
    Path("caps.yaml").write_text(caps)
    assert "of each node w1: 4 cpu, 8 GiB memory; w2: all" in words(tenure(OFFER))
