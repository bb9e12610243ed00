"""Meter a program that reads commands from standard input, from outside it. Needs Linux."""

import ctypes
import fcntl
import math
import re
import subprocess
import termios
import time
from pathlib import Path

PIPE_BYTES = 1 << 20
POLL_SECONDS = 0.005


class OverBudget(Exception):
    pass


class Console:
    def __init__(self, command, folder, output):
        self.output = output
        with output.open("wb") as answers:
            self.process = subprocess.Popen(
                command,
                cwd=folder,
                stdin=subprocess.PIPE,
                stdout=answers,
                stderr=subprocess.STDOUT,
                pipesize=PIPE_BYTES,
            )
        self.clock = ctypes.c_int()
        if ctypes.CDLL(None).clock_getcpuclockid(self.process.pid, ctypes.byref(self.clock)):
            raise OSError(f"cannot read the CPU clock of {command[0]}")
        self.counted = 0.0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def play(self, lines, budget=math.inf):
        """Send the lines, wait until they are done, and give the CPU seconds that they took."""
        self.process.stdin.write("".join(f"{line}\n" for line in lines).encode())
        self.process.stdin.flush()
        while not self.waits_for_input():
            if self.process.poll() is not None:
                raise SystemExit(f"{self.process.args[0]} ended: {self.output.read_text()[-2000:]}")
            if self.cpu_seconds() - self.counted > budget:
                raise OverBudget
            time.sleep(POLL_SECONDS)
        before, self.counted = self.counted, self.cpu_seconds()
        return self.counted - before

    def peak_mib(self):
        return int(self.status("VmHWM")) / 1024

    def cpu_seconds(self):
        return time.clock_gettime(self.clock.value)

    def waits_for_input(self):
        # Output goes to a file, so with no input left, asleep can only mean waiting for more.
        unread = ctypes.c_int()
        fcntl.ioctl(self.process.stdin, termios.FIONREAD, unread)
        return unread.value == 0 and self.status("State") == "S"

    def status(self, name):
        text = Path(f"/proc/{self.process.pid}/status").read_text()
        return re.search(rf"{name}:\s*(\w+)", text)[1]
