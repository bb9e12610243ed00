"""Running the application on a socket."""

import asyncio
import logging
import socket
import ssl
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import ip_address, ip_network

import uvicorn

from tenure import connectors
from tenure.api.app import create_app
from tenure.authority import Authority
from tenure.authority.servers import note_server
from tenure.core.refusal import Unreachable, invalid, quoted

_SHUTDOWN_SECONDS = 30
# An address that stands for all of a machine's, and one of those that a browser can open.
_WILDCARDS = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}
_LOOPBACK = ("127.0.0.1", "::1")

log = logging.getLogger(__name__)


class Server:
    """It listens from the moment it is made, so its address can be told before it runs."""

    def __init__(
        self,
        authority: Authority,
        host: str,
        port: int,
        *,
        tls: ssl.SSLContext | None = None,
        proxies: Sequence[str] = (),
        access_log: bool = False,
        rate_limit: int | None = None,
    ) -> None:
        connectors.attach(authority)
        # One that speaks TLS itself has no proxy, unless it is told of one.
        trusted = [_network(proxy) for proxy in proxies or (() if tls else _LOOPBACK)]
        config = uvicorn.Config(
            create_app(authority, access_log=access_log, rate_limit=rate_limit),
            http="httptools",
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            forwarded_allow_ips=trusted,
            server_header=False,
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        )
        config.load()
        config.ssl = tls
        self._uvicorn = _Uvicorn(config)
        try:
            self._socket = socket.create_server(
                (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
            )
        except (OSError, TypeError) as error:
            reason = str(getattr(error, "strerror", error)).partition(" (while")[0]
            raise invalid(f"Cannot listen on {quoted(host)}, port {port}: {reason}.") from None
        address, port, *_ = self._socket.getsockname()
        scheme = "https" if tls else "http"
        self.url = _url(scheme, host, port)
        self._authority, self._link_url = authority, _url(scheme, _WILDCARDS.get(host, host), port)
        self._is_exposed = not (tls or proxies or ip_address(address).is_loopback)
        self._note(running=True)

    def run(self) -> None:
        """Serve until `stop` or a signal, then finish the requests under way."""
        if self._is_exposed:
            log.warning(
                "Other machines can reach this server, and their tokens travel in the clear. "
                "Give it --tls-cert and --tls-key, or name its proxy with --trust-proxy."
            )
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


class _Uvicorn(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Closing a TLS connection waits 30 s for a farewell, which an idle client never sends."""
        stopping = asyncio.create_task(super().shutdown(sockets))
        while not stopping.done():
            await asyncio.wait([stopping], timeout=0.1)
            for connection in self.server_state.connections:
                if self.config.ssl and connection.transport.is_closing():
                    _stop_reading(connection.transport)
        await stopping


def _stop_reading(transport: asyncio.Transport) -> None:
    """Unlike an abort, this lets the rest of an answer be sent."""
    if lent := transport.get_extra_info("socket"):
        with suppress(OSError), socket.fromfd(lent.fileno(), lent.family, lent.type) as own:
            own.shutdown(socket.SHUT_RD)


def _network(proxy: str) -> str:
    try:
        return str(ip_network(proxy))
    except ValueError:
        raise invalid(
            f"Name a proxy by an address or a network, such as 10.0.0.0/24, not {quoted(proxy)}."
        ) from None


def _url(scheme: str, host: str, port: int) -> str:
    return f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"
