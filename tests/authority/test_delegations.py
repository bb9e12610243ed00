import pytest

from tenure import (
    ClaimDelegation,
    ExtendLease,
    ListDelegations,
    OfferDelegation,
    ReclaimDelegation,
    RemoveDelegation,
)
from tests.site import asking, at

PARTNER = {"user": "cho"}


def offer(site, name="lent", **caps):
    site.call(OfferDelegation(name=name, cluster="hpc", allocation="yeast", caps=[caps]))


def lend(site, name="lent", **caps):
    offer(site, name, **caps)
    site.call(ClaimDelegation(delegation=name), by="cho")


def test_an_offer_is_of_no_use_until_it_is_claimed(site):
    offer(site, on="n1", cpus=4)
    assert "no claimed delegation" in site.refusal(asking(cpus=1, **PARTNER)).message
    for _ in range(2):
        assert site.call(ClaimDelegation(delegation="lent"), by="cho").state == "claimed"
    assert site.lease(cpus=1, **PARTNER).nodes == ["n1"]


def test_a_lease_that_fits_the_hardware_but_not_its_delegation_names_the_field(site):
    lend(site, on="n2", cpus=8, memory="8GiB")
    site.lease(cpus=1, memory="6GiB", **PARTNER)
    refusal = site.refusal(asking(cpus=1, memory="4GiB", **PARTNER))
    assert (refusal.code, refusal.details["type"]) == ("grant", "memory")
    assert "memory of n2 delegated to yeast: 6 GiB in use + 4 GiB asked > 8 GiB" in refusal.message
    assert refusal.details["earliest_start"] == "2027-03-01T10:00:00Z"


def test_a_lease_that_fits_its_delegation_but_not_the_hardware_names_the_field(site):
    lend(site, on="n2", cpus=8, memory="8GiB")
    site.lease(on="n2", cpus=1, memory="30GiB")
    refusal = site.refusal(asking(cpus=1, memory="4GiB", **PARTNER))
    assert (refusal.code, refusal.details["short_of"]) == ("busy", ["memory"])


def test_a_full_node_is_passed_over_for_one_with_room(site):
    lend(site, on="n[1-3]", cpus=2)
    leases = [site.lease(cpus=2, **PARTNER) for _ in range(3)]
    assert sorted(node for lease in leases for node in lease.nodes) == ["n1", "n2", "n3"]
    assert site.refusal(asking(cpus=2, **PARTNER)).code == "grant"
    assert site.lease(cpus=2, start="earliest", **PARTNER).start == at(10)


def test_what_is_not_named_is_not_delegated(site):
    lend(site, on="g1", cpus=8)
    assert site.refusal(asking(cpus=1, gpus=1, **PARTNER)).details["type"] == "gpu"
    assert site.refusal(asking(cpus=1, on="n1", **PARTNER)).details["node"] == "n1"


def test_a_delegation_stands_for_a_grant_and_is_charged(site):
    lend(site, on="g1")
    assert site.lease(gpus=2, **PARTNER).price == 20


def test_delegations_add_up(site):
    lend(site, "one", on="n1", cpus=2)
    lend(site, "two", on="n1", cpus=3)
    assert site.refusal(asking(cpus=6, **PARTNER)).details["fits"] == {"cpus": 5}


def test_reclaiming_stops_new_leases_and_extensions_only(site):
    lend(site, on="n1", cpus=4)
    lease = site.lease(cpus=1, **PARTNER)
    site.call(ReclaimDelegation(delegation="lent"))
    assert site.show(lease).state == "active"
    assert site.refusal(asking(cpus=1, **PARTNER)).code == "grant"
    assert site.refusal(ExtendLease(lease=lease.id, by="1h")).code == "grant"
    assert site.refusal(ClaimDelegation(delegation="lent"), by="cho").code == "forbidden"
    site.call(ClaimDelegation(delegation="lent"))
    assert site.call(ExtendLease(lease=lease.id, by="1h")).end == at(11)


def test_without_its_last_delegation_an_allocation_is_no_partner(site):
    offer(site, on="n1", cpus=1)
    assert site.all(ListDelegations(), by="ben") == []
    site.call(RemoveDelegation(delegation="lent"))
    assert site.lease(nodes=1, **PARTNER).state == "active"


@pytest.mark.parametrize(
    ("caps", "words"),
    [
        ({"on": "n9"}, "no node 'n9'"),
        ({"on": "n1", "components": "gpuu=1"}, "Did you mean 'gpu'"),
        ({"on": "n1", "memory": "lots"}, "caps[0]: memory"),
    ],
)
def test_bad_caps_are_refused_by_place(site, caps, words):
    bad = OfferDelegation(name="lent", cluster="hpc", allocation="yeast", caps=[caps])
    assert words in site.refusal(bad).message
