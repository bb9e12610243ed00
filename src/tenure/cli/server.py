"""Creating a site's database, and serving it."""

import logging
import signal
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from tenure.cli import state
from tenure.cli.calls import open_authority
from tenure.cli.invocation import wants_json
from tenure.cli.options import flag
from tenure.cli.terminal import note, print_json, say
from tenure.contract.settings import DEFAULT_HOST, DEFAULT_PORT

if TYPE_CHECKING:
    from tenure.api.server import Server

app = typer.Typer()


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
    host: Annotated[str, typer.Option(help="The address to listen on.")] = DEFAULT_HOST,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 is any free port.")] = DEFAULT_PORT,
    access_log: Annotated[bool, flag("--access-log", "Log every request.")] = False,
) -> None:
    """Serve the database in TENURE_DB, or in your data folder, with its connectors and notices."""
    from tenure.api.server import Server
    from tenure.connectors.mail import Mailer
    from tenure.connectors.runner import Runner

    database = state.database()
    authority = open_authority(database)
    server = Server(authority, host, port, access_log=access_log)
    authority.keep_time()
    if wants_json():
        print_json({"url": server.url})
    else:
        say(f"Serving {database} at {server.url}")
        say("To sign in to the portal, open the link from `tenure login-link --user NAME`.")
    with Runner(authority), Mailer(authority):
        run_until_stopped(server)


def run_until_stopped(server: "Server") -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("uvicorn.access").setLevel(logging.INFO)
    # SIGTERM unwinds as Ctrl-C does, so that what is open gets closed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        sys.stdout.flush()
        server.run()
