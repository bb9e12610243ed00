"""Starting the servers that are measured, and reading what they use. Linux only."""

import os
import re
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def listening(port, *command, **variables):
    """Gives the process once it accepts connections."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    environment = {**os.environ, "TENURE_URL": "", **variables}
    with subprocess.Popen(list(map(str, command)), env=environment, **quiet) as server:
        try:
            while not _accepts(port):
                if server.poll() is not None:
                    raise SystemExit(f"{command} ended with status {server.returncode}")
                time.sleep(0.05)
            yield server
        finally:
            server.terminate()


def serving(port, location):
    command = (sys.executable, "-m", "tenure", "serve", "--port", port)
    return listening(port, *command, TENURE_DB=location)


def megabytes(pid, field="VmRSS"):
    """VmHWM is the peak."""
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def _accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
