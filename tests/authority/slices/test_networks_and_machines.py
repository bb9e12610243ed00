"""A network starts after its machines and ends before them."""

from tenure.authority.leases.saving import save_lease
from tenure.authority.records import find_lease_row
from tenure.contract.clusters import ImportCluster, MarkDown
from tenure.contract.leases import ExtendLease, RedeemLease, ReleaseLease
from tenure.contract.site import ListJournal
from tenure.contract.slices import ExtendSlice, RedeemSlice, ReleaseSlice, ShowSlice
from tenure.core.placement import Graph, Pool
from tenure.store.lease_rows import lease_of
from tests.site import at
from tests.testbed import pair


def members(slice_):
    return [*slice_.machines, *slice_.networks]


def states(site, slice_):
    shown = site.call(ShowSlice(slice=slice_.id))
    return [m.end_reason if m.state == "ended" else m.state for m in members(shown)]


def order_of(site, action, slice_):
    names = {lease.id: lease.name for lease in members(slice_)}
    return [names[entry.subject] for entry in site.all(ListJournal()) if entry.action == action]


def test_by_the_clock_a_network_starts_last_and_ends_first_and_is_charged_once(site):
    slice_ = site.call(pair(start="+1h"))
    site.advance(hours=3)
    assert states(site, slice_) == ["expired"] * 3
    assert order_of(site, "lease.start", slice_) == ["a", "b", "lan"]
    assert order_of(site, "lease.expire", slice_) == ["lan", "a", "b"]
    assert (site.balance().charged, site.balance().held) == (6, 0)


def test_releasing_a_machine_first_ends_its_networks_and_no_other(site):
    networks = [{"name": f"of-{name}", "machines": name, "labels": "vlan"} for name in "ab"]
    slice_ = site.call(pair(networks=networks))
    site.advance(minutes=30)
    site.call(ReleaseLease(lease=slice_.machines[0].id))
    assert states(site, slice_) == ["released", "active", "released", "active"]
    assert order_of(site, "lease.release", slice_) == ["of-a", "a"]
    assert site.show(slice_.networks[0]).charged == 1
    assert site.lease(labels="vlan").labels == slice_.networks[0].labels


def test_releasing_a_slice_ends_its_network_first_and_may_be_repeated(site):
    slice_ = site.call(pair())
    site.advance(minutes=30)
    released = site.call(ReleaseSlice(slice=slice_.id))
    assert (released.state, released.charged, released.held) == ("ended", 3, 0)
    assert site.call(ReleaseSlice(slice=slice_.id)) == released
    assert order_of(site, "lease.release", slice_)[0] == "lan"
    assert site.refusal(ExtendSlice(slice=slice_.id, by="1h")).code == "conflict"


def test_a_network_is_extended_only_as_far_as_its_first_machine(site):
    slice_ = site.call(pair())
    a, b, lan = members(slice_)
    site.call(ExtendLease(lease=a.id, by="2h"))
    refusal = site.refusal(ExtendLease(lease=lan.id, by="1h"))
    assert refusal.code == "term"
    assert f"b (lease {b.id}) ends" in refusal.message

    extended = site.call(ExtendSlice(slice=slice_.id, by="1h"))
    assert [lease.end for lease in members(extended)] == [at(13)] * 3


def test_a_refused_extension_leaves_all_of_the_slice_running_as_it_was(site):
    slice_ = site.call(pair())
    site.lease(labels="vlan=100", start="+90m")
    refusal = site.refusal(ExtendSlice(slice=slice_.id, by="1h"))
    assert (refusal.code, refusal.details["name"]) == ("busy", "lan")
    assert site.refusal(ExtendSlice(slice=slice_.id, end="+30m")).code == "term"
    assert site.call(ShowSlice(slice=slice_.id)) == slice_


def test_a_refused_extension_offers_the_end_that_all_of_the_slice_could_have(site):
    slice_ = site.call(pair())
    site.lease(on=slice_.machines[0].nodes, start="+3h")
    site.lease(labels="vlan=100", start="+2h")
    refusal = site.refusal(ExtendSlice(slice=slice_.id, by="4h"))
    assert (refusal.details["name"], refusal.details["latest_end"]) == ("a", "2027-03-01T11:00:00Z")
    assert refusal.message.count("Latest possible end") == 1


def test_the_end_offered_to_a_slice_is_the_latest_that_its_budget_allows(site):
    slice_ = site.call(pair(user="cho", duration="30m"))
    latest = site.refusal(ExtendSlice(slice=slice_.id, by="4h")).details["latest_end"]
    assert latest == "2027-03-01T09:50:00Z"
    assert site.call(ExtendSlice(slice=slice_.id, end=latest)).end == at(9, 50)


def test_a_machine_that_is_put_off_takes_its_network_along_as_far_as_that_was_granted(site):
    site.lease(on="w1", duration="2h")
    slice_ = site.call(pair(start="+1h", duration="3h"))
    site.call(MarkDown(cluster="hpc", nodes="w2"))
    terms = [(lease.start, lease.end) for lease in map(site.show, members(slice_))]
    assert terms == [(at(11), at(14)), (at(11), at(14)), (at(11), at(13))]


def test_a_network_that_loses_its_tag_is_not_put_off_beyond_its_machines(site):
    lan = {"name": "lan", "machines": ["a", "b"], "labels": "vlan"}
    network = site.call(pair(start="+1h", networks=[lan])).networks[0]
    site.lease(labels="vlan=101", duration="5h")
    graph = Graph.of_nodes([], pools=[Pool("tags", "vlan", "101")]).to_document()
    (affected,) = site.call(ImportCluster(cluster="hpc", graph=graph, force=True)).affected
    assert (affected.outcome, site.show(network).end) == ("emptied", at(11))


def test_check_finds_a_network_that_outlasts_its_machine(site):
    a, _, lan = members(site.call(pair()))

    def stretch(tx):
        network = lease_of(find_lease_row(tx, lan.id))
        save_lease(tx, network.extended(network.end + 60), "lease.extend")

    site.authority.write(stretch)
    assert f"network {lan.id} is not within the term of its machine {a.id}" in site.problems()[0]
    site.call(ReleaseLease(lease=lan.id))


def test_an_unredeemed_slice_lapses_and_costs_nothing(site):
    slice_ = site.call(pair(ticket=True))
    site.advance(hours=2)
    assert states(site, slice_) == ["lapsed"] * 3
    assert order_of(site, "lease.lapse", slice_) == ["lan", "a", "b"]
    assert site.balance().available == 1000


def test_a_network_is_redeemed_only_after_its_machines(site):
    slice_ = site.call(pair(ticket=True))
    assert site.refusal(RedeemLease(lease=slice_.networks[0].id)).code == "conflict"
    assert site.call(RedeemSlice(slice=slice_.id)).state == "active"
    site.call(RedeemSlice(slice=slice_.id))
    assert order_of(site, "lease.redeem", slice_) == ["a", "b", "lan"]
