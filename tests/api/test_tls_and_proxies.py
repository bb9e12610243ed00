import ssl
from typing import NamedTuple

import httpx
import pytest
import trustme
from cryptography.hazmat.primitives import serialization

from tenure import Client, Refusal, Unreachable, WhoAmI
from tenure.api.server import Server
from tenure.api.tls import tls_context
from tenure.web.attempts import MAX_FAILURES
from tests.labs.browser import link_for
from tests.labs.nginx import nginx
from tests.servers import serving


class Files(NamedTuple):
    ca: object
    certificate: object
    key: object


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, ca = tmp_path_factory.mktemp("tls"), trustme.CA()
    issued, files = ca.issue_cert("127.0.0.1"), Files(*(folder / name for name in Files._fields))
    for pem, path in zip(
        (ca.cert_pem, issued.cert_chain_pems[0], issued.private_key_pem), files, strict=True
    ):
        pem.write_to_path(path)
    return files


@pytest.fixture
def browser_at(files):
    """All of 127.0.0.0/8 is this machine, so two visitors can have two addresses."""

    def browser(address):
        trust = ssl.create_default_context(cafile=files.ca)
        transport = httpx.HTTPTransport(verify=trust, local_address=address)
        return httpx.Client(transport=transport, trust_env=False)

    return browser


def is_secure(signed_in):
    cookie = signed_in.headers["Set-Cookie"]
    marks = {cookie.startswith("__Host-"), "Secure" in cookie}
    (agreed,) = marks | {"Strict-Transport-Security" in signed_in.headers}
    return agreed


def each_visitor_answers_for_their_own_failures(browser_at, link):
    with browser_at("127.0.0.2") as guesser, browser_at("127.0.0.3") as ana:
        statuses = [
            guesser.get(link + "x", headers={"X-Forwarded-For": f"192.0.2.{number}"}).status_code
            for number in range(MAX_FAILURES + 1)
        ]
        assert statuses == [403] * MAX_FAILURES + [429]
        assert is_secure(ana.get(link))


def test_with_its_own_certificate(authority, token, files, browser_at, monkeypatch):
    with serving(authority, tls=tls_context(files.certificate, files.key)) as url:
        each_visitor_answers_for_their_own_failures(browser_at, link_for(authority, "ana"))
        with browser_at("127.0.0.1") as local:
            posing = {"X-Forwarded-Proto": "http"}
            assert is_secure(local.get(link_for(authority, "ana"), headers=posing))
        monkeypatch.setattr("tenure.client.RETRY_PAUSES", ())
        with Client(url, token) as wary, pytest.raises(Unreachable, match="certificate verify"):
            wary.call(WhoAmI())
        monkeypatch.setenv("SSL_CERT_FILE", str(files.ca))
        with Client(url, token) as client:
            assert client.call(WhoAmI()).user == "admin"


def test_only_the_proxies_that_are_named_are_believed(authority, browser_at):
    with serving(authority, proxies=["127.0.0.8/30"]):
        for address, is_believed in (("127.0.0.9", True), ("127.0.0.1", False)):
            with browser_at(address) as proxy:
                answer = proxy.get(
                    link_for(authority, "ana"), headers={"X-Forwarded-Proto": "https"}
                )
                assert is_secure(answer) == is_believed
    for mistake in ("*", "proxy.example.org", "10.0.0.1/8"):
        with pytest.raises(Refusal, match="Name a proxy by an address"):
            Server(authority, "127.0.0.1", 0, proxies=[mistake])


@pytest.mark.services
def test_behind_nginx(authority, url, token, files, browser_at, tmp_path):
    with nginx(tmp_path, url, files.certificate, files.key) as front:
        link = link_for(authority, "ana").replace(url, front)
        each_visitor_answers_for_their_own_failures(browser_at, link)
        with browser_at("127.0.0.1") as admin:
            large = b" " * (2 << 20) + b'{"site": {}}'
            headers = {"Authorization": f"Bearer {token}"}
            admin.post(f"{front}/v1/site/apply", content=large, headers=headers).raise_for_status()
    logged = (tmp_path / "access.log").read_text()
    assert ("/v1/site/apply" in logged, "/sign-in/" in logged) == (True, False)


def test_a_key_that_cannot_be_used_is_named(files, tmp_path):
    key = serialization.load_pem_private_key(files.key.read_bytes(), None)
    locked = key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.PKCS8,
        serialization.BestAvailableEncryption(b"passphrase"),
    )
    for content, complaint in (
        (locked, "wrong is encrypted"),
        (trustme.CA().private_key_pem.bytes(), "wrong are not a certificate and its private key"),
        (b"\xff", "wrong are not a certificate and its private key"),
    ):
        (tmp_path / "wrong").write_bytes(content)
        with pytest.raises(Refusal, match=complaint):
            tls_context(files.certificate, tmp_path / "wrong")
    with pytest.raises(FileNotFoundError, match="absent"):
        tls_context(files.certificate, tmp_path / "absent")
