"""`tenure serve` as a service manager runs it."""

import json
import logging
import socket
import ssl
import subprocess
import sys
from contextlib import suppress

import httpx
import trustme

from tenure.cli import logs
from tests.cli.shell import SITE

FORGED = '\n{"level": "error"}\u2028\x1b[2J'


def test_it_logs_no_secret_and_on_sigterm_finishes_what_is_under_way(shell, location, monkeypatch):
    monkeypatch.setenv("TENURE_DB", location)
    shell.apply(SITE)
    token, ca = shell.json("token create --user ana")["token"], trustme.CA()
    ca.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path("both.pem")
    trust = ssl.create_default_context(cadata=ca.cert_pem.bytes().decode())
    options = "--port 0 --log-format json --access-log --tls-cert both.pem --tls-key both.pem"
    command = [sys.executable, "-m", "tenure", "serve", *options.split(), "--rate-limit", "99"]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with (
        subprocess.Popen(command, **streams) as server,
        httpx.Client(verify=trust, trust_env=False) as idle,
    ):
        try:
            url = httpx.URL(json.loads(server.stdout.readline())["message"].split()[-1])
            link = shell.json("login-link --user ana")["url"]
            idle.head(f"{link}?code=hush")
            idle.delete(url.join(f"/v1/tokens/{token}%0A%1B"))
            answer = lease_while_stopping(server, url, trust, token)
            logged = server.communicate(timeout=20)[0]
        finally:
            server.kill()
    assert (server.returncode, answer.split()[1]) == (0, b"201")
    assert len(shell.json("lease list")) == 1
    assert [
        (event["path"], event["status"], event.get("refusal"))
        for event in map(json.loads, logged.splitlines())
    ] == [
        ("/portal/sign-in/link/***", 200, None),
        ("/v1/tokens/tnr_***\n\x1b", 401, "unauthenticated"),
        ("/v1/leases", 201, None),
    ]
    assert not any(secret in logged for secret in (token, link.rpartition("/")[2], "hush"))


def lease_while_stopping(server, url, trust, token):
    """The body is sent only once the server has stopped listening."""
    address, body = (url.host, url.port), b'{"nodes": 1, "duration": "1h"}'
    head = f"POST /v1/leases HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {token}\r\n"
    with trust.wrap_socket(socket.create_connection(address, 20), server_hostname=url.host) as slow:
        slow.sendall(f"{head}Content-Length: {len(body)}\r\nExpect: 100-continue\r\n\r\n".encode())
        assert b"100 Continue" in slow.recv(100)
        server.terminate()
        with suppress(ConnectionError):
            while True:
                socket.create_connection(address, 20).close()
                with suppress(subprocess.TimeoutExpired):
                    server.wait(0.02)
        server.terminate()
        slow.sendall(body)
        return slow.recv(100)


def test_users_text_cannot_pass_for_an_event():
    raised = (ValueError, ValueError(FORGED), None)
    forged_event = logging.LogRecord("x", logging.ERROR, "", 0, "%s", (FORGED,), raised)
    (line,) = logs._Json().format(forged_event).splitlines()
    assert json.loads(line)["traceback"] == f"ValueError: {FORGED}"
    first, *rest = logs._Text().format(forged_event).splitlines()
    assert first.endswith(r'ERROR {"level": "error"}\u2028\x1b[2J')
    assert [line[:4] for line in rest] == ["    "] * 2
    assert all(map(str.isprintable, rest))


def test_a_mistaken_option_is_named_before_anything_starts(shell):
    shell("init")
    for options, complaint in (
        ("--tls-cert a.pem", "--tls-cert and --tls-key go together"),
        ("--tls-cert a.pem --tls-key b.pem", "a.pem: No such file"),
        ("--trust-proxy nginx", "not 'nginx'"),
        ("--rate-limit 0", "--rate-limit"),
    ):
        assert complaint in shell(f"serve --port 0 {options}", status=2)
