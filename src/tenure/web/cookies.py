"""The portal's cookies, which no script can read and no other site's form can send."""

import hmac
from typing import NamedTuple

from starlette.requests import Request
from starlette.responses import Response

from tenure.contract.settings import PortalSettings


class Cookie(NamedTuple):
    name: str
    is_secure: bool

    @classmethod
    def named(cls, name: str, request: Request, settings: PortalSettings) -> "Cookie":
        """Over plain HTTP, as on loopback, a client would never send a secure cookie back."""
        is_secure = request.scope["scheme"] == "https" or str(settings.url).startswith("https:")
        # The prefix stops a neighbouring host from planting a cookie of its own.
        return cls(f"__Host-{name}" if is_secure else name, is_secure)

    def read(self, request: Request) -> str:
        return request.cookies.get(self.name, "")

    def set(self, response: Response, value: str, seconds: int | None = None) -> None:
        response.set_cookie(
            self.name, value, seconds, secure=self.is_secure, httponly=True, samesite="lax"
        )

    def clear(self, response: Response) -> None:
        self.set(response, "", 0)


def derived(secret: str, purpose: str) -> str:
    """A value that only the holder of a cookie can know, and that does not give the cookie away."""
    return hmac.new(secret.encode(), purpose.encode(), "sha256").hexdigest()


def matches(given: object, expected: str) -> bool:
    return isinstance(given, str) and given.isascii() and hmac.compare_digest(given, expected)
