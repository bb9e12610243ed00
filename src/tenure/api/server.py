"""Running the application on a socket."""

import socket
from contextlib import suppress

import uvicorn

from tenure import connectors
from tenure.api.app import create_app
from tenure.authority import Authority
from tenure.authority.settings import note_server
from tenure.core.refusal import Unreachable, invalid, quoted

_SHUTDOWN_SECONDS = 30
# An address that stands for all of a machine's, and one of those that a browser can open.
_WILDCARDS = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}


class Server:
    """It listens from the moment it is made, so its address can be told before it runs."""

    def __init__(
        self, authority: Authority, host: str, port: int, *, access_log: bool = False
    ) -> None:
        connectors.attach(authority)
        self._uvicorn = uvicorn.Server(
            uvicorn.Config(
                create_app(authority),
                http="httptools",
                ws="none",
                lifespan="off",
                log_config=None,
                access_log=access_log,
                server_header=False,
                timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
            )
        )
        try:
            self._socket = socket.create_server(
                (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
            )
        except (OSError, TypeError) as error:
            reason = str(getattr(error, "strerror", error)).partition(" (while")[0]
            raise invalid(f"Cannot listen on {quoted(host)}, port {port}: {reason}.") from None
        port = self._socket.getsockname()[1]
        self.url = _url(host, port)
        self._authority, self._link_url = authority, _url(_WILDCARDS.get(host, host), port)
        self._note(running=True)

    def run(self) -> None:
        """Serve until `stop` or a signal, then finish the requests under way."""
        try:
            with self._socket:
                self._uvicorn.run([self._socket])
        finally:
            with suppress(Unreachable):
                self._note(running=False)

    def stop(self) -> None:
        self._uvicorn.should_exit = True

    def _note(self, *, running: bool) -> None:
        self._authority.write(lambda tx: note_server(tx, self._link_url, running=running))


def _url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
