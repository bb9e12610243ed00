"""A throw-away munged, with a key and a socket of its own."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.labs.slurm import eventually


class MungeLab:
    def __init__(self, folder):
        self._folder = Path(folder)
        self.socket = f"{folder}/socket"
        (self._folder / "key").write_bytes(os.urandom(128))
        (self._folder / "key").chmod(0o600)

    def start(self):
        program = shutil.which("munged", path=f"{os.environ['PATH']}:/usr/sbin") or "munged"
        files = [f"--{name}-file={self._folder}/{name}" for name in ("key", "pid", "seed")]
        self._process = subprocess.Popen(
            [program, "--foreground", "--force", f"--socket={self.socket}", *files],
            stderr=subprocess.DEVNULL,
        )
        eventually(lambda: self.encode(""))

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def encode(self, payload, *options):
        command = ["munge", f"--socket={self.socket}", *options]
        return subprocess.run(command, input=payload, capture_output=True, text=True).stdout.strip()


@contextmanager
def munge_lab():
    # Not under TMPDIR, since a socket needs a short path.
    with tempfile.TemporaryDirectory(prefix="tenure-munge-", dir="/tmp") as folder:
        lab = MungeLab(folder)
        lab.start()
        try:
            yield lab
        finally:
            lab.stop()
