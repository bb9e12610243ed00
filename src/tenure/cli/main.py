"""The entry point: which commands there are, and how one is run."""

import gc
import importlib
import io
import os
import sys
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import takewhile
from typing import Annotated, Any, NamedTuple

import typer
from typer.core import TyperCommand, TyperGroup

from tenure.cli import invocation
from tenure.cli.failures import BROKEN_PIPE, INTERRUPTED, report
from tenure.cli.terminal import print_json
from tenure.core.refusal import invalid


class Entry(NamedTuple):
    """The module's Typer `app` either has a command of this name, or is the group of this name."""

    name: str
    module: str
    help: str


COMMANDS = (
    Entry("demo", "demo", "Take a short tour of a throw-away site."),
    Entry("init", "server", "Create the database and its first administrator."),
    Entry("serve", "server", "Serve the portal and the HTTP API."),
    Entry("login", "login", "Sign in to a server, and remember it."),
    Entry("logout", "login", "Forget the saved server and token."),
    Entry("login-link", "sessions", "Make a link that signs someone in to the portal, once."),
    Entry("sign-out", "sessions", "Sign someone out of the portal, everywhere."),
    Entry("whoami", "login", "Say who you are, and where."),
    Entry("lease", "leases", "Ask for hardware, keep it longer, or give it back."),
    Entry("slice", "slices", "Ask for several machines and their networks as one."),
    Entry("queue", "queue", "List waiting leases, with estimated starts."),
    Entry("why", "why", "Say why a lease or a Slurm job waits."),
    Entry("calendar", "calendar", "Draw a cluster's nodes against time."),
    Entry("balance", "balance", "What is left of a budget, and how long it will last."),
    Entry("usage", "usage", "Who used what, and importing batch jobs."),
    Entry("statement", "statement", "An allocation's account of a period."),
    Entry("request", "requests", "Ask for an allocation, more SU or more time, and decide."),
    Entry("allocation", "allocations", "Budgets of service units."),
    Entry("member", "members", "Who may use an allocation."),
    Entry("grant", "grants", "What an allocation may use."),
    Entry("ledger", "ledger", "Deposits, transfers, refunds and corrections."),
    Entry("account", "accounts", "Which allocation pays for a Slurm account."),
    Entry("project", "projects", "Projects, and who runs them."),
    Entry("user", "users", "People."),
    Entry("token", "tokens", "Tokens with which people and programs sign in."),
    Entry("ssh-key", "ssh_keys", "The public keys that handlers put on your machines."),
    Entry("cluster", "clusters", "Hardware, and changes to it."),
    Entry("resource", "resources", "What clusters charge for."),
    Entry("rate", "rates", "What resources cost."),
    Entry("booking", "booking", "What may be leased of a cluster, and when."),
    Entry("maintenance", "maintenance", "Close nodes for a time."),
    Entry("delegation", "delegations", "Lend a part of some nodes to a partner."),
    Entry("quota", "quota", "Guarantees and ceilings on use at one moment."),
    Entry("slurm", "slurm", "Keep Slurm's accounts, limits and reservations in line."),
    Entry("quarantine", "quarantine", "Nodes on which a lease could not be deleted."),
    Entry("status", "status", "Show each connector's last pass."),
    Entry("doctor", "doctor", "Check that a cluster can enforce what Tenure asks."),
    Entry("apply", "site", "Make the site match a site file."),
    Entry("export", "site", "Print the site as a site file."),
    Entry("check", "site", "Recount hardware, money and the journal."),
    Entry("backup", "backups", "Copy the database to a file, also while it is served."),
    Entry("restore", "backups", "Make a new database from a backup."),
    Entry("log", "journal", "Show who changed what, when and why."),
    Entry("query", "query", "Try placements on a resource graph, with no database."),
    Entry("simulate", "simulate", "Replay a trace under a quota policy, with no database."),
)


class _LazyGroup(TyperGroup):
    """Lists and completes from the table alone, and imports only the command that runs."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self._unloaded = {entry.name: entry for entry in COMMANDS}
        for entry in COMMANDS:
            self.add_command(TyperCommand(entry.name, short_help=entry.help))

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if entry := self._unloaded.get(args[0]):
            self.add_command(self._load(entry), entry.name)
            del self._unloaded[entry.name]
        return super().resolve_command(ctx, args)

    def _load(self, entry: Entry) -> Any:
        app = importlib.import_module(f"tenure.cli.{entry.module}").app
        app.rich_markup_mode = None
        group = typer.main.get_group(app)
        group.help, group.no_args_is_help = entry.help, True
        command = group.commands.get(entry.name, group)
        command.short_help = entry.help
        self._share_json_option(command)
        return command

    def _share_json_option(self, command: Any) -> None:
        if not any("--json" in param.opts for param in command.params):
            command.params += [param for param in self.params if "--json" in param.opts]
        for subcommand in getattr(command, "commands", {}).values():
            self._share_json_option(subcommand)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        if invocation.wants_json():
            print_json({"version": version("tenure")})
        else:
            print(f"tenure {version('tenure')}")
        raise typer.Exit


app = typer.Typer(
    cls=_LazyGroup,
    rich_markup_mode=None,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback()
def _tenure(
    context: typer.Context,
    json: Annotated[
        bool, typer.Option("--json", help="Print one JSON value.", expose_value=False)
    ] = False,
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version)
    ] = False,
) -> None:
    """One authority on who may use which compute, how much, and until when.

    With no command, it shows your balances, your pending jobs and your leases.

    Commands go to the server in TENURE_URL, else to the database in TENURE_DB, else to the server
    that you logged in to or that /etc/tenure/client.yaml names, else to a database in your data
    folder.
    """
    if context.invoked_subcommand:
        return
    from tenure.cli.state import has_site

    if has_site():
        from tenure.cli.home import show_home

        show_home()
    elif invocation.wants_json():
        raise invalid("There is no site to ask. See `tenure --help`.")
    else:
        print(context.get_help())


def main() -> None:
    # Imports, requests and batches of jobs all make many objects and few cycles.
    gc.set_threshold(200_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = run(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        status = INTERRUPTED
    except BrokenPipeError:
        # Python flushes once more as it exits, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = BROKEN_PIPE
    sys.exit(status)


def run(args: Sequence[str], results: Mapping[object, Any] | None = None) -> int:
    """Carry out one command line, and return its exit status."""
    # Not left to the parser, because a line that cannot be parsed is answered in JSON too.
    as_json = "--json" in takewhile(lambda word: word != "--", args)
    with invocation.begin(as_json, results):
        try:
            status = _parser().main(args, "tenure", standalone_mode=False)
        except typer.Abort:
            return INTERRUPTED
        except BrokenPipeError:
            raise
        except Exception as error:
            return report(error)
    return status if isinstance(status, int) else 0


@cache
def _parser() -> Any:
    return typer.main.get_command(app)
