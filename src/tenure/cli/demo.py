"""`tenure demo`: a throw-away site, and a tour in which real commands are really decided."""

import io
import json
import shlex
import shutil
import sys
import time
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, NamedTuple

import typer

from tenure.authority import Authority
from tenure.cli import calls, demo_history, main
from tenure.cli.invocation import keep_open, wants_json
from tenure.cli.options import flag
from tenure.cli.server import stop_on_signals
from tenure.cli.terminal import print_json, say
from tenure.contract.operation import Endpoint
from tenure.contract.sessions import CreateLoginLink
from tenure.contract.settings import DEFAULT_HOST
from tenure.contract.site import ApplySite
from tenure.contract.users import CreateToken
from tenure.core.times import DAY, HOUR
from tenure.formats.site_file import read_site

# Whom `--serve` prints a link for.
_ROLES = {
    "ana": "PI of climate",
    "cho": "PI of proteins, which is nearly spent",
    "dev": "manager of climate",
    "fay": "member of climate and vision",
    "admin": "administrator",
}


class Step(NamedTuple):
    story: str
    user: str
    command: str
    hours_later: int = 0


TOUR = (
    Step(
        "Ana leases 24 whole nodes. Their price is set aside from her project's budget.",
        "ana",
        "lease create --allocation climate --nodes 24 --for 2d --id storm",
    ),
    Step(
        "She wants 16 more. The refusal says what would succeed.",
        "ana",
        "lease create --allocation climate --nodes 16 --for 1d",
    ),
    Step(
        "So she reserves them for the earliest time.",
        "ana",
        "lease create --allocation climate --nodes 16 --for 1d --start earliest --id rerun",
    ),
    Step(
        "Cho asks for more than the budget that is left.",
        "cho",
        "lease create --allocation proteins --nodes 8 --for 3d",
    ),
    Step(
        "Two hours on, Ana gives back 8 nodes, and the rest of their price returns.",
        "ana",
        "lease release storm --nodes n[17-24]",
        hours_later=2,
    ),
    Step(
        "Ben takes a part of two GPU nodes.",
        "ben",
        "lease create --nodes 2 --gpus 2 --cpus 8 --for 36h --id train",
    ),
    Step(
        "Dev needs more nodes than are free, and joins the queue.",
        "dev",
        "lease create --nodes 20 --for 12h --queue --id ensemble",
    ),
    Step("Who has what, and until when:", "admin", "calendar --end +4d"),
    Step("What each project has left, and how long it will last:", "admin", "balance"),
    Step("An independent recount:", "admin", "check"),
)

app = typer.Typer()


@app.command()
def demo(
    serve: Annotated[bool, flag("--serve", "Then serve the site, until Ctrl-C.")] = False,
) -> None:
    """Take a short tour of a throw-away site. Your own database and server are not touched."""
    site = _DemoSite(Path(keep_open(TemporaryDirectory(prefix="tenure-demo-"))))
    if not wants_json():
        say(f"A demo: 36 nodes and 3 projects, with {demo_history.WEEKS} weeks of made-up use.")
    answer = {"tour": [site.take(step) for step in TOUR]}
    if serve:
        _serve(site, answer)
    elif wants_json():
        print_json(answer)
    else:
        say("\nTo open the portal on this site, and try commands of your own, run:")
        say(f"\n  {_program()} demo --serve")


class _DemoSite:
    def __init__(self, folder: Path) -> None:
        tour_start = (int(time.time()) // HOUR - sum(step.hours_later for step in TOUR)) * HOUR
        # The clock is moved by hand until the tour ends, at the last full hour.
        self._now = tour_start - demo_history.DAYS * DAY
        self.clock: Callable[[], float] = lambda: self._now
        location = str(folder / "demo.db")
        self.tokens = {"admin": Authority.create(location, self.clock)}
        self.authority = keep_open(Authority(location, clock=lambda: self.clock()))
        site = read_site(Path(__file__).with_name("demo_site.yaml"))
        self._as("admin").call(ApplySite.parse({"site": site}))
        demo_history.live_through(
            self._now, lambda user, request: self._as(user).call(request), self._set_clock
        )

    def take(self, step: Step) -> dict[str, Any]:
        self._now += step.hours_later * HOUR
        words = shlex.split(step.command)
        endpoint = self._as(step.user)
        with redirect_stdout(io.StringIO()) as output, redirect_stderr(output):
            status = main.run(words + ["--json"] * wants_json(), {calls.endpoint: endpoint})
        command = shlex.join(["tenure", *words])
        if not wants_json():
            say(f"\n# {step.story}\n{step.user}$ {command}\n{output.getvalue().rstrip()}")
        reply = json.loads(output.getvalue()) if wants_json() else None
        return {"user": step.user, "command": command, "status": status, "reply": reply}

    def _as(self, user: str) -> Endpoint:
        if user not in self.tokens:
            self.tokens[user] = self._as("admin").call(CreateToken(user=user, label="Laptop")).token
        return self.authority.endpoint(self.tokens[user])

    def _set_clock(self, now: int) -> None:
        self._now = now


def _serve(site: _DemoSite, answer: dict[str, Any]) -> None:
    from tenure.api.server import Server
    from tenure.cli.logs import start_logging

    site.clock = time.time
    site.authority.keep_time()
    server, token = Server(site.authority, DEFAULT_HOST, 0), site.tokens["admin"]
    start_logging(as_json=False)
    stop_on_signals(server)
    links = {
        user: site.authority.call(CreateLoginLink(user=user, expires="+7d"), token).url
        for user in _ROLES
    }
    if wants_json():
        print_json(answer | {"url": server.url, "token": token, "links": links})
    else:
        say("\nServing this site until Ctrl-C. Each link signs you in to the portal, once:\n")
        for user, role in _ROLES.items():
            say(f"  {user}, {role}\n    {links[user]}")
        say("\nFor commands as its administrator, such as `tenure login-link --user ben`:")
        say(f"\n  export TENURE_URL={server.url} TENURE_TOKEN={token}\n")
    sys.stdout.flush()
    server.run()


def _program() -> str:
    """After `make demo`, the command is in a folder that is not on PATH."""
    is_by_path = Path(sys.argv[0]).name == "tenure" and not shutil.which("tenure")
    return shlex.quote(sys.argv[0]) if is_by_path else "tenure"
