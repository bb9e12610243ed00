import subprocess
from functools import cache

import pytest

from tenure.api.app import create_app
from tenure.authority import service
from tenure.contract import all_operations
from tenure.contract.operation import PATH_FIELD, BackEndOperation
from tenure.contract.users import Identity
from tenure.web import app as portal
from tests.fuzz.api.requests import routes
from tests.fuzz.api.run import Run

pytestmark = [pytest.mark.services, pytest.mark.xdist_group("schemathesis")]

# No connector is attached, so these can only be refused.
NEED_A_BACK_END = {
    f"{kind.route.method} {kind.route.path}"
    for kind in all_operations()
    if issubclass(kind, BackEndOperation) or kind.__name__ in ("RunAction", "LiftQuarantine")
}
every_route = cache(lambda: routes(seed=0, examples=2))


def test_no_request_gets_a_server_error_or_a_reply_outside_the_schema(new_location, tmp_path):
    run = Run(0, new_location, tmp_path)
    run.send_all(every_route(), crossings=1)
    assert not run.findings, str(run.findings)
    # Otherwise requests might all be turned away at the door.
    reachable = {route.operation.label for route in every_route()} - NEED_A_BACK_END
    assert len(reachable - run.succeeded) < len(reachable) / 10, reachable - run.succeeded


@pytest.mark.parametrize("database_kind", ["sqlite"])
def test_every_route_but_the_portals_is_tried(blank_site):
    served = {
        f"{method} {PATH_FIELD.sub(lambda field: f'{{{field[1]}}}', route.path)}"
        for route in routes_of(create_app(blank_site.authority))
        if route.path not in (*portal.PATHS, "/openapi.json")
        for method in route.methods - {"HEAD"}
    }
    assert served == {route.operation.label for route in every_route()}


def routes_of(app):
    return app.routes if hasattr(app, "routes") else routes_of(app.app)


@pytest.mark.parametrize("database_kind", ["sqlite"])
@pytest.mark.parametrize(
    ("bug", "finding"),
    [
        (lambda: {}["planted"], "KeyError"),
        (lambda: Identity.model_construct(), "Response violates schema"),
        (lambda: subprocess.run(["true"], check=True), "reached outside"),
    ],
)
def test_a_planted_bug_is_found(bug, finding, new_location, tmp_path, monkeypatch):
    def handler_of(kind, real=service.handler_of):
        return (lambda *_: bug()) if kind.__name__ == "WhoAmI" else real(kind)

    monkeypatch.setattr(service, "handler_of", handler_of)
    run = Run(0, new_location, tmp_path)
    run.send_all([r for r in every_route() if r.operation.path == "/v1/me"], crossings=0)
    assert any(finding in kind for kind in run.findings), str(run.findings)
