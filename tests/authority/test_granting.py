from decimal import Decimal

import pytest

from tenure.contract.allocations import ChangeAllocation, ChangeGrant
from tenure.contract.leases import CreateLease, ListLeases, ReleaseLease
from tenure.contract.members import ChangeMember, SetOverride
from tenure.contract.site import ListJournal
from tests.site import asking, at


def test_a_lease_holds_its_whole_price_and_is_charged_as_it_runs(site):
    lease = site.lease(nodes=2, duration="4h")
    assert (lease.state, lease.nodes, lease.held, lease.charged) == ("active", ["n1", "n2"], 64, 0)

    site.advance(minutes=90)
    balance = site.balance()
    assert (balance.charged, balance.held, balance.available) == (24, 40, 936)

    site.advance(days=3)
    ended = site.show(lease)
    assert (ended.state, ended.end_reason, ended.end) == ("ended", "expired", at(13))
    assert (site.balance().charged, site.balance().held) == (64, 0)


def test_what_fell_due_while_nothing_ran_is_journalled_at_its_time_ends_first(site):
    second = site.lease(on="n1", start="+1h")
    first = site.lease(on="n1")
    site.restart()
    site.advance(days=400)

    entries = [(e.action, e.subject, e.at) for e in site.all(ListJournal())[-4:]]
    assert entries[:3] == [
        ("lease.expire", first.id, at(10)),
        ("lease.start", second.id, at(10)),
        ("lease.expire", second.id, at(11)),
    ]
    assert entries[3][:2] == ("allocation.expire", "tides")


def test_parts_of_nodes_pack_together_and_leave_gpu_nodes_for_last(site):
    leases = [site.lease(cpus="2.5", memory="4GiB") for _ in range(4)]
    assert [lease.nodes for lease in leases] == [["n1"]] * 3 + [["n2"]]
    assert leases[0].price == Decimal("2.5")


def test_a_whole_node_is_charged_for_everything_it_has(site):
    assert site.lease(nodes=1, features="fast").price == 8 + 2 * 10


def test_whole_nodes_avoid_gpus_that_are_not_granted(site):
    site.lease(on="n[1-4]")
    assert site.refusal(asking(user="cho", nodes=1)).code == "busy"
    assert site.lease(user="cho", cpus=1).nodes == ["g1"]
    refusal = site.refusal(asking(user="cho", on="g1", start="+2h"))
    assert (refusal.code, refusal.details["resource"]) == ("grant", "hpc/gpu")


def test_a_dry_run_gives_start_nodes_and_price_and_changes_nothing(site):
    site.lease(nodes=5)
    journal = site.all(ListJournal())
    quote = site.lease(nodes=2, start="earliest", dry_run=True)
    assert (quote.id, quote.start, quote.nodes, quote.price) == (None, at(10), ["n1", "n2"], 16)
    assert site.all(ListJournal()) == journal
    assert len(site.all(ListLeases())) == 1
    assert site.lease(nodes=5, start="earliest").start == at(10)


def test_a_term_that_spans_another_lease_is_refused_naming_the_clash(site):
    inner = site.lease(on="n1", start="10:00")
    refusal = site.refusal(asking(on="n1", duration="3h"))
    assert refusal.code == "busy"
    assert (
        f"Lease {inner.id} has n1 from 2027-03-01 10:00 UTC to 2027-03-01 11:00" in refusal.message
    )
    assert refusal.details["earliest_start"] == "2027-03-01T11:00:00Z"
    assert refusal.details["latest_end"] == "2027-03-01T10:00:00Z"


def test_a_clash_with_another_project_does_not_name_its_lease(site):
    theirs = site.lease(on="n1")
    refusal = site.refusal(asking(user="cho", on="n1"), by="cho")
    assert "Another project has n1" in refusal.message
    assert theirs.id not in refusal.message


def test_the_earliest_start_is_when_the_last_node_comes_free(site):
    site.lease(on="n1", end="11:00")
    site.lease(on="n2", end="14:00")
    assert site.lease(on="n[1-2]", start="earliest").start == at(14)


def test_a_budget_refusal_offers_a_term_and_a_size_that_then_succeed(site):
    refusal = site.refusal(asking(user="cho", nodes=4, duration="4h"))
    assert refusal.code == "budget"
    assert (refusal.details["price"], refusal.details["available"]) == ("128", "100")
    assert refusal.details["fits"] == {"nodes": 3}
    assert refusal.details["longest_duration"] == "3h7m30s"
    assert site.lease(user="cho", nodes=4, duration="3h7m30s").price == 100


def test_held_is_not_spent_but_charged_is(site):
    site.lease(user="cho", cpus=5, duration="20h")
    assert site.balance("yeast").state == "active"
    site.advance(days=1)
    assert site.balance("yeast").state == "spent"
    assert "it is spent" in site.refusal(asking(user="cho", cpus=1)).message


def test_an_allocation_without_a_budget_is_unmetered(site):
    site.call(ChangeAllocation(allocation="yeast", service_units=None))
    site.lease(user="cho", nodes=4, duration="100d")
    balance = site.balance("yeast")
    assert (balance.granted, balance.available, balance.held) == (None, None, 76800)


def test_what_the_hardware_can_never_give_is_unsatisfiable(site):
    refusal = site.refusal(asking(gpus=3))
    assert (refusal.code, refusal.details["fits"]) == ("unsatisfiable", {"gpus": 2})
    assert "Did you mean 'fast'?" in site.refusal(asking(nodes=1, features="fsat")).message


def test_a_grant_limits_use_at_once_only_while_terms_overlap(site):
    site.call(ChangeGrant(allocation="tides", resource="hpc/cpu", amount=16))
    site.lease(nodes=1, start="+2h")
    site.lease(nodes=2, duration="2h")
    refusal = site.refusal(asking(user="ben", nodes=2, start="+2h"))
    assert refusal.code == "grant"
    assert "hpc/cpu grant of tides: 8 in use + 16 asked > 16." in refusal.message
    assert refusal.details["earliest_start"] == "2027-03-01T12:00:00Z"
    assert site.lease(user="ben", nodes=1, start="earliest").start == at(11)


def test_a_grants_minutes_count_what_was_used_and_what_is_held(site):
    site.call(ChangeGrant(allocation="tides", resource="hpc/cpu", minutes=600))
    first = site.lease(nodes=1)
    assert site.refusal(asking(nodes=1)).details["longest_duration"] == "15m"
    site.advance(minutes=15)
    site.call(ReleaseLease(lease=first.id))
    site.lease(nodes=1)
    assert site.refusal(asking(cpus=1, duration="1s")).code == "grant"


def test_an_override_and_a_cap_bind_one_member_only(site):
    site.call(SetOverride(allocation="tides", user="ben", resource="hpc/cpu", amount=8))
    site.call(ChangeMember(allocation="tides", user="ben", cap=20))
    site.lease(user="ben", nodes=1, duration="2h")
    assert "limit of ben in tides" in site.refusal(asking(user="ben", cpus=1)).message
    site.advance(hours=3)
    assert "Cap of ben in tides" in site.refusal(asking(user="ben", nodes=1)).message
    site.lease(nodes=4)


def test_a_lease_must_lie_within_the_allocation_and_the_membership(site):
    refusal = site.refusal(asking(cpus=1, start="2027-12-31 20:00", duration="5h"))
    assert (refusal.code, refusal.details["latest_end"]) == ("term", "2028-01-01T00:00:00Z")
    site.call(ChangeMember(allocation="tides", user="ben", start="12:00"))
    refusal = site.refusal(asking(user="ben", cpus=1))
    assert (refusal.code, refusal.details["earliest_start"]) == (
        "membership",
        "2027-03-01T12:00:00Z",
    )
    assert site.refusal(asking(user="cho", allocation="tides", cpus=1)).code == "membership"


def test_who_and_where_default_only_when_one_makes_sense(site):
    assert site.call(CreateLease(nodes=1, duration="1h"), by="ben").allocation == "tides"
    assert site.call(CreateLease(allocation="yeast", nodes=1, duration="1h")).user == "cho"
    unclear = site.refusal(CreateLease(allocation="tides", nodes=1, duration="1h"))
    assert unclear.message == "Name the user: one of ana, ben."


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"nodes": 0}, "at least 1"),
        ({}, "Say what to lease"),
        ({"cpus": 0}, "Every size is 0"),
        ({"memory": "4"}, "needs a unit"),
        ({"nodes": 1, "start": "2027-02-01"}, "has passed"),
        ({"nodes": 1, "duration": "4"}, "not a duration"),
        ({"nodes": 1, "duration": "99999d"}, "over the limit"),
        ({"nodes": 1, "end": "9999-01-01"}, "at most 3660 days"),
        ({"on": "n[1-9999999999]"}, "on: "),
        ({"on": "x[1-1900000]"}, "the cluster has 5"),
        ({"components": "=1"}, "TYPE=N"),
        ({"nodes": 1, "id": "L7"}, "kept for leases"),
    ],
)
def test_bad_input_names_its_cause(site, fields, complaint):
    refusal = site.refusal(asking(**fields))
    assert refusal.code == "invalid"
    assert complaint in refusal.message
