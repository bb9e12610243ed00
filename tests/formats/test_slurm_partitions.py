from pathlib import Path

import pytest

from tenure.core.ledger.money import SU
from tenure.core.refusal import Refusal
from tenure.formats import scontrol, slurm_conf
from tenure.formats.slurm_partitions import partition_of, policy_of


def policy(text):
    return policy_of(*slurm_conf.read_policy(text, Path("slurm.conf")))


def test_weights_become_rates_for_a_cpu_a_gib_and_a_device():
    def weights(text):
        return partition_of({"tresbillingweights": text}).weights

    assert weights("CPU=1.5,Mem=.25G,GRES/gpu:A100=2") == {
        "cpu": 1_500_000,
        "mem": 250_000,
        "gres/gpu:a100": 2 * SU,
    }
    assert weights("Mem=0.001") == {"mem": 1_024_000}
    assert weights("") == {"cpu": SU}


def test_slurm_conf_and_scontrol_agree():
    written = policy(
        'PartitionName=DEFAULT TRESBillingWeights="CPU=2"\nPartitionName=own AllowAccounts=Bio,geo'
    )
    shown = scontrol.read_partitions(
        "PartitionName=own AllowGroups=ALL AllowAccounts=bio,geo AllowQos=ALL RootOnly=NO "
        "TRES=cpu=8 TRESBillingWeights=CPU=2\n"
    )
    assert written == policy_of(shown, {})
    assert written.partitions["own"].is_restricted


def test_accounts_are_admitted_with_those_beneath_them():
    allowing = partition_of({"allowaccounts": "science", "denyaccounts": "tides"})
    assert allowing.admits(["tides", "science", "root"], [])
    assert not allowing.admits(["arts", "root"], [])
    assert not partition_of({"denyaccounts": "science"}).admits(["tides", "science"], [])
    assert not partition_of({"denyaccounts": "ALL"}).admits(["tides"], [])


def test_an_account_needs_a_qos_that_the_partition_takes():
    assert partition_of({"allowqos": "long"}).admits(["tides"], ["normal", "long"])
    assert not partition_of({"allowqos": "long"}).admits(["tides"], [])
    assert not partition_of({"denyqos": "normal"}).admits(["tides"], ["normal"])


def test_use_is_forgotten_unless_decay_and_resets_are_off():
    assert policy("").forgets_use
    assert not policy("PriorityDecayHalfLife=0").forgets_use
    assert not policy_of({}, {"PriorityDecayHalfLife": "00:00:00"}).forgets_use
    assert policy("PriorityDecayHalfLife=0\nPriorityUsageResetPeriod=YEARLY").forgets_use


def test_a_bad_weight_is_named_with_its_line():
    with pytest.raises(Refusal, match="line 2: The weight 'cpu=-1'"):
        policy("\nPartitionName=p TRESBillingWeights=CPU=-1")
