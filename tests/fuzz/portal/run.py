"""Sends the requests in random order, in rounds that each have a site of their own.

A round ends by opening every page on what it has written, and with `tenure check`.
"""

import asyncio
import csv
import io
import mimetypes
import re
from collections import Counter, defaultdict
from contextlib import closing, contextmanager
from random import Random
from unittest.mock import patch

import httpx

from tenure.api.app import create_app
from tenure.authority.sessions import redeem_link
from tenure.contract.sessions import CreateLoginLink
from tenure.contract.users import ChangeUser
from tenure.web.cookies import derived
from tenure.web.sessions import SESSION_COOKIE
from tenure.web.signing_in import SIGN_IN
from tenure.web.visit import Visit
from tests.fuzz.api.populated import populate
from tests.fuzz.fence import fence
from tests.fuzz.findings import Findings
from tests.fuzz.portal.requests import SERVER, Requests
from tests.site import Site
from tests.web.tour import Document

# An administrator, a PI and a plain member.
VISITORS = ("admin", "pi", "member")
_ROUND = 300
# Those that are not read through a `Visit`.
_OTHER_FIELDS = {"add_people": {"file"}, SIGN_IN: {"next"}, f"{SIGN_IN}/oidc": {"next", "consent"}}


class Run:
    """The application has no connector, mailer or identity provider attached."""

    def __init__(self, seed, new_location, folder):
        self.findings, self.statuses, self.succeeded = Findings(), Counter(), set()
        self._random, self._new_location, self._folder = Random(seed), new_location, folder
        # Learnt from what each page and form reads, so that a new field is tried unasked.
        self._fields = defaultdict(set)
        mimetypes.init()  # It reads the system's files, which are outside the fence.

    def send_all(self, targets, times):
        """So many odd requests to each target from each visitor, and one that is sensible."""
        plan = [(target, visitor, True) for target in targets for visitor in VISITORS] * times
        plan += [(target, "admin", False) for target in targets if target.action]
        self._random.shuffle(plan)
        shown = [target for target in targets if target.method == "GET"]
        pages = [(target, visitor, False) for target in shown for visitor in ("admin", "pi")]
        for first in range(0, len(plan), _ROUND):
            with closing(Site(self._new_location())) as site:
                asyncio.run(self._round(site, plan[first : first + _ROUND] + pages))
                for problem in site.problems():
                    self.findings.add(f"check: {problem[:30]}", problem)

    async def _round(self, site, plan):
        requests, sessions = Requests(populate(site), self._random), {}
        transport = httpx.ASGITransport(create_app(site.authority))

        async def send(target, visitor, odd_fields=()):
            secret = sessions.get(visitor) or sessions.setdefault(visitor, _sign_in(site, visitor))
            request = requests.build(target, derived(secret, "csrf"), odd_fields)
            cookie = {"Cookie": f"{SESSION_COOKIE}={secret}"}
            request.headers.update(cookie)
            answer = await self._send(transport, target, visitor, request)
            onward = answer.headers.get("location", "") if answer else ""
            if onward.startswith(SIGN_IN):
                del sessions[visitor]
                if not target.path.startswith("/portal/sign-"):
                    await send(target, visitor, odd_fields)
            elif onward and target.action:
                # The page that shows what the form has stored.
                request = httpx.Request("GET", request.url.join(onward), headers=cookie)
                await self._send(transport, f"after {target}", visitor, request)

        for target, visitor, is_odd in plan:
            if is_odd and target not in self._fields:
                await send(target, "admin")
            await send(target, visitor, self._some_fields(target) if is_odd else ())
            site.advance(seconds=self._random.choice([0, 0, 0, 1, 60]))

    def _some_fields(self, target):
        others = {*re.findall(r"{\w+}", target.path), *_OTHER_FIELDS.get(str(target), ())}
        names = sorted((self._fields[target] | others) - {"action"}) or ["unknown"]
        return self._random.choices(names, k=self._random.choice([1, 1, 2, 3]))

    async def _send(self, transport, target, visitor, request):
        sent = f"{visitor}: {request.method} {request.url} {request.read()}"
        with fence(self._folder) as stopped, _noting_fields(self._fields[target]):
            try:
                answer = await transport.handle_async_request(request)
                await answer.aread()
            except Exception as error:
                self.findings.add_exception(error, sent)
                return None
            finally:
                for attempt in stopped:
                    self.findings.add(f"{target} reached outside", f"{attempt} {sent}")
        self.statuses[answer.status_code] += 1
        if answer.status_code == 200 or "done=" in answer.headers.get("location", ""):
            self.succeeded.add(target)
        for fault in _faults(answer):
            self.findings.add(f"{target}: {fault}", sent)
        return answer


def _sign_in(site, user):
    site.call(ChangeUser(user=user, active=True))
    secret = site.call(CreateLoginLink(user=user)).url.rpartition("/")[2]
    return site.authority.write(lambda tx: redeem_link(tx, secret)).secret


@contextmanager
def _noting_fields(names):
    def noting(read):
        return lambda visit, name, *rest: names.add(name) or read(visit, name, *rest)

    with patch.multiple(Visit, typed=noting(Visit.typed), ticked=noting(Visit.ticked)):
        yield


def _faults(answer):
    if answer.status_code >= 500:
        yield "a server error"
    onward = answer.headers.get("location", "/portal").removeprefix(SERVER)
    if not re.fullmatch(r"/portal([/?][!-~]*)?", onward):
        yield "it leads away from the portal"
    if answer.headers.get("content-type", "").startswith("text/csv"):
        rows = csv.reader(io.StringIO(answer.text, newline=""))
        if any(cell.startswith("=") for row in rows for cell in row):
            yield "text became a formula"
    elif "planted" in answer.text:
        attributes = {item for _, found in Document(answer.text).elements for item in found.items()}
        if attributes & {("id", "planted"), ("x", "{{7*7}}")}:
            yield "text became markup"
