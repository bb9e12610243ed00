"""OpenID Connect's authorization code flow, with state, nonce and PKCE."""

import logging
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import lru_cache
from typing import Any, NamedTuple

from starlette.exceptions import HTTPException

from tenure.authority.sessions import ProviderIdentity
from tenure.contract.settings import OidcSettings
from tenure.core.refusal import Refusal, quoted
from tenure.formats.secrets import read_secret
from tenure.web.cookies import derived, matches

_TIMEOUT_SECONDS = 10

log = logging.getLogger(__name__)


class Flow(NamedTuple):
    """One attempt. All follows from a secret in a cookie, so any server can finish it."""

    provider: OidcSettings
    callback: str
    secret: str

    async def first_url(self) -> str:
        proofs = {name: derived(self.secret, name) for name in ("state", "nonce", "code_verifier")}
        async with _talking_to(self.provider) as client:
            return str((await client.create_authorization_url(self.callback, **proofs))["url"])

    async def finish(self, answer: Mapping[str, str]) -> ProviderIdentity:
        if "code" not in answer:
            log.warning("%s answered %s", self.provider.issuer, quoted(answer.get("error")))
            raise _failed("Your provider did not sign you in.")
        if not self.secret or not matches(answer.get("state"), derived(self.secret, "state")):
            raise _failed("This sign-in was not begun in this browser, or took too long.")
        async with _talking_to(self.provider) as client:
            claims = await self._claims(client, answer["code"])
        email = claims.get("email") if claims.get("email_verified") is True else None
        return ProviderIdentity(self.provider.issuer, claims["sub"], email)

    async def _claims(self, client: Any, code: str) -> Mapping[str, Any]:
        verifier = derived(self.secret, "code_verifier")
        token = await client.fetch_access_token(self.callback, code=code, code_verifier=verifier)
        required = {
            "iss": {"essential": True, "value": self.provider.issuer},
            "aud": {"essential": True, "value": self.provider.client_id},
        }
        claims: Mapping[str, Any] | None = await client.parse_id_token(
            token, derived(self.secret, "nonce"), required
        )
        if claims is None:
            raise ValueError("It sent no ID token.")
        if "email" not in claims and "userinfo_endpoint" in client.server_metadata:
            fuller: Mapping[str, Any] = await client.userinfo(token=token)
            return fuller if fuller.get("sub") == claims["sub"] else claims
        return claims


@asynccontextmanager
async def _talking_to(provider: OidcSettings) -> AsyncIterator[Any]:
    """What went wrong is for the log, since strangers read the page."""
    from authlib.common.errors import AuthlibBaseError  # type: ignore[import-untyped]
    from httpx2 import HTTPError
    from joserfc.errors import JoseError

    try:
        secret = read_secret(provider.secret_env, provider.secret_file)
        client = _client(provider.issuer, provider.client_id, secret)
        stated = (await client.load_server_metadata()).get("issuer")
        if stated != provider.issuer:
            _client.cache_clear()
            raise ValueError(f"It calls itself {quoted(stated, 200)}. `issuer` must be the same.")
        yield client
    except (AuthlibBaseError, JoseError) as error:
        log.warning("Sign-in through %s failed: %r", provider.issuer, error)
        raise _failed("Your provider's answer could not be confirmed.") from None
    except (HTTPError, OSError, ValueError, RuntimeError, Refusal) as error:
        log.warning("Sign-in through %s does not work: %r", provider.issuer, error)
        message = f"Signing in with {provider.name} does not work now. The server's log says why."
        raise HTTPException(502, message) from None


@lru_cache(maxsize=1)
def _client(issuer: str, client_id: str, secret: str | None) -> Any:
    """It remembers the provider's description and keys, and fetches keys that are new."""
    from authlib.integrations.starlette_client import OAuth  # type: ignore[import-untyped]

    return OAuth().register(
        "provider",
        client_id=client_id,
        client_secret=secret,
        server_metadata_url=issuer.rstrip("/") + "/.well-known/openid-configuration",
        client_kwargs={
            "scope": "openid email",
            "code_challenge_method": "S256",
            "timeout": _TIMEOUT_SECONDS,
        },
    )


def _failed(message: str) -> Refusal:
    return Refusal("unauthenticated", f"{message} Try again.")
