import pytest

from tenure.core.quota.claim import Claim, claimed, recount
from tenure.core.quota.forest import Forest
from tenure.core.quota.model import Grant, Model
from tenure.core.refusal import Refusal


def tree(most, *children, **settings):
    most = most if isinstance(most, dict) else {"cpu": most}
    return Forest({"org": {"name": "root", "max": most, "children": children, **settings}})


def leaf(name, cpus=0, **settings):
    return {"name": name, "guaranteed": {"cpu": cpus}, **settings}


def lease(id_, cpu=0, gpu=0, priority=0, preemptable=True):
    """It counts in the leaf named by the first letter of its id."""
    amounts = claimed({"cpu": cpu, "gpu": gpu})
    under = {"org": id_[0]}
    return Claim(id=id_, under=under, amounts=amounts, priority=priority, preemptable=preemptable)


def holding(forest, *claims):
    model = Model(forest)
    for claim in claims:
        assert victims(model.request(claim)) == []
    return model


def victims(grant):
    assert isinstance(grant, Grant), grant
    return sorted(victim.claim.id for victim in grant.victims)


def admitted(model):
    return [grant.claim.id for grant in model.schedule()]


def used(model, name="root"):
    sums = recount(model.use.forest, model.open.values())
    return sums[model.use.forest.nodes["org"][name]]["cpu"]


def test_a_lease_made_again_under_its_old_name_is_counted_once():
    model = holding(tree(4, leaf("a")), lease("a1", 4))
    model.release("a1")
    assert victims(model.request(lease("a1", 4))) == []
    assert victims(model.request(lease("a1", 4))) == []
    assert used(model) == 4


def test_ending_a_lease_twice_is_harmless():
    model = holding(tree(4, leaf("a")), lease("a1", 2), lease("a2", 2))
    for id_ in ("a1", "a2", "a1", "a2"):
        model.release(id_)
    assert model.use.is_empty()


def test_two_owners_that_reclaim_in_one_pass_each_get_their_own_room():
    forest = tree(6, leaf("a", 2), leaf("b", 2), leaf("c", 2))
    model = holding(forest, lease("a1", 3), lease("a2", 3))
    model.submit(lease("b1", 2))
    model.submit(lease("c1", 2))
    assert [(victims(grant), used(model)) for grant in model.schedule()] == [
        (["a2"], 5),
        (["a1"], 4),
    ]


def test_the_bigger_borrower_waits_under_fair_and_evicts_once_under_outrank():
    leaves = (leaf("a", 150), leaf("b", 150), leaf("c"))
    model = Model(tree(300, *leaves, preempt=["reclaim", "fair"]))
    for claim in (lease("a1", 250, priority=5), lease("c1", 50)):
        model.submit(claim)
    assert admitted(model) == ["a1", "c1"]
    model.submit(lease("a2", 50, priority=5))
    assert admitted(model) == []

    model.set_forest(tree(300, *leaves, preempt=["reclaim", "outrank"]))
    assert list(map(victims, model.schedule())) == [["c1"]]
    assert "c1" in model.queue


def test_fair_evicts_from_the_greatest_share_until_shares_are_level():
    forest = tree(6, leaf("a"), leaf("b"), leaf("c"), preempt=["fair"])
    model = holding(forest, *(lease(f"a{n}", 1) for n in range(4)), lease("b1", 1), lease("b2", 1))
    assert victims(model.request(lease("c1", 1))) == ["a3"]
    assert victims(model.request(lease("c2", 1))) == ["a2"]
    assert model.request(lease("c3", 1)) == "quota"


def test_a_gpu_guarantee_is_reclaimed_though_the_lease_also_needs_cpus():
    forest = tree({"cpu": 4, "gpu": 1}, {"name": "a", "guaranteed": {"gpu": 1}}, leaf("b"))
    model = holding(forest, lease("b1", cpu=4, gpu=1))
    assert victims(model.request(lease("a1", cpu=2, gpu=1))) == ["b1"]


def test_an_urgent_lease_evicts_only_the_newest_that_it_needs():
    forest = tree(10, leaf("a", 4), leaf("b", 6))
    model = holding(forest, lease("a1", 4), lease("a2", 2), lease("a3", 4))
    assert victims(model.request(lease("a4", 4, priority=9))) == ["a3"]


def test_a_victim_is_spared_once_a_later_one_makes_room_enough():
    model = holding(tree(5, leaf("a", 4), leaf("b")), lease("b1", 4), lease("b2", 1))
    assert victims(model.request(lease("a1", 4))) == ["b1"]


def test_leases_inside_a_fence_evict_only_inside():
    fenced = {"name": "inner", "fence": True, "children": [leaf("a", 4)]}
    model = holding(tree(4, fenced, leaf("b")), lease("b1", 4))
    assert model.request(lease("a1", 1)) == "quota"


def test_owners_of_different_types_do_not_evict_each_other_for_ever():
    forest = tree({"cpu": 4, "gpu": 4}, leaf("a", 4), {"name": "b", "guaranteed": {"gpu": 4}})
    model = Model(forest)
    model.submit(lease("a1", 4, 4))
    model.submit(lease("b1", 4, 4))
    assert admitted(model) == ["a1", "b1"]
    model.release("b1")
    assert admitted(model) == ["a1"]


def test_a_large_lease_is_overtaken_only_for_as_long_as_its_patience():
    model = holding(tree(10, leaf("a", patience=600)), lease("a1", 3), lease("a2", 3))
    model.submit(lease("a-gang", 8))
    model.submit(lease("a3", 3))
    assert admitted(model) == ["a3"]
    model.now += 600
    model.submit(lease("a4", 3))
    for id_ in ("a1", "a2"):
        model.release(id_)
        assert admitted(model) == []
    model.release("a3")
    assert admitted(model) == ["a-gang"]


def test_in_strict_order_a_lease_that_needs_none_of_the_short_type_passes():
    model = holding(tree({"cpu": 8, "gpu": 2}, leaf("a", patience=0)), lease("a1", gpu=1))
    for claim in (lease("a-head", gpu=2), lease("a-gpu", gpu=1), lease("a-cpu", cpu=1)):
        model.submit(claim)
    assert admitted(model) == ["a-cpu"]


def test_owners_go_first_and_then_the_least_share():
    forest = tree(20, leaf("a"), leaf("b", weight=4), leaf("c", 2), fair_order=True)
    model = Model(forest)
    for claim in (lease("a1", 2), lease("b1", 4), lease("c1", 2)):
        model.submit(claim)
    assert admitted(model) == ["c1", "b1", "a1"]


def test_strays_count_under_the_root_and_return_with_their_leaf():
    whole = tree(8, leaf("a", 4), leaf("b", 4))
    model = holding(whole, lease("b1", 4), lease("b2", 2))
    model.set_forest(tree(8, leaf("a", 4)))
    assert model.request(lease("b3", 1)) == "unknown"
    assert victims(model.request(lease("a1", 4))) == ["b2"]
    model.set_forest(whole)
    assert used(model, "b") == 4


@pytest.mark.parametrize(
    ("child", "complaint"),
    [
        (leaf("root"), "two nodes named root"),
        (leaf("a", -1), "negative"),
        (leaf("a", 3, max={"cpu": 2}), "guaranteed more cpu than its max"),
        (leaf("a", 3, lend={"cpu": 4}), "lends more cpu"),
        (leaf("a", preempt=["fair", "outrank"]), "undo each other"),
        (leaf("a", preempt=["reclaims"]), "Did you mean 'reclaim'"),
        (leaf("a", grace=5), "Only a tree's root has a grace"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_tree_that_is_not_valid_is_refused(child, complaint):
    with pytest.raises(Refusal, match=complaint):
        tree(8, child)
