"""What must hold of any forest, checked against a recount that shares no code with it."""

from collections import Counter
from itertools import islice
from random import Random

from msgspec.structs import replace

from tenure.core.quota.eviction import plan_evictions
from tenure.core.quota.forest import Forest
from tenure.core.quota.model import Grant, Model
from tenure.core.quota.use import Use
from tests.core.quota import generated
from tests.core.quota import slow_forest as slow


def decisions(seeds):
    """Each request of random histories, with the leases that were open before it."""
    for seed in range(seeds):
        random = Random(seed)
        trees = generated.forest(random)
        model = Model(Forest(trees))
        for number in range(25):
            if model.open and random.random() < 0.2:
                model.release(random.choice(sorted(model.open)))
            claim, before = generated.claim(random, trees, f"l{number}"), dict(model.open)
            yield trees, model, before, claim, model.request(claim)


def test_loads_equal_a_recount_of_the_open_leases():
    for trees, model, *_ in decisions(25):
        for tree, root in trees.items():
            for entry, *_ in slow.paths(root):
                node = model.use.forest.nodes[tree][entry["name"]]
                for type_ in generated.TYPES:
                    recounted = slow.load(tree, entry, type_, model.open.values())
                    assert model.use.loads.load(node, type_, 0) == recounted


def test_nothing_is_left_in_use_once_every_lease_has_ended():
    for model in {model: None for _, model, *_ in decisions(25)}:
        for id_ in list(model.open):
            model.release(id_)
        assert model.use.is_empty()


def test_no_grant_passes_a_ceiling():
    grants = [d for d in decisions(40) if isinstance(d[-1], Grant)]
    for trees, _, before, claim, grant in grants:
        gone = {victim.claim.id for victim in grant.victims}
        assert slow.reason(trees, [c for c in before.values() if c.id not in gone], claim) is None
    assert sum(bool(grant.victims) for *_, grant in grants) > 50


def test_a_refusal_has_the_first_reason_and_evicts_nobody():
    reasons = Counter()
    for trees, model, before, claim, answer in decisions(40):
        if not isinstance(answer, Grant):
            assert answer == slow.reason(trees, list(before.values()), claim)
            assert model.open == before
            reasons[answer] += 1
    assert set(reasons) == {"never", "user", "pinned", "quota"}


def test_no_victim_was_needless():
    """One whose room is not needed may stay only because its going made another a candidate."""
    several = 0
    for trees, _, before, claim, grant in decisions(120):
        victims = [victim.claim for victim in grant.victims] if isinstance(grant, Grant) else []
        several += len(victims) > 1
        for victim in victims:
            assert victim.preemptable
            rest = [c for c in before.values() if c is victim or c not in victims]
            if not slow.shortages(trees, rest, claim):
                assert not _could_be_chosen(trees, rest, [v for v in victims if v != victim], claim)
    assert several > 25


def _could_be_chosen(trees, protected, victims, claim):
    use = Use(Forest(trees))
    for other in (*victims, *(replace(c, is_leaving=True) for c in protected)):
        use.add(other)
    return plan_evictions(use, claim) is not None


def test_evictions_end():
    evictions = 0
    for seed in range(150):
        random = Random(seed)
        trees = generated.forest(random)
        model = Model(Forest(trees))
        for number in range(12):
            model.submit(generated.claim(random, trees, f"l{number}"))
            grants = list(islice(model.schedule(), 200))
            assert len(grants) < 200, seed
            evictions += sum(len(grant.victims) for grant in grants)
    assert evictions > 100


def test_a_lease_with_a_term_is_tested_at_its_start_and_at_each_start_within_it():
    reasons = Counter()
    for seed in range(15):
        random = Random(seed)
        trees, claims = generated.forest(random), []
        use = Use(Forest(trees))
        for number in range(25):
            start, length = random.randrange(8), random.randint(1, 6)
            claim = generated.claim(random, trees, f"l{number}", start=start, end=start + length)
            objection = use.objection(claim)
            reasons[reason := objection and objection.reason] += 1
            assert reason == slow.reason(trees, claims, claim)
            if not reason:
                use.add(claim)
                claims.append(claim)
            elif reason != "never":
                later = (replace(claim, start=t, end=t + length) for t in range(start, 20))
                first = next(c.start for c in later if not slow.first_failure(trees, claims, c))
                assert use.first_room(claim) == first
            if claims and random.random() < 0.15:
                use.remove(claims.pop(random.randrange(len(claims))))
    assert set(reasons) == {None, "never", "user", "pinned", "quota"}
