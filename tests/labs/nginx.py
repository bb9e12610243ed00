"""A real nginx on loopback, with the configuration that deploy/ offers."""

import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

_OFFERED = Path(__file__).parents[2] / "deploy/nginx.conf"
_TEMPORARY = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


@contextmanager
def nginx(folder, upstream, certificate, key):
    """Gives its URL. Its logs are in the folder."""
    program = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
    assert program, "This test needs `nginx`. On Debian: apt-get install nginx-light"
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = "{}:{}".format(*free.getsockname())
    server = _OFFERED.read_text()
    for offered, here in {
        "listen 443": f"listen {address}",
        "http://127.0.0.1:8750": upstream,
        "/etc/tenure/tls/fullchain.pem": certificate,
        "/etc/tenure/tls/key.pem": key,
    }.items():
        assert offered in server
        server = server.replace(offered, str(here))
    paths = "".join(f"{name}_temp_path {name};" for name in _TEMPORARY)
    (folder / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; events {}\n"
        f"http {{ access_log access.log; {paths}\n{server}}}"
    )
    with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            # It writes this once it listens.
            while not (folder / "nginx.pid").exists():
                assert process.poll() is None, "nginx did not start."
                time.sleep(0.02)
            yield f"https://{address}"
        finally:
            process.terminate()
