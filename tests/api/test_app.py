import re
import socket
from itertools import cycle

import httpx

from tenure.api import observing
from tenure.contract import all_operations
from tenure.contract.operation import MAX_BODY, PATH_FIELD
from tenure.core.refusal import Unreachable

LEASE = {"allocation": "main", "user": "ana", "nodes": 2, "start": "+1d", "duration": "1h"}


def failure(response):
    return response.status_code, response.json()["error"]["code"]


def raising(error):
    def fail(*args):
        raise error

    return fail


def first_answer_to_headers_alone(url, headers, path="/v1/leases"):
    address = httpx.URL(url)
    with socket.create_connection((address.host, address.port), timeout=10) as connection:
        connection.sendall(f"POST {path} HTTP/1.1\r\nHost: x\r\n{headers}\r\n\r\n".encode())
        return connection.recv(100).split()[1]


def test_a_lease_is_created_shown_and_released(http):
    created = http.post("/v1/leases", json=LEASE)
    lease = created.json()
    assert (created.status_code, lease["held"], len(lease["nodes"])) == (201, "8", 2)
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", lease["start"])
    path = f"/v1/leases/{lease['id']}"
    assert http.get(path).json() == lease
    assert http.post(f"{path}/release", json={"nodes": lease["nodes"][:1]}).json()["held"] == "4"
    assert http.post(f"{path}/release").json()["state"] == "ended"


def test_a_dry_run_answers_200_and_grants_nothing(http):
    assert http.post("/v1/leases", json=LEASE | {"dry_run": True}).status_code == 200
    assert http.get("/v1/leases").json() == {"items": [], "next": None}


def test_a_write_repeated_with_its_key_happens_once(http):
    key = {b"Idempotency-Key": "tempête".encode()}
    first, again = (http.post("/v1/leases", json=LEASE, headers=key) for _ in range(2))
    assert (again.status_code, again.json()["id"]) == (201, first.json()["id"])
    assert len(http.get("/v1/leases").json()["items"]) == 1
    for bad in (b"k" * 256, b"", b"\xff", b"a\tb"):
        refused = http.post("/v1/leases", json=LEASE, headers={b"Idempotency-Key": bad})
        assert failure(refused) == (400, "invalid")


def test_each_kind_of_refusal_has_its_status(http):
    assert failure(http.post("/v1/leases", json=LEASE | {"nodes": 99})) == (409, "unsatisfiable")
    assert failure(http.post("/v1/leases", json=LEASE | {"duration": "soon"})) == (400, "invalid")
    assert failure(http.get("/v1/leases/none")) == (404, "not_found")
    as_ben = {"Authorization": f"bearer {http.post('/v1/users/ben/tokens').json()['token']}"}
    assert failure(http.get("/v1/check", headers=as_ben)) == (403, "forbidden")


def test_every_operation_is_routed_and_needs_a_token(http):
    for kind, header in zip(all_operations(), cycle(("", "Basic YTpi", "Bearer wrong"))):
        path = PATH_FIELD.sub("x", kind.route.path)
        response = http.request(kind.route.method, path, headers={"Authorization": header})
        assert failure(response) == (401, "unauthenticated"), kind
        assert response.headers["WWW-Authenticate"] == "Bearer"


def test_probes_and_the_description_need_no_token(http):
    del http.headers["Authorization"]
    assert http.get("/healthz").json() == http.get("/readyz").json() == {"status": "ok"}
    assert "/v1/leases" in http.get("/openapi.json").json()["paths"]


def test_an_unknown_route_or_method_is_a_json_error(http):
    assert failure(http.get("/v1/leases/")) == (404, "not_found")
    response = http.delete("/v1/leases")
    assert failure(response) == (405, "invalid")
    assert set(response.headers["Allow"].split(", ")) == {"GET", "HEAD", "POST"}


def test_a_body_that_is_not_a_json_object_is_bad_input(http):
    for body in (b"{", b"[]", b"null", b"\xff", b"[" * 100_000, rb'{"user": "\ud800"}'):
        assert failure(http.post("/v1/leases", content=body)) == (400, "invalid")
    assert "Did you mean 'nodes'?" in http.post("/v1/leases", json={"node": 1}).text


def test_a_field_in_the_wrong_place_is_refused_and_not_ignored(http):
    assert failure(http.post("/v1/leases?dry_run=true", json=LEASE)) == (400, "invalid")
    assert failure(http.request("DELETE", "/v1/users/ben", json={"x": 1})) == (400, "invalid")
    assert failure(http.patch("/v1/users/ben", json={"user": "ana"})) == (400, "invalid")
    assert failure(http.get("/v1/leases?user=ana&user=ben")) == (400, "invalid")


def test_a_list_comes_in_pages(http):
    first = http.get("/v1/users?limit=2").json()
    last = http.get("/v1/users", params={"after": first["next"]}).json()
    assert [user["name"] for user in first["items"] + last["items"]] == ["admin", "ana", "ben"]
    assert last["next"] is None


def test_the_slash_in_a_resource_may_be_escaped_or_not(http):
    assert http.get("/v1/resources/hpc/gpu").json()["rate"] == "10"
    assert http.get("/v1/resources/hpc%2Fgpu").json()["rate"] == "10"


def test_a_stranger_or_an_oversized_body_is_answered_before_the_body_is_sent(url, token):
    assert first_answer_to_headers_alone(url, "Content-Length: 10") == b"401"
    headers = f"Authorization: Bearer {token}\r\nContent-Length: {MAX_BODY + 1}"
    assert first_answer_to_headers_alone(url, headers) == b"413"


def test_only_an_administrator_gets_to_send_a_large_body(url, http):
    token = http.post("/v1/users/ana/tokens").json()["token"]
    headers = f"Authorization: Bearer {token}\r\nContent-Length: {MAX_BODY + 1}"
    assert first_answer_to_headers_alone(url, headers, "/v1/site/apply") == b"403"


def test_the_limit_is_the_routes_own_and_holds_without_a_declared_length(http):
    padding = b" " * MAX_BODY
    assert failure(http.post("/v1/leases", content=iter([padding, b"{}"]))) == (413, "invalid")
    assert http.post("/v1/site/apply", content=padding + b'{"site": {}}').status_code == 200


def test_a_lost_database_is_503_though_the_server_is_healthy(http, authority, monkeypatch):
    monkeypatch.setattr(authority, "ping", raising(Unreachable("No database.")))
    monkeypatch.setattr(authority, "submit", raising(Unreachable("No database.")))
    assert failure(http.get("/readyz")) == failure(http.get("/v1/me")) == (503, "unreachable")
    assert http.get("/healthz").status_code == 200
    assert "No database." not in http.get("/readyz").text


def test_only_a_known_caller_and_the_log_are_told_which_database_is_lost(
    http, authority, monkeypatch, caplog
):
    assert http.get("/v1/me").status_code == 200
    monkeypatch.setattr(observing, "monotonic", lambda: 0)
    monkeypatch.setattr(authority, "read", raising(Unreachable("Cannot use db7.")))
    for path in ("/v1/me", "/metrics", "/compute-allocations", "/readyz"):
        for claim in ("Bearer tnr_unknown", "Munge MUNGE:AAAA:"):
            response = http.get(path, headers={"Authorization": claim})
            assert response.status_code == 503
            assert "db7" not in response.text
    assert caplog.text.count("db7") == 1
    assert "db7" in http.get("/v1/me").text


def test_a_bug_is_logged_and_not_shown(http, authority, monkeypatch, caplog):
    monkeypatch.setattr(authority, "submit", raising(KeyError("inner detail")))
    response = http.get("/v1/me", headers={"Connection": "close"})
    assert failure(response) == (500, "internal")
    assert "inner detail" not in response.text
    assert http.get("/healthz").status_code == 200
    assert "inner detail" in caplog.text
