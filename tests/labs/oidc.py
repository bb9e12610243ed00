"""A real OpenID Connect provider on loopback."""

import hashlib
from base64 import urlsafe_b64encode
from contextlib import contextmanager

import httpx


class Provider:
    def __init__(self, issuer, http):
        self.issuer, self._http = issuer, http

    def register(self, callback):
        """The id and secret of a new client."""
        client = self._http.post("/oauth2/clients", json={"redirect_uris": [callback]}).json()
        return client["client_id"], client["client_secret"]

    def knows(self, subject, **claims):
        self._http.put(f"/users/{subject}", json=claims).raise_for_status()


@contextmanager
def oidc_provider():
    from oidc_provider_mock import run_server_in_thread

    with run_server_in_thread(require_client_registration=True, require_nonce=True) as server:
        server.app.before_request(_pkce_check())
        issuer = f"http://localhost:{server.server_port}"
        with httpx.Client(base_url=issuer, trust_env=False, verify=False) as http:
            yield Provider(issuer, http)


def _pkce_check():
    """The provider ignores PKCE, so this insists on it."""
    from flask import request

    challenges = set()

    def check():
        if request.args.get("code_challenge_method") == "S256":
            challenges.add(request.args["code_challenge"])
        if request.path == "/oauth2/token":
            proof = hashlib.sha256(request.form.get("code_verifier", "").encode()).digest()
            if urlsafe_b64encode(proof).decode().rstrip("=") not in challenges:
                return {"error": "invalid_grant"}, 400
        return None

    return check
