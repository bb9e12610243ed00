from random import Random

import msgspec
import pytest

from tenure.formats.quota.scenario import Scenario, play
from tests.authority.quota.stored import StoredScenario
from tests.core.quota import generated


def random_steps(random, trees):
    for number in range(24):
        action = random.choice(("request", "request", "submit", "submit", "submit", "adopt"))
        yield {action: generated.lease(random, trees, f"l{number}")}
        if random.random() < 0.3:
            yield {"release": f"l{random.randint(0, number)}"}
        if random.random() < 0.5:
            yield random.choice(({"schedule": {}}, {"schedule": {}}, {"advance": 3}, {"trim": {}}))


@pytest.mark.parametrize("seed", range(2))
def test_stored_leases_give_the_answers_of_a_scenario(blank_site, monkeypatch, seed):
    random = Random(seed)
    trees = generated.forest(random)
    steps = list(random_steps(random, trees))
    stored = StoredScenario(blank_site, monkeypatch, trees, generated.TYPES)
    answers = play(msgspec.convert({"trees": trees, "steps": steps}, Scenario))
    for step, answer in zip(steps, answers, strict=True):
        used = answer.pop("used")
        assert stored.take(step) == answer, step
    for tree, nodes in stored.used().items():
        for name, amounts in nodes.items():
            for type_ in (*generated.TYPES, "leases"):
                assert amounts.get(type_, 0) == used[tree][name].get(type_, 0)
