"""Running the application on a socket."""

import socket

import uvicorn

from tenure import connectors
from tenure.api.app import create_app
from tenure.authority import Authority
from tenure.core.refusal import invalid, quoted

_SHUTDOWN_SECONDS = 30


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
                proxy_headers=access_log,  # Only that log uses the caller's address.
                server_header=False,
                timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
            )
        )
        is_ipv6 = ":" in host
        try:
            self._socket = socket.create_server(
                (host, port), family=socket.AF_INET6 if is_ipv6 else socket.AF_INET
            )
        except (OSError, TypeError) as error:
            reason = str(getattr(error, "strerror", error)).partition(" (while")[0]
            raise invalid(f"Cannot listen on {quoted(host)}, port {port}: {reason}.") from None
        self.url = f"http://{f'[{host}]' if is_ipv6 else host}:{self._socket.getsockname()[1]}"

    def run(self) -> None:
        """Serve until `stop` or a signal, then finish the requests under way."""
        with self._socket:
            self._uvicorn.run([self._socket])

    def stop(self) -> None:
        self._uvicorn.should_exit = True
