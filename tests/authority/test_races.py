"""Authorities that share only a database are released from a barrier."""

from collections import Counter

import pytest

from tenure.contract.allocations import ChangeAllocation
from tenure.contract.leases import ExtendLease, ListLeases, ReleaseLease, ShowPlacement
from tenure.contract.site import ListJournal
from tests.authority.racing import code_of, race
from tests.site import asking, at

ROUNDS = 2

SITE = """
clusters:
  - name: hpc
    nodes:
      - {names: "n[1-16]", cpus: 8, memory: 32GiB}
      - {names: "g[1-2]", cpus: 8, memory: 64GiB, gpus: 4}
    resources:
      - {name: cpu, type: cpu, rate: 1}
      - {name: gpu, type: gpu, rate: 10}
users: [ana, cho]
quota:
  org:
    name: root
    max: {cpu: 40}
    children: [{name: earth, max: {cpu: 32}}, {name: life, max: {cpu: 32}}]
projects:
  - name: ocean
    pi: ana
    allocations:
      - {name: tides, service_units: 1000, grants: {hpc/cpu: {}, hpc/gpu: {}}, members: [ana],
         quota: {org: earth}}
      - {name: yeast, service_units: 1000, grants: {hpc/cpu: {}}, members: [cho],
         quota: {org: life}}
"""


@pytest.fixture
def site(blank_site):
    blank_site.apply(SITE)
    return blank_site


def counted(answers):
    return Counter(map(code_of, answers))


def test_exactly_eight_of_sixteen_win_eight_gpus(site, replicas):
    for _ in range(ROUNDS):
        assert counted(race(replicas, [asking(gpus=1)] * 16)) == {"done": 8, "busy": 8}
        placements = [site.call(ShowPlacement(lease=won.id)) for won in site.all(ListLeases())]
        assert len({path for each in placements for path in each.placement}) == 8
        site.advance(hours=1)


def test_a_budget_is_never_overspent(site, replicas):
    for round_ in range(1, ROUNDS + 1):
        site.call(ChangeAllocation(allocation="tides", service_units=15 * round_ + 2))
        assert counted(race(replicas, [asking(cpus=3)] * 12)) == {"done": 5, "budget": 7}
        assert site.balance().available == 2
        site.advance(hours=1)


def test_siblings_never_exceed_their_parents_quota(site, replicas):
    for _ in range(ROUNDS):
        requests = [asking(nodes=1), asking(user="cho", nodes=1)] * 4
        assert counted(race(replicas, requests)) == {"done": 5, "quota": 3}
        site.advance(hours=1)


def test_those_who_ask_for_the_earliest_time_get_one_hour_after_another(site, replicas):
    leases = race(replicas, [asking(on="n1", start="earliest")] * 8)
    assert sorted(lease.start for lease in leases) == [at(hour) for hour in range(9, 17)]


def test_an_extension_that_races_a_release_never_revives_the_lease(site, replicas):
    for round_ in range(1, ROUNDS + 1):
        lease = site.lease(nodes=1)
        site.advance(minutes=30)
        requests = [ExtendLease(lease=lease.id, by="1h"), ReleaseLease(lease=lease.id)]
        assert code_of(race(replicas, requests)[0]) in ("done", "conflict")
        assert site.show(lease).end_reason == "released"
        assert (site.balance().charged, site.balance().held) == (4 * round_, 0)


def test_an_extension_and_a_new_lease_cannot_both_have_the_next_hour(site, replicas):
    for node in ("n1", "n2", "n3"):
        lease = site.lease(on=node)
        requests = [ExtendLease(lease=lease.id, by="1h"), asking(user="cho", on=node, start="+1h")]
        assert counted(race(replicas, requests)) == {"done": 1, "busy": 1}


def test_extensions_that_race_all_count(site, replicas):
    lease = site.lease(nodes=1)
    race(replicas, [ExtendLease(lease=lease.id, by="1h")] * 8)
    assert (site.show(lease).end, site.balance().held) == (at(18), 9 * 8)


def test_releases_that_race_charge_once(site, replicas):
    lease = site.lease(nodes=2)
    site.advance(minutes=15)
    assert counted(race(replicas, [ReleaseLease(lease=lease.id)] * 4)) == {"done": 4}
    assert (site.balance().charged, site.balance().held) == (4, 0)


def test_an_expiry_that_everyone_notices_is_charged_and_journalled_once(site, replicas):
    lease = site.lease(nodes=1)
    site.advance(hours=1)
    answers = race(replicas, [ExtendLease(lease=lease.id, by="1h"), ListLeases()] * 4)
    assert counted(answers) == {"conflict": 4, "done": 4}
    actions = [entry.action for entry in site.all(ListJournal(lease=lease.id))]
    assert actions == ["lease.create", "lease.expire"]
    assert site.balance().charged == 8
