"""Callers whom a real munged vouches for. They all have the login that runs the tests."""

import os
import pwd
from contextlib import closing
from datetime import UTC, datetime

import httpx
import pytest

from tenure.client import Client
from tenure.client.munge import Munge
from tenure.contract.munge import new_payload
from tenure.contract.sessions import CreateLoginLink
from tenure.contract.users import AddUser, ChangeUser, CreateToken, RevokeToken, WhoAmI
from tenure.core.refusal import Refusal, Unreachable
from tests.labs.munge import munge_lab
from tests.servers import serving
from tests.site import SMALL_SITE, Clock, Site

pytestmark = pytest.mark.services

LOGIN = pwd.getpwuid(os.getuid()).pw_name


@pytest.fixture
def munge():
    with munge_lab() as lab:
        yield lab


@pytest.fixture
def url(site, munge):
    """Of a site that takes MUNGE, and where the login is ana's."""
    site.clock.now = datetime.now(UTC)
    with serving(site.authority) as url:
        settings = {"kind": "slurm", "munge": {"url": url, "socket": munge.socket}}
        site.apply({"clusters": [{"name": "hpc", "connector": settings}]})
        site.call(ChangeUser(user="ana", logins={"hpc": LOGIN}))
        yield url


@pytest.fixture
def site(new_location):
    """It is older than the present, since munged goes by the real clock."""
    with closing(Site(new_location(), Clock(datetime(2025, 1, 1, tzinfo=UTC)))) as site:
        site.apply(SMALL_SITE)
        yield site


@pytest.fixture
def client(url, munge):
    with Client(url, Munge(munge.socket)) as client:
        yield client


def answer(url, credential):
    """The user, or why there is none."""
    headers = {"Authorization": f"Munge {credential}"}
    response = httpx.get(url + WhoAmI.route.path, headers=headers, verify=False)
    if response.is_success:
        return response.json()["user"]
    assert response.status_code == 401
    return response.json()["error"]["message"]


def refusal(client, operation):
    with pytest.raises(Refusal) as caught:
        client.call(operation)
    return caught.value


def test_each_request_is_the_logins_user(client):
    assert [client.call(WhoAmI()).user for _ in range(2)] == ["ana", "ana"]


def test_a_credential_works_once_even_at_another_server_after_munged_restarts(site, url, munge):
    credential = munge.encode(new_payload(url))
    assert answer(url, credential) == "ana"
    assert "MUNGE does not accept" in answer(url, credential)
    munge.stop()
    munge.start()
    with closing(Site(site.location, site.clock)) as other, serving(other.authority) as other_url:
        assert answer(other_url, credential) == "This MUNGE credential has been used."
        assert answer(other_url, munge.encode(new_payload(url))) == "ana"


def test_a_credential_lasts_a_minute_whatever_its_maker_asked(site, url, munge):
    credential = munge.encode(new_payload(url), "--ttl=3600")
    site.advance(minutes=2)
    assert "lasts 60 seconds" in answer(url, credential)


def test_a_credential_for_another_service_or_site_is_refused(url, munge):
    posing = f"UID: root (0)\n\n{new_payload(url)}"
    for payload in ("", "\x01slurm", new_payload("https://other.example.org"), posing):
        assert f"was not made for {url}" in answer(url, munge.encode(payload))


def test_a_credential_under_another_key_or_none_is_refused(url):
    with munge_lab() as stranger:
        assert "MUNGE does not accept" in answer(url, stranger.encode(new_payload(url)))
    assert answer(url, "--help") == "This is not a MUNGE credential."


def test_it_never_makes_an_administrator(site, client):
    site.call(ChangeUser(user="ana", admin=True))
    token = site.call(CreateToken(user="ana"))
    assert not client.call(WhoAmI()).admin
    for operation in (
        AddUser(name="eve"),
        CreateToken(user="ana"),
        CreateLoginLink(user="ana"),
        RevokeToken(token=token.id),
    ):
        assert refusal(client, operation).code == "forbidden"


def test_only_an_active_user_with_that_login_gets_in(site, client):
    site.call(ChangeUser(user="ana", active=False))
    assert refusal(client, WhoAmI()).message == "The user ana is inactive."
    site.call(ChangeUser(user="ana", logins={"hpc": "other"}))
    assert "No user has the login" in refusal(client, WhoAmI()).message


def test_it_is_off_until_the_site_turns_it_on(site, client):
    site.apply("clusters: [{name: hpc, connector: {kind: slurm}}]")
    assert "does not take MUNGE" in refusal(client, WhoAmI()).message


def test_a_server_without_its_munged_is_unreachable(site, url, client, tmp_path):
    settings = {"kind": "slurm", "munge": {"url": url, "socket": str(tmp_path / "none")}}
    site.apply({"clusters": [{"name": "hpc", "connector": settings}]})
    with pytest.raises(Unreachable, match="cannot reach munged"):
        client.call(WhoAmI())
