"""Whatever is done to slices and their leases, in any order, `tenure check` finds nothing."""

from contextlib import suppress
from random import Random

from tenure.contract.clusters import DetachHardware, MarkDown, MarkUp
from tenure.contract.leases import ExtendLease, ListLeases, RedeemLease, ReleaseLease
from tenure.contract.slices import ExtendSlice, ListSlices, RedeemSlice, ReleaseSlice
from tenure.core.refusal import Refusal
from tests.testbed import TESTBED, machine, pair


def new_slice(rng):
    machines = [machine(name, cpus=rng.choice([1, 4]), components="sharednic=1") for name in "ab"]
    labels = rng.choice(["vlan", "vlan=101", "subnet"])
    return pair(
        machines=machines,
        networks=[{"name": "lan", "machines": rng.choice(["a", ["a", "b"]]), "labels": labels}],
        start=rng.choice(["now", "+1h", "earliest"]),
        duration=rng.choice(["1h", "3h"]),
        ticket=rng.random() < 0.2,
    )


def change(rng, lease):
    node = {"cluster": "hpc", "nodes": rng.choice(["w1", "w2"])}
    return rng.choice(
        [
            ExtendLease(lease=lease.id, by="1h"),
            RedeemLease(lease=lease.id),
            ReleaseLease(lease=lease.id),
            ExtendSlice(slice=lease.slice, by="1h"),
            RedeemSlice(slice=lease.slice),
            ReleaseSlice(slice=lease.slice),
            MarkDown(**node),
            MarkUp(cluster="hpc", nodes="w[1-2]"),
            DetachHardware(cluster="hpc", resources="/pools/tags", force=True),
        ]
    )


def test_a_random_history_keeps_every_rule(site):
    rng = Random(1)
    for _ in range(25):
        leases = site.all(ListLeases())
        with suppress(Refusal):
            site.call(
                change(rng, rng.choice(leases)) if leases and rng.random() < 0.6 else new_slice(rng)
            )
        if rng.random() < 0.3:
            site.apply(TESTBED)
            site.advance(minutes=rng.choice([10, 60]))
        assert site.problems() == []
    site.advance(days=7)
    assert site.all(ListSlices()) == []
    slices = site.all(ListSlices(all=True))
    assert site.balance().charged == sum(slice_.price for slice_ in slices) > 0
