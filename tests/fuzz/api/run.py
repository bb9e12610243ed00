"""Sends the requests in random order, in rounds that each have a site of their own.

A round ends by reading all that it may have written, and with `tenure check`.
"""

import logging
import time
from collections import Counter
from contextlib import closing, contextmanager
from random import Random

from schemathesis import checks
from schemathesis.errors import FailureGroup
from schemathesis.python import asgi

from tenure.api.app import create_app
from tenure.contract.keys import KEY_HEADER
from tests.fuzz.api.populated import CALLERS, populate
from tests.fuzz.api.requests import Crossing
from tests.fuzz.fence import fence
from tests.fuzz.findings import Findings
from tests.site import Site

_ROUND = 300
_MOST_CPU_SECONDS = 10


class Run:
    """The application has no connector, mailer or identity provider attached."""

    def __init__(self, seed, new_location, folder):
        self.findings, self.statuses, self.succeeded = Findings(), Counter(), set()
        self._random, self._new_location, self._folder = Random(seed), new_location, folder

    def send_all(self, routes, crossings):
        """Each generated case as it is, and so many crossings for each field of a route."""
        plan = [(route, case) for route in routes for case in route.generated]
        plan += [(route, Crossing.sensible) for route in routes] * (2 + crossings // 10)
        plan += [(route, Crossing.crossed) for route in routes for _ in route.fields] * crossings
        reads = [(r, Crossing.sensible) for r in routes if r.operation.method.upper() == "GET"]
        self._random.shuffle(plan)
        for first in range(0, len(plan), _ROUND):
            with closing(Site(self._new_location())) as site:
                self._round(site, plan[first : first + _ROUND] + reads)

    def _round(self, site, plan):
        words, random = populate(site), self._random
        tokens = [site.token(caller) for caller in CALLERS]
        app = create_app(site.authority)
        with asgi.get_client(app) as client, self._logged_errors():
            for route, source in plan:
                case = source(Crossing(route, words, random)) if callable(source) else source
                is_admin = source is Crossing.sensible or random.random() < 0.8
                token = tokens[0] if is_admin else random.choice(tokens)
                headers = {"Authorization": f"Bearer {token}"}
                if random.random() < 0.1:
                    headers[KEY_HEADER] = str(random.randrange(100))
                    self._send(case, app, client, headers)
                self._send(case, app, client, headers)
                site.advance(seconds=random.choice([0, 0, 0, 1, 60, 600]))
        asgi.shutdown_lifespans()
        for days in (0, 4000):
            site.advance(days=days)
            try:
                for problem in site.problems():
                    self.findings.add(f"check: {problem[:30]}", problem)
            except Exception as error:
                self.findings.add_exception(error, f"tenure check, {days} days later")

    def _send(self, case, app, client, headers):
        label = case.operation.label
        self._sent = f"{label} {case.path_parameters} {case.query} {case.body}"
        began = time.process_time()
        # /metrics reads the process's own use of CPU and memory.
        with fence(self._folder, "/proc/self") as stopped:
            try:
                response = case.call(app=app, session=client, headers=headers)
            except Exception as error:
                self.findings.add_exception(error, self._sent)
                return
            finally:
                for attempt in stopped:
                    self.findings.add(f"{label} reached outside", f"{attempt} {self._sent}")
        if time.process_time() > began + _MOST_CPU_SECONDS:
            self.findings.add(f"{label} is slow", self._sent)
        self.statuses[response.status_code] += 1
        if response.status_code < 300:
            self.succeeded.add(label)
        try:
            case.validate_response(response, checks=_CHECKS)
        except FailureGroup as failures:
            for failure in failures.exceptions:
                about = f"{response.status_code} {failure.message[:400]}\n  {self._sent}"
                self.findings.add(f"{label}: {failure.title}", about)

    @contextmanager
    def _logged_errors(self):
        """The Custos routes log a bug, where the others raise it."""

        def note(record):
            if record.exc_info:
                self.findings.add_exception(record.exc_info[1], self._sent)

        handler, logger = logging.Handler(logging.ERROR), logging.getLogger("tenure")
        handler.emit = note
        logger.addHandler(handler)
        try:
            yield
        finally:
            logger.removeHandler(handler)


checks.load_all_checks()
_CHECKS = [
    checks.not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]
