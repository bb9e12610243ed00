import re
from decimal import Decimal
from pathlib import Path

import httpx
import pytest

import tenure
from tenure import Client, Refusal, Unreachable
from tests.api.conftest import authority, token, url  # noqa: F401

LEASE = tenure.CreateLease(user="ana", nodes=1, start="+1d", duration="90m")


@pytest.fixture
def client(url, token, monkeypatch):  # noqa: F811
    monkeypatch.setattr("tenure.client.RETRY_PAUSES", (0, 0))
    with Client(url, token) as client:
        yield client


@pytest.fixture
def meddle(monkeypatch):
    """Lets each request reach the server, then gives the answer to a function on its way back."""
    deliver = httpx.HTTPTransport.handle_request

    def install(function):
        def handle(transport, request):
            response = deliver(transport, request)
            response.read()
            return function(response)

        monkeypatch.setattr(httpx.HTTPTransport, "handle_request", handle)

    return install


def test_replies_are_typed_and_refusals_are_raised(client):
    lease = client.call(LEASE)
    assert (type(lease), lease.price) == (tenure.Lease, Decimal(6))
    with pytest.raises(Refusal) as refused:
        client.call(LEASE.model_copy(update={"on": lease.nodes}))
    assert refused.value.code == "busy"
    assert refused.value.details


def test_an_unset_field_is_kept_and_none_clears(client):
    client.call(tenure.ChangeUser(user="ben", admin=True, email="ben@example.org"))
    ben = client.call(tenure.ChangeUser(user="ben", email=None))
    assert (ben.admin, ben.email) == (True, None)


def test_each_follows_the_pages(client):
    assert [user.name for user in client.each(tenure.ListUsers(limit=1))] == ["admin", "ana", "ben"]


def test_an_awkward_id_survives_the_url(client):
    client.call(tenure.AddUser(name="cho", id="a b?c#d%2Fé"))
    assert client.call(tenure.ShowUser(user="a b?c#d%2Fé")).name == "cho"


def test_a_name_cannot_lead_to_another_route(client):
    for operation in (
        tenure.RemoveUser(user="../users/ben"),
        tenure.RemoveResource(resource="../users/ben"),
        tenure.RemoveAllocation(allocation="main/members/ana"),
    ):
        with pytest.raises(Refusal, match="There is no"):
            client.call(operation)
    assert client.call(tenure.ShowMember(allocation="main", user="ana")).user == "ana"
    assert client.call(tenure.ShowUser(user="ben")).name == "ben"


def test_a_write_whose_answer_is_lost_is_sent_again_and_happens_once(client, meddle):
    losses = [httpx.ReadError("reset"), httpx.RemoteProtocolError("closed")]

    def lose(response):
        if losses:
            raise losses.pop()
        return response

    meddle(lose)
    lease = client.call(LEASE)
    assert not losses
    assert [found.id for found in client.each(tenure.ListLeases())] == [lease.id]
    assert client.call(LEASE).id != lease.id


def test_it_gives_up_on_a_connection_that_keeps_dropping(client, meddle):
    def drop(response):
        raise httpx.ReadError("reset")

    meddle(drop)
    with pytest.raises(Unreachable, match=f"No answer from {client.url}: reset"):
        client.call(tenure.WhoAmI())


def test_an_answer_that_is_not_tenures_or_not_sure_is_no_refusal(client, meddle):
    for answer in (
        httpx.Response(200, html="<h1>Welcome</h1>"),
        httpx.Response(200, json={"hello": "world"}),
        httpx.Response(302, headers={"Location": "/sign-in"}),
        httpx.Response(403, json={"error": "denied"}),
        httpx.Response(404, json={"error": {"code": 404, "message": "Not found"}}),
        httpx.Response(502, text="Bad gateway"),
        httpx.Response(503, json=Unreachable("No database.").to_json()),
    ):
        meddle(lambda response, answer=answer: answer)
        with pytest.raises(Unreachable):
            client.call(tenure.WhoAmI())


def test_a_bad_url_or_token_is_refused_without_being_repeated():
    for address, secret in (
        ("tenure.example.org", "token"),
        ("https://ana:secret@tenure.example.org", "token"),
        ("https://tenure.example.org", "secret\nsecret"),
    ):
        with pytest.raises(Refusal) as refused:
            Client(address, secret)
        assert "secret" not in refused.value.message


def test_the_example_in_the_manual_runs(client, monkeypatch, capsys):
    manual = (Path(__file__).parents[2] / "docs/api.md").read_text()
    monkeypatch.setenv("TENURE_URL", client.url)
    monkeypatch.setenv("TENURE_TOKEN", client.call(tenure.CreateToken(user="ana")).token)
    exec(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)[0], {})
    (lease,) = client.each(tenure.ListLeases())
    assert len(lease.nodes) == 2
    assert str(lease.nodes) in capsys.readouterr().out
