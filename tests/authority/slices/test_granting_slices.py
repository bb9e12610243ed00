from tenure.contract.leases import ListLeases
from tenure.contract.site import ListJournal
from tenure.contract.slices import ExtendSlice, ListSlices, ReleaseSlice, ShowSlice
from tenure.core.times import iso, seconds_of
from tests.authority.quota.halves import HALVES, borrow, states, trees
from tests.site import at
from tests.testbed import machine, pair


def network(name, machines, labels="vlan"):
    return {"name": name, "machines": machines, "labels": labels}


def test_a_slice_is_ordinary_leases_and_each_machine_has_an_address(site):
    slice_ = site.call(pair(name="demo"))
    (a, b), (lan,) = slice_.machines, slice_.networks
    assert (slice_.state, slice_.price, slice_.end) == ("active", 6, at(10))
    assert site.all(ListLeases()) == [a, b, lan]
    assert (a.type, a.name, a.slice, a.depends_on) == ("machine", "a", slice_.id, [])
    assert (lan.type, lan.depends_on) == ("network", [a.id, b.id])
    assert [(i.machine, i.addresses) for i in slice_.interfaces] == [
        ("a", ["10.7.1.2/24"]),
        ("b", ["10.7.1.3/24"]),
    ]
    site.restart()
    assert site.call(ShowSlice(slice="demo")) == slice_
    assert site.balance().held == 6


def test_when_its_last_network_is_refused_nothing_of_a_slice_is_left(site):
    site.lease(labels=["vlan", "vlan"])
    before = site.all(ListJournal()), site.all(ListLeases()), site.balance()
    refusal = site.refusal(pair())
    assert (refusal.code, refusal.details["name"]) == ("busy", "lan")
    assert refusal.message.startswith("network lan: hpc has no room for")
    assert refusal.details["short_of"] == ["any vlan of the pool tags"]
    assert (site.all(ListJournal()), site.all(ListLeases()), site.balance()) == before
    assert site.all(ListSlices(all=True)) == []
    assert len(site.lease(nodes=2).nodes) == 2


def test_the_budget_must_cover_the_whole(site):
    assert site.refusal(pair(user="cho")).code == "budget"
    assert site.balance("yeast").available == 5


def test_machines_that_fit_one_by_one_but_never_together_are_unsatisfiable(site):
    refusal = site.refusal(pair(machines=[machine("a", gpus=2), machine("b", gpus=1)]))
    assert (refusal.code, refusal.details["short_of"]) == ("unsatisfiable", ["gpu"])


def test_a_machine_that_could_go_anywhere_leaves_another_what_that_names(site):
    anywhere = machine("a", cpus=8)
    slice_ = site.call(pair(machines=[anywhere, machine("b", on="w2")]))
    assert {m.name: m.nodes for m in slice_.machines} == {"a": ["w1"], "b": ["w2"]}


def test_a_network_that_takes_any_vlan_leaves_another_the_one_that_it_names(site):
    slice_ = site.call(pair(networks=[network("x", "a"), network("y", "b", "vlan=100")]))
    assert {n.name: n.labels[0].value for n in slice_.networks} == {"x": "101", "y": "100"}


def test_the_earliest_start_is_one_at_which_all_of_it_fits(site):
    site.lease(on="w1", duration="1h")
    site.lease(on="w2", duration="2h")
    site.lease(labels=["vlan", "vlan"], start="+2h", duration="90m")
    whole_nodes = [{"name": "a"}, {"name": "b"}]
    refusal = site.refusal(pair(machines=whole_nodes))
    assert refusal.details["earliest_start"] == iso(seconds_of(at(12, 30)))
    assert site.all(ListSlices()) == []

    slice_ = site.call(pair(machines=whole_nodes, start="earliest"))
    assert {lease.start for lease in slice_.machines + slice_.networks} == {at(12, 30)}


def test_a_slice_that_preempts_starts_as_one_when_the_grace_period_is_over(blank_site):
    site = blank_site
    site.apply(HALVES)
    site.apply(trees(grace="10m"))
    borrower = borrow(site, nodes=3)
    slice_ = site.call(pair(machines=[{"name": "a"}, {"name": "b"}], networks=[]))
    assert [(m.start, m.end) for m in slice_.machines] == [(at(9, 10), at(10, 10))] * 2
    site.advance(minutes=10)
    assert states(site, borrower, *slice_.machines) == ["preempted", "active", "active"]


def test_a_dry_run_gives_the_addresses_and_holds_nothing(site):
    preview = site.call(pair(dry_run=True))
    assert (preview.id, preview.machines[0].id, preview.price) == (None, None, 6)
    assert site.all(ListLeases()) == []
    assert site.call(pair()).interfaces == preview.interfaces


def test_a_repeated_key_grants_one_slice(site):
    assert site.call(pair(), key="once") == site.call(pair(), key="once")
    assert len(site.all(ListLeases())) == 3


def test_a_name_is_its_users_until_the_slice_has_ended(site):
    first = site.call(pair(name="demo"))
    assert site.refusal(pair(name="demo")).code == "conflict"
    bens = site.call(pair(name="demo", user="ben"))
    assert site.call(ShowSlice(slice="demo"), by="ben").id == bens.id
    assert site.refusal(ShowSlice(slice="demo")).details["choices"] == [bens.id, first.id]

    site.call(ReleaseSlice(slice="demo"), by="ana")
    assert site.call(ReleaseSlice(slice="demo"), by="ana").id == first.id
    assert [slice_.id for slice_ in site.all(ListSlices())] == [bens.id]
    again = site.call(pair(name="demo"))
    assert site.call(ShowSlice(slice="demo"), by="ana").id == again.id


def test_a_colleague_may_look_and_an_outsider_may_not(site):
    slice_ = site.call(pair(name="demo"))
    assert site.call(ShowSlice(slice="demo"), by="ben").id == slice_.id
    assert site.refusal(ExtendSlice(slice="demo", by="1h"), by="ben").code == "forbidden"
    assert site.refusal(ShowSlice(slice=slice_.id), by="cho").code == "forbidden"
    assert site.refusal(ShowSlice(slice="demo"), by="cho").code == "not_found"
    assert site.all(ListSlices(), by="cho") == []


def test_a_subnet_too_small_for_its_machines_is_refused(site):
    tiny = {"name": "tiny", "type": "subnet", "range": "10.8.0.0/24", "prefix": 30}
    site.apply({"clusters": [{"name": "hpc", "pools": [tiny]}]})
    refusal = site.refusal(pair(networks=[network("lan", ["a", "b"], "subnet:tiny")]))
    assert "too small for 2 machines and a gateway" in refusal.message


def test_a_mistake_is_placed(site):
    for fields, message in [
        (
            {"networks": [network("a", "b")]},
            "Two of the slice's machines and networks are named a.",
        ),
        ({"networks": [network("lan", "aa")]}, "network lan: There is no machine 'aa'."),
        ({"networks": [network("lan", ["a", "a"])]}, "network lan: It lists a twice."),
        ({"machines": [machine("a"), machine("b", memory=4)]}, "machine b: memory: The size 4"),
        ({"duration": None}, "Say for how long"),
        ({"name": "S1"}, "name: Names such as S1 are kept"),
    ]:
        refusal = site.refusal(pair(**fields))
        assert refusal.code == "invalid", fields
        assert refusal.message.startswith(message)
