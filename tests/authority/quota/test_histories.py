"""Random histories on a small cluster, in which quota, hardware, time and money all bind."""

from collections import Counter
from random import Random

import pytest

from tenure.contract.leases import ExtendLease, GrowLease, ListLeases, ReleaseLease
from tenure.contract.quota import ShowQuota
from tenure.contract.site import ListJournal
from tenure.core.refusal import Refusal
from tests.authority.quota.halves import reasons, trees
from tests.site import asking

ROOTS = {
    "plain": {},
    "grace and patience": {"grace": "10m", "patience": "30m", "preempt": ["reclaim", "outrank"]},
    "hardware alone": {"max": {}, "grace": "5m"},
}


def random_request(random, open_leases):
    if open_leases and random.random() < 0.25:
        lease = random.choice(open_leases)
        return random.choice(
            [
                ReleaseLease(lease=lease.id),
                ReleaseLease(lease=lease.id, nodes=lease.nodes[:1] or None),
                ExtendLease(lease=lease.id, by="20m"),
                GrowLease(lease=lease.id, cpus=2),
            ]
        )
    user = random.choice(("ana", "cho"))
    return asking(
        user=user,
        nodes=random.randint(1, 3),
        cpus=random.choice((None, 3, 6)),
        duration=f"{random.randint(20, 120)}m",
        preemptable=random.random() < 0.75,
        priority=random.choice((0, -1) if user == "cho" else (0, 1)),
        **random.choice(({"queue": True}, {"queue": True}, {}, {"start": "+40m"})),
    )


@pytest.mark.parametrize("root", ROOTS)
def test_books_add_up_ceilings_hold_and_every_wait_has_a_reason(site, root):
    random = Random(3)
    site.apply(trees(life={"max": {"cpu": 24}}, **ROOTS[root]))
    open_leases = []
    for step in range(40):
        try:
            site.call(random_request(random, open_leases))
        except Refusal:
            assert site.all(ListLeases()) == open_leases
        site.advance(minutes=random.choice((0, 0, 5, 25)))
        open_leases = site.all(ListLeases())
        assert site.call(ShowQuota()).warnings == []
        if step % 8 == 7:
            assert all(reasons(site, lease) for lease in open_leases if lease.state == "waiting")
            assert site.problems() == []
    site.advance(days=10)
    assert site.all(ListLeases()) == []
    actions = Counter(entry.action for entry in site.all(ListJournal()))
    assert min(actions["lease.preempt"], actions["lease.admit"]) > 0
