from types import SimpleNamespace

import httpx
import pytest

from tenure import Client, CreateLease, ListLeases, Refusal, Unreachable, WhoAmI
from tenure.api.rate_limit import RateLimit
from tests.api.test_app import LEASE, failure
from tests.labs.browser import link_for
from tests.servers import serving
from tests.web.visitors import Visitor


class Time:
    """It passes only when someone sleeps."""

    def __init__(self):
        self.pauses = []
        self.sleep = self.pauses.append

    def __call__(self):
        return round(sum(self.pauses) * 10**9)


@pytest.fixture
def time(monkeypatch):
    time = Time()
    monkeypatch.setattr("tenure.api.app.RateLimit", lambda most: RateLimit(most, time))
    monkeypatch.setattr("tenure.client.time", SimpleNamespace(sleep=time.sleep))
    return time


@pytest.fixture
def url(authority, time):
    with serving(authority, rate_limit=2) as url:
        yield url


def accepted(limit, caller):
    for count in range(1000):
        try:
            limit.count(caller)
        except Refusal:
            return count
    return None


def test_a_minutes_worth_may_come_at_once_and_is_earned_back_evenly(time):
    limit = RateLimit(70, time)
    assert (accepted(limit, "ana"), accepted(limit, "ana"), accepted(limit, "ben")) == (70, 0, 70)
    time.sleep(6)
    assert accepted(limit, "ana") == 7
    time.sleep(3600)
    assert accepted(limit, "ana") == 70
    assert list(limit._rested_at) == ["ana"]


def test_a_token_over_the_limit_is_told_when_to_return_and_delays_no_other(http, time):
    as_ben = {"Authorization": f"Bearer {http.post('/v1/users/ben/tokens').json()['token']}"}
    http.get("/v1/me").raise_for_status()
    refused, by_custos = http.post("/v1/leases", json=LEASE), http.post("/users", json={})
    assert failure(refused) == (429, "rate_limit")
    assert (refused.headers["Retry-After"], refused.json()["error"]["retry_after"]) == ("30", 30)
    assert (by_custos.status_code, by_custos.headers["Retry-After"]) == (429, "30")
    assert by_custos.json() == {"error": refused.json()["error"]["message"]}
    assert http.get("/v1/me", headers=as_ben).status_code == http.get("/readyz").status_code == 200
    time.sleep(30)
    assert http.get("/v1/leases").json()["items"] == []


def test_a_session_of_the_portal_is_limited_like_a_token(authority, url, time):
    with Visitor(url) as ana, Visitor(url) as ben:
        ana.get(link_for(authority, "ana")).raise_for_status()
        form = {"csrf": ana.csrf, "action": "create_token", "label": "Laptop"}
        for refused in (ana.get("/portal"), ana.post("/portal/tokens", data=form)):
            assert (refused.status_code, refused.headers["Retry-After"]) == (429, "30")
            assert "Try again in 30 s." in refused.text
        ben.get(link_for(authority, "ben")).raise_for_status()
        time.sleep(30)
        assert "Laptop" not in ana.get("/portal/tokens").raise_for_status().text


def test_the_client_says_that_it_waits_and_each_write_happens_once(url, token, time, caplog):
    with Client(url, token) as client:
        ids = [client.call(CreateLease(**LEASE)).id for _ in range(3)]
        assert [lease.id for lease in client.each(ListLeases())] == ids
    assert time.pauses == [30, 30]
    assert f"Waiting 30 s for the rate limit of {url}." in caplog.messages


def test_a_client_that_cannot_wait_so_long_explains(url, token, time):
    with Client(url, token, timeout=29) as client:
        client.call(WhoAmI())
        client.call(WhoAmI())
        with pytest.raises(Refusal, match=r"2 requests a minute .* Try again in 30 s"):
            client.call(WhoAmI())
    assert time.pauses == []


def test_a_write_that_may_have_happened_is_not_called_refused(url, token, monkeypatch):
    deliver = httpx.HTTPTransport.handle_request

    def lose_a_yes(transport, request):
        response = deliver(transport, request)
        response.read()
        if response.is_success:
            raise httpx.ReadError("reset")
        return response

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", lose_a_yes)
    with Client(url, token, timeout=29) as client, pytest.raises(Unreachable, match="reset"):
        client.call(CreateLease(**LEASE))
