"""A scenario for the quota forest: trees, and steps with what each should give.

Its amounts are bare integers, in whatever units its author likes.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from tenure.core.quota.claim import Claim, claimed, recount
from tenure.core.quota.forest import Forest
from tenure.core.quota.model import Grant, Model
from tenure.core.refusal import Refusal, invalid
from tenure.formats import typed
from tenure.formats.documents import load_json, load_yaml
from tenure.formats.files import read_text
from tenure.formats.places import located

Answer = dict[str, Any]
_Natural = Annotated[int, Meta(ge=0)]


class _Strict(Struct, forbid_unknown_fields=True, omit_defaults=True):
    pass


class _Node(_Strict):
    name: str
    guaranteed: dict[str, int] | None = None
    max: dict[str, int] | None = None
    lend: dict[str, int] | None = None
    weight: _Natural | Annotated[float, Meta(ge=0, le=10**9)] | None = None
    user_max: dict[str, dict[str, int]] | None = None
    preempt: list[str] | None = None
    fence: bool = False
    patience: int | None = None
    fair_order: bool = False
    priority_offset: int = 0
    default: str | None = None
    children: list["_Node"] = []


class _Lease(_Strict):
    id: str
    under: dict[str, str] = {}
    resources: dict[str, _Natural] = {}
    priority: int = 0
    preemptable: bool = False
    user: str | None = None

    def claim(self) -> Claim:
        return Claim(
            id=self.id,
            under=self.under,
            amounts=claimed(self.resources),
            user=self.user,
            priority=self.priority,
            preemptable=self.preemptable,
        )


class _Shrink(_Strict):
    id: str
    resources: dict[str, _Natural]


class _Expectation(_Strict):
    admitted: bool | list[str] | None = None
    preempted: list[str] | None = None
    reason: str | None = None
    accepted: bool | None = None


class Step(_Strict):
    request: _Lease | None = None
    release: str | None = None
    shrink: _Shrink | None = None
    adopt: _Lease | None = None
    set_trees: dict[str, _Node] | None = None
    trim: _Strict | None = None
    submit: _Lease | None = None
    advance: _Natural | None = None
    schedule: _Strict | None = None
    expect: _Expectation | None = None
    expect_used: dict[str, dict[str, dict[str, int]]] | None = None

    @property
    def actions(self) -> list[str]:
        given = (field for field in self.__struct_fields__ if getattr(self, field) is not None)
        return [field for field in given if not field.startswith("expect")]

    def __str__(self) -> str:
        if not self.actions:
            return "expect_used"
        value = getattr(self, self.actions[0])
        subject = getattr(value, "id", value if isinstance(value, str | int) else "")
        return f"{self.actions[0]} {subject}".rstrip()


class Scenario(_Strict):
    trees: dict[str, _Node]
    steps: list[Step]
    about: str = ""
    source: str = ""


def read_scenario(path: Path) -> Scenario:
    text = read_text(path)
    with located(str(path)):
        document = load_json(text) if text.lstrip().startswith("{") else load_yaml(text)
        scenario = typed.convert(document, Scenario, "a scenario")
        for number, step in enumerate(scenario.steps, 1):
            if len(step.actions) > 1 or (not step.actions and step.expect_used is None):
                raise invalid(f"Step {number} must do one thing, and does {len(step.actions)}.")
    return scenario


def play(scenario: Scenario) -> Iterator[Answer]:
    """Each step's answer, with `used` after it, and `failures` if it was not as expected."""
    model = Model(Forest(msgspec.to_builtins(scenario.trees)))
    for step in scenario.steps:
        answer = _take(step, model) | {"used": _used(model)}
        failures = list(_failures(step, answer))
        yield answer | {"failures": failures} if failures else answer


def _take(step: Step, model: Model) -> Answer:
    if step.request:
        if isinstance(answer := model.request(step.request.claim()), Grant):
            return {"admitted": True, "preempted": _victims([answer])}
        return {"admitted": False, "preempted": [], "reason": answer.value}
    if step.schedule:
        grants = list(model.schedule())
        return {"admitted": [grant.claim.id for grant in grants], "preempted": _victims(grants)}
    if step.shrink:
        return {"accepted": model.shrink(step.shrink.id, claimed(step.shrink.resources))}
    if step.trim:
        return {"preempted": sorted(model.trim())}
    if step.set_trees is not None:
        try:
            model.set_forest(Forest(msgspec.to_builtins(step.set_trees)))
        except Refusal as refusal:
            return {"accepted": False, "message": refusal.message}
        return {"accepted": True}
    if step.adopt:
        model.adopt(step.adopt.claim())
    elif step.submit:
        model.submit(step.submit.claim())
    elif step.release is not None:
        model.release(step.release)
    model.now += step.advance or 0
    return {}


def _victims(grants: list[Grant]) -> list[str]:
    return sorted({victim.claim.id for grant in grants for victim in grant.victims})


def _used(model: Model) -> dict[str, dict[str, dict[str, int]]]:
    forest = model.use.forest
    used: dict[str, Any] = {
        tree: {name: {} for name in forest.nodes[tree]} for tree in forest.nodes
    }
    for node, amounts in recount(forest, model.open.values()).items():
        if forest.nodes[node.tree].get(node.name, node) is node:
            used[node.tree][node.name] = dict(amounts)
    return used


def _failures(step: Step, answer: Answer) -> Iterator[str]:
    def spelled(value: object) -> str:
        return msgspec.json.encode(value).decode()

    for key, expected in msgspec.to_builtins(step.expect or {}).items():
        if answer.get(key) != expected:
            yield f"{key} is {spelled(answer.get(key))}, and should be {spelled(expected)}"
    for tree, nodes in (step.expect_used or {}).items():
        for name, amounts in nodes.items():
            used = answer["used"].get(tree, {}).get(name, {})
            for type_, amount in amounts.items():
                if (found := used.get(type_, 0)) != amount:
                    yield f"{tree}/{name} uses {found} {type_}, and should use {amount}"
