"""The first seeds. `python -m tests.simulation 0 1999` runs more."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tenure.core.leases.states import TRANSITIONS
from tests.simulation.faults import Fault
from tests.simulation.simulation import Simulation

pytestmark = [pytest.mark.services, pytest.mark.xdist_group("simulation")]
SEEDS = range(50)


@pytest.fixture(scope="module")
def passed(store):
    simulations = [Simulation(store, seed) for seed in SEEDS]
    for simulation in simulations:
        simulation.run()
    return simulations


def test_the_seeds_pass_though_every_fault_strikes(passed):
    assert {fault for simulation in passed for fault in simulation.faults.counts} == set(Fault)


def test_leases_make_every_transition(passed):
    seen = {transition for simulation in passed for transition in simulation.auditor.transitions}
    assert {(before, after) for before in TRANSITIONS for after in TRANSITIONS[before]} <= seen


def test_a_process_with_another_hash_seed_does_exactly_the_same(passed):
    hash_seed = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
    clusters = {name for simulation in passed[:5] for name in simulation.clusters}
    assert clusters >= {"slurm", "kubernetes", "handlers"}
    again = subprocess.run(
        [sys.executable, "-m", "tests.simulation", "0", "4", "--digests"],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"PYTHONHASHSEED": hash_seed},
        capture_output=True,
        text=True,
    )
    assert again.stdout.splitlines() == [f"{each.seed} {each.digest}" for each in passed[:5]]
