"""The Python client of a Tenure server."""

import logging
import re
import time
import uuid
from typing import Any, Self
from urllib.parse import quote

import httpx
from pydantic import ValidationError

from tenure.client.munge import Munge
from tenure.contract.keys import KEY_HEADER, parse_key
from tenure.contract.operation import PATH_FIELD, Endpoint, Operation, R, Reply, reply_type
from tenure.core.refusal import Refusal, Unreachable, invalid, quoted

# Seconds to wait before each further try.
RETRY_PAUSES = (0.1, 0.4, 1.0)

_CONNECT_SECONDS = 10
_TOKEN = re.compile(r"[!-~]+")
_SECONDS = re.compile(r"[0-9]{1,6}")

log = logging.getLogger(__name__)


class _Error(Reply):
    code: str
    message: str


class _Failure(Reply):
    error: _Error


class Client(Endpoint):
    """Carries operations to a server. One client may be shared between threads.

    Every write has an idempotency key, so it is sent again if the connection drops, and still
    happens once. `timeout` is how many seconds to wait for an answer, or for a server's rate limit
    to let a request through.
    """

    def __init__(self, url: str, token: str | Munge, *, timeout: float = 300) -> None:
        address = _parse_url(url)
        if isinstance(token, str) and not _TOKEN.fullmatch(token.strip()):
            raise Refusal("unauthenticated", "The token is empty, or holds more than a token.")
        self.url = str(address).rstrip("/")
        self._token = token
        self._timeout = timeout
        self._http = httpx.Client(
            base_url=address,
            timeout=httpx.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS)),
            # Loading certificates is slow, and plain HTTP has no use for them.
            verify=address.scheme == "https",
        )

    def call(self, operation: Operation[R], key: str | None = None) -> R:
        """The reply. Raises `Refusal` for a no, and `Unreachable` if there is no sure answer."""
        request = self._request(operation, key)
        try:
            return self._read(self._send(request), reply_type(type(operation)))
        except httpx.RequestError as error:
            reason = str(error).rstrip(".") or type(error).__name__
            raise Unreachable(f"No answer from {self.url}: {reason}.") from error

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _request(self, operation: Operation[Any], key: str | None) -> httpx.Request:
        route = operation.route
        path = PATH_FIELD.sub(lambda field: _path_part(operation, field), route.path)
        headers = {}
        if route.method != "GET":
            key = str(uuid.uuid4()) if key is None else parse_key(key)
            headers[KEY_HEADER.encode()] = key.encode()
        fields = operation.model_dump(mode="json", exclude_unset=True, exclude=route.path_fields)
        if route.has_body:
            return self._http.build_request(route.method, path, headers=headers, json=fields)
        query = {name: value for name, value in fields.items() if value is not None}
        try:
            return self._http.build_request(route.method, path, headers=headers, params=query)
        except httpx.InvalidURL as error:
            raise invalid(f"This request does not fit in a URL: {error}.") from None

    def _send(self, request: httpx.Request) -> httpx.Response:
        pauses, patience = list(RETRY_PAUSES), self._timeout
        dropped: httpx.RequestError | None = None
        while True:
            try:
                response = self._send_once(request)
            except (httpx.NetworkError, httpx.RemoteProtocolError) as error:
                if not pauses:
                    raise
                dropped = error
                time.sleep(pauses.pop(0))
                continue
            if not (wait := _wait_asked_by(response)):
                return response
            if wait > patience:
                # A refusal says that nothing happened, but the try that was dropped may have.
                if dropped:
                    raise dropped
                return response
            if wait > 1:
                log.warning("Waiting %d s for the rate limit of %s.", wait, self.url)
            time.sleep(wait)
            patience -= wait

    def _send_once(self, request: httpx.Request) -> httpx.Response:
        token = self._token
        request.headers["Authorization"] = (
            f"Bearer {token.strip()}" if isinstance(token, str) else token.authorization(self.url)
        )
        return self._http.send(request)

    def _read(self, response: httpx.Response, kind: type[R]) -> R:
        try:
            if response.is_success:
                return kind.model_validate_json(response.content)
            refusal = Refusal.from_json(_Failure.model_validate_json(response.content).model_dump())
        except ValidationError:
            moved = f", to {response.headers['location']}" if response.has_redirect_location else ""
            raise Unreachable(
                f"{self.url} did not answer as a Tenure server does "
                f"(HTTP {response.status_code} {response.reason_phrase}{moved})."
            ) from None
        raise Unreachable(f"{self.url}: {refusal.message}") if response.is_server_error else refusal


def _wait_asked_by(response: httpx.Response) -> int:
    seconds = response.headers.get("retry-after", "") if response.status_code == 429 else ""
    return int(seconds) if _SECONDS.fullmatch(seconds) else 0


def _parse_url(url: str) -> httpx.URL:
    try:
        address = httpx.URL(url.strip())
        if address.scheme in ("http", "https") and address.host and not address.userinfo:
            return address
    except (httpx.InvalidURL, UnicodeError):
        pass
    # The URL is not repeated, because it may hold a password.
    raise invalid("Write the server's URL like https://tenure.example.org, with no password in it.")


def _path_part(operation: Operation[Any], field: re.Match[str]) -> str:
    name, takes_slashes = field.groups()
    value = str(getattr(operation, name))
    parts = value.split("/")
    # Nothing has such a name, and in a URL it would lead to another route.
    if (len(parts) > 1 and not takes_slashes) or {"", ".", ".."} & set(parts):
        raise Refusal("not_found", f"There is no {name} {quoted(value)}.")
    return quote(value)
