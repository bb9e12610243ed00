import pytest
from jsonschema import Draft202012Validator
from openapi_spec_validator import OpenAPIV31SpecValidator

from tenure.api.openapi import describe_api
from tenure.contract import all_operations


@pytest.fixture(scope="module")
def description():
    return describe_api()


def body_of(described):
    return described["requestBody"]["content"]["application/json"]["schema"]


def test_it_is_valid_openapi(description):
    assert list(OpenAPIV31SpecValidator(description).iter_errors()) == []


def test_it_says_of_every_operation_what_it_does_and_who_may_call(description):
    by_id = {
        op["operationId"]: op for path in description["paths"].values() for op in path.values()
    }
    for kind in all_operations():
        assert by_id[kind.__name__]["summary"]
        assert kind.access.role.value in by_id[kind.__name__]["description"]
        assert by_id[kind.__name__].get("x-internal", False) == kind.route.internal


def test_a_change_has_neither_its_path_fields_nor_defaults_in_its_body(description):
    properties = body_of(description["paths"]["/v1/users/{user}"]["patch"])["properties"]
    assert "user" not in properties
    assert properties["admin"].keys() == {"type", "description"}


def test_a_real_request_and_real_answers_match_it(description, http):
    def check(schema, value):
        Draft202012Validator(schema | {"components": description["components"]}).validate(value)

    described = description["paths"]["/v1/leases"]["post"]
    request = {"user": "ana", "nodes": 8, "duration": "1h"}
    check(body_of(described), request)
    responses = described["responses"] | description["components"]["responses"]
    for status in ("201", "409"):
        response = http.post("/v1/leases", json=request)
        assert str(response.status_code) == status
        schema = responses[status]["content"]["application/json"]["schema"]
        check(schema, response.json())
