"""Real `tenure serve` processes, which start quickly: each is forked with its imports done."""

import json
import multiprocessing
import os
import re
import signal
import time
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple

PATIENCE_SECONDS = 90

_forking = multiprocessing.get_context("forkserver")
_forking.set_forkserver_preload(["tests.labs.warm_server"])


class Answer(NamedTuple):
    status: int
    body: dict

    @property
    def code(self):
        return self.body["error"]["code"] if self.status >= 400 else "done"


class Server:
    def __init__(self, location, token, log, *, clock_ahead=0, environment=None):
        self._token, self._log = token, Path(log)
        self._log.touch()
        environment = {**os.environ, **(environment or {})}
        environment = {name: value for name, value in environment.items() if "TENURE" not in name}
        arguments = environment | {"TENURE_DB": location}, self._log, clock_ahead
        self._process = _forking.Process(target=_serve, args=arguments, daemon=True)
        self._process.start()
        self.pid = self._process.pid
        try:
            self._port = int(until(self._announced_port)[1])
        except BaseException:
            self.kill()
            raise

    @property
    def log(self):
        return self._log.read_text()

    @property
    def is_running(self):
        return self._process.is_alive()

    def send(self, method, path, body=None, key=None):
        """The connection, from which `answer` reads. Neither repeats anything."""
        connection = HTTPConnection("127.0.0.1", self._port, timeout=PATIENCE_SECONDS)
        headers = {"Authorization": f"Bearer {self._token}"}
        headers |= {"Idempotency-Key": key} if key else {}
        try:
            connection.request(method, path, body and json.dumps(body).encode(), headers)
        except OSError:
            connection.close()
            raise
        return connection

    def get(self, path):
        return answer(self.send("GET", path))

    def post(self, path, key=None, **body):
        return answer(self.send("POST", path, body or None, key))

    def pause(self):
        os.kill(self.pid, signal.SIGSTOP)

    def resume(self):
        os.kill(self.pid, signal.SIGCONT)

    def kill(self):
        self._process.kill()
        self._process.join()

    def _announced_port(self):
        assert self._process.is_alive(), self.log
        return re.search(r'"http://127\.0\.0\.1:(\d+)"', self.log)


def answer(connection):
    try:
        with connection.getresponse() as response:
            return Answer(response.status, json.loads(response.read()))
    finally:
        connection.close()


def until(condition, seconds=PATIENCE_SECONDS):
    """Its value, once that is true."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Still false after {seconds} s"
        time.sleep(0.03)
    return value


def _serve(environment, log, clock_ahead):
    from tenure.cli.main import run

    os.environ.clear()
    os.environ.update(environment)
    descriptor = os.open(log, os.O_WRONLY | os.O_APPEND)
    for stream in (1, 2):
        os.dup2(descriptor, stream)
    if clock_ahead:
        true_time = time.time
        time.time = lambda: true_time() + clock_ahead
    raise SystemExit(run(["serve", "--port", "0", "--json"]))
