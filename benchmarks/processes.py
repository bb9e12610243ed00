"""Starting the programs that are measured, and reading what they use. Linux only."""

import os
import re
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

TENURE = (sys.executable, "-m", "tenure")


@contextmanager
def running(*command, stdout=subprocess.DEVNULL, stderr=None, **variables):
    """Gives the process, and ends it afterwards. It inherits none of Tenure's variables."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("TENURE_")}
    with subprocess.Popen(
        list(map(str, command)), env=inherited | variables, stdout=stdout, stderr=stderr
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def listening(port, *command, **variables):
    """Gives the process once it accepts connections."""
    with running(*command, stderr=subprocess.DEVNULL, **variables) as server:
        while not _accepts(port):
            if server.poll() is not None:
                raise SystemExit(f"{command} ended with status {server.returncode}")
            time.sleep(0.05)
        yield server


def serving(port, location):
    return listening(port, *TENURE, "serve", "--port", port, TENURE_DB=location)


def children_of(pid):
    return list(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))


def cpu_seconds(pid):
    """Of all the process's threads."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def megabytes(pid, field="VmRSS"):
    """VmHWM is the peak."""
    if not (found := re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())):
        raise ProcessLookupError(f"The process {pid} has ended.")
    return _in_megabytes(int(found[1]))


def spent_by(process):
    """Waits for it, and gives its CPU-seconds and its peak memory in MB."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return usage.ru_utime + usage.ru_stime, _in_megabytes(usage.ru_maxrss)


def _in_megabytes(kibibytes):
    """Linux says kB, and means 1,024 bytes."""
    return kibibytes * 1024 / 1e6


def _accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
