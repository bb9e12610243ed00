"""Stands between Tenure and the lab's API server, to inject faults. All else goes through."""

import json
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Event, Thread

import httpx


class Relay(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self, lab):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.lab = lab
        self.requests = []
        #: Given the method and path, a status and body to answer with instead; or None.
        self.answer = lambda method, path: None
        #: Given a line of a watch of pods, what to send instead. None ends the watch abruptly.
        self.watch_line = lambda line: line
        self.closing = Event()
        config = json.loads(Path(lab.kubeconfig).read_text())
        self.token = config["users"][0]["user"]["token"]
        config["clusters"][0]["cluster"] = {"server": f"http://127.0.0.1:{self.server_port}"}
        self.config = config

    def kubeconfig(self, folder, **user):
        if user:
            self.config["users"][0]["user"] = user
        (path := folder / "relayed.kubeconfig").write_text(json.dumps(self.config))
        return str(path)

    def count(self, words):
        return sum(words in request for request in self.requests)

    def handle_error(self, request, client_address):
        """Tenure hangs up on its watches, and is killed."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        relay, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        relay.requests.append(f"{self.command} {self.path}")
        if fault := relay.answer(self.command, self.path):
            self._reply(fault[0], "text/plain", fault[1])
            return
        headers = {key: self.headers.get(key, "") for key in ("Authorization", "Content-Type")}
        with relay.lab.client.stream(
            self.command, self.path, content=body, headers=headers
        ) as real:
            if "watch=1" in self.path and real.is_success:
                self._stream(real)
            else:
                self._reply(real.status_code, real.headers["Content-Type"], real.read())

    do_POST = do_PATCH = do_GET  # noqa: N815

    def _reply(self, status, kind, body):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write(body)

    def _stream(self, real):
        self.close_connection = True
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        with suppress(httpx.HTTPError):
            for line in real.iter_lines():
                if "/pods?" in self.path and (line := self.server.watch_line(line)) is None:
                    return
                if line:
                    chunk = f"{line}\n".encode()
                    self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))

    def log_message(self, *_):
        pass


@contextmanager
def relay_to(lab):
    with Relay(lab) as relay:
        Thread(target=relay.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield relay
        finally:
            relay.closing.set()
            relay.shutdown()
