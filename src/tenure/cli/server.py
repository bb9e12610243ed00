"""Creating a site's database, and serving it."""

import logging
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from tenure.cli import state
from tenure.cli.calls import open_authority
from tenure.cli.invocation import wants_json
from tenure.cli.options import flag, option
from tenure.cli.terminal import note, print_json, say
from tenure.contract.settings import DEFAULT_HOST, DEFAULT_PORT
from tenure.core.refusal import invalid

if TYPE_CHECKING:
    from tenure.api.server import Server

app = typer.Typer()
log = logging.getLogger(__name__)


@app.command()
def init() -> None:
    """Create the database in TENURE_DB, or in your data folder, with the user `admin`."""
    from tenure.authority import Authority

    database, target = state.database(), state.target()
    token = Authority.create(database.location)
    if wants_json():
        print_json({"database": str(database), "user": "admin", "token": token})
    else:
        say(f"Created {database}.")
        say(f"The token of its administrator, admin, is shown only this once:\n\n  {token}\n")
        say("Next, describe the site with `tenure apply SITE.yaml` or `tenure cluster import`.")
    if target != database:
        note(f"Other commands still go to the server {target}, not to this database.")


@app.command()
def serve(
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Where to listen.")] = DEFAULT_HOST,
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="0 is any free port.")
    ] = DEFAULT_PORT,
    tls_cert: Annotated[
        Path | None, option("FILE", "Speak HTTPS, with this certificate chain.")
    ] = None,
    tls_key: Annotated[Path | None, option("FILE", "The certificate's private key.")] = None,
    trust_proxy: Annotated[
        list[str] | None,
        option(
            "ADDRESS",
            "Believe its X-Forwarded headers; may be a network; repeatable.",
        ),
    ] = None,
    rate_limit: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Take at most N requests a minute from one caller."),
    ] = None,
    log_format: Annotated[
        Literal["text", "json"], typer.Option(help="How to log, to standard error.")
    ] = "text",
    access_log: Annotated[bool, flag("--access-log", "Log every request.")] = False,
) -> None:
    """Serve the database in TENURE_DB, or in your data folder, with its connectors and notices."""
    from tenure.api.server import Server
    from tenure.api.tls import tls_context
    from tenure.cli.logs import start_logging
    from tenure.connectors.mail import Mailer
    from tenure.connectors.runner import Runner

    if bool(tls_cert) != bool(tls_key):
        raise invalid("--tls-cert and --tls-key go together.")
    tls = tls_context(tls_cert, tls_key) if tls_cert and tls_key else None
    database = state.database()
    authority = open_authority(database)
    server = Server(
        authority,
        host,
        port,
        tls=tls,
        proxies=trust_proxy or (),
        access_log=access_log,
        rate_limit=rate_limit,
    )
    start_logging(as_json=log_format == "json")
    stop_on_signals(server)
    authority.keep_time()
    greeting = f"Serving {database} at {server.url}"
    if wants_json():
        print_json({"url": server.url})
    elif log_format == "json":
        # Whatever collects a service's log takes its standard output too.
        log.info(greeting)
    else:
        say(greeting)
        say("To sign in to the portal, open the link from `tenure login-link --user NAME`.")
    sys.stdout.flush()
    with Runner(authority), Mailer(authority):
        server.run()


def stop_on_signals(server: "Server") -> None:
    """SIGTERM or Ctrl-C lets it finish what is under way. Only a further Ctrl-C cuts that short."""

    def stop(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        server.stop()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
