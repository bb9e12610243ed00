"""Requests for each route: as Schemathesis makes them, and crossed with ones that make sense."""

import copy
import re
from contextlib import suppress
from typing import NamedTuple
from unittest import SkipTest
from urllib.parse import quote

import hypothesis
import schemathesis
from hypothesis.errors import Unsatisfiable
from schemathesis import GenerationMode

from tenure.api.openapi import describe_api
from tests.authority.test_roles import ALLOWED
from tests.fuzz.api.custos import describe_custos
from tests.fuzz.api.populated import CUSTOS_CHANGES, CUSTOS_RECORDS
from tests.fuzz.mutations import places_in
from tests.fuzz.values import ANYTHING, INTEGERS

_SENSIBLE = [operation for operations in ALLOWED.values() for operation in operations]
# Only the site can tell these.
_GENERATED_IDS = {"slice", "window", "token", "request"}


class Route(NamedTuple):
    operation: schemathesis.APIOperation
    generated: list[schemathesis.Case]

    @property
    def fields(self):
        described = self.operation.definition.raw
        body = described.get("requestBody", {}).get("content", {}).get("application/json")
        names = [each["name"] for each in described.get("parameters", ()) if each["in"] != "header"]
        return names + list(body["schema"]["properties"] if body else ())


def routes(seed, examples):
    """Each with up to so many cases that keep to its schema, and as many that do not."""
    description = describe_api()
    description["paths"] |= describe_custos()
    schema = schemathesis.openapi.from_dict(description)
    schema.config.generation.update(with_security_parameters=False)
    operations = [result.ok() for result in schema.get_all_operations()]
    return [Route(operation, _generate(operation, seed, examples)) for operation in operations]


def _generate(operation, seed, examples):
    cases = []
    for mode in GenerationMode:

        @hypothesis.seed(f"{seed} {operation.label}")
        @hypothesis.settings(
            max_examples=examples,
            phases=[hypothesis.Phase.generate],
            suppress_health_check=list(hypothesis.HealthCheck),
            database=None,
            deadline=None,
        )
        @hypothesis.given(operation.as_strategy(mode))
        def keep(case):
            cases.append(case)

        with suppress(Unsatisfiable, SkipTest):  # A route that takes nothing has no wrong input.
            keep()
    return cases


class Crossing:
    """Random text never names a record or spells a time, so alone it would stop at the door."""

    def __init__(self, route, words, random):
        self._route, self._words, self._random = route, words, random
        self._described = route.operation.definition.raw
        self._in_path = re.findall(r"\{(\w+)\}", route.operation.path)

    def sensible(self):
        return self._case(self._sensible_fields())

    def crossed(self):
        fields, random = self._sensible_fields(), self._random
        donor = random.choice(self._route.generated)
        given = donor.body if "requestBody" in self._described else donor.query
        given = copy.deepcopy(given) if isinstance(given, dict) else {}
        for name in self._some(self._route.fields, 3):
            if name in self._words and random.random() < 0.9:
                fields[name] = self._word(name)
            elif name in given and random.random() < 0.7:
                fields[name] = given[name]
            else:
                fields[name] = random.choice([True, True, 1, None, *INTEGERS])
        for holder, key in self._some(list(places_in(fields)), 1):
            is_word = key in self._words and random.random() < 0.8
            holder[key] = copy.deepcopy(random.choice(self._words[key] if is_word else ANYTHING))
        return self._case(fields)

    def _some(self, choices, most):
        return self._random.sample(choices, min(len(choices), self._random.randint(0, most)))

    def _word(self, name):
        return copy.deepcopy(self._random.choice(self._words[name]))

    def _sensible_fields(self):
        name = self._described.get("operationId")
        if alike := [each for each in _SENSIBLE if type(each).__name__ == name]:
            fields = self._random.choice(alike).model_dump(mode="json", exclude_unset=True)
            return fields | {n: self._word(n) for n in self._in_path if n in _GENERATED_IDS}
        if name:
            return {}
        (collection,) = self._described["tags"]
        fields = {n: collection if n == "id" else self._word(n) for n in self._in_path}
        if "requestBody" not in self._described:
            return fields
        body = CUSTOS_RECORDS[collection] | CUSTOS_CHANGES
        if self._route.operation.method.upper() == "PUT":  # A record's references cannot change.
            body = {name: value for name, value in body.items() if not name.endswith("_id")}
        return fields | {name: body[name] for name in self._route.fields if name in body}

    def _case(self, fields):
        path = {name: _segment(name, fields.pop(name)) for name in self._in_path}
        if "requestBody" in self._described:
            rest = {"body": fields, "media_type": "application/json"}
        else:
            rest = {"query": {name: str(value) for name, value in fields.items()}}
        return self._route.operation.Case(path_parameters=path, **rest)


def _segment(name, value):
    """What would lead to another route is left to that route's own cases."""
    text = str(value) if name == "resource" else str(value).replace("/", "")
    return quote(text, safe="") if text.strip("./") else "x"
