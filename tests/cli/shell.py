"""Typing command lines, in the test's own process."""

import json
import shlex
from pathlib import Path

from tenure.cli.main import run

SITE = """\
timezone: Asia/Tokyo
clusters:
  - name: hpc
    nodes:
      - {names: "n[1-8]", cpus: 4, memory: 16GiB}
      - {names: g1, cpus: 4, memory: 16GiB, gpus: 2, features: [a100]}
    resources:
      - {name: cpu, type: cpu, rate: 1}
      - {name: gpu, type: gpu, rate: 10}
users: [ana, ben]
projects:
  - name: climate
    pi: ana
    allocations:
      - name: main
        service_units: 10000
        grants: {hpc/cpu: {}, hpc/gpu: {}}
        members: [ana]
"""


class Shell:
    """Each call checks the exit status, which is 0 unless the test says otherwise."""

    def __init__(self, capsys):
        self._capsys = capsys

    def __call__(self, line, status=0):
        """What a person sees, on both streams."""
        return "".join(self.streams(line, status))

    def json(self, line, status=0):
        return json.loads(self.streams(f"{line} --json", status)[0])

    def error(self, line, status):
        return self.json(line, status)["error"]

    def streams(self, line, status=0):
        actual = run(shlex.split(line))
        out, err = self._capsys.readouterr()
        assert actual == status, out + err
        return out, err

    def apply(self, site=SITE):
        Path("site.yaml").write_text(site)
        return self.json("apply site.yaml")


def words(text):
    """Each line with single spaces, so that a test does not depend on the widths of columns."""
    return [" ".join(line.split()) for line in text.splitlines()]
