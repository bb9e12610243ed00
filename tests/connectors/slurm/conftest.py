"""Tenure and a real Slurm. Only a test that has the `slurm` fixture can run Slurm's commands."""

import os
import shutil
import signal
import subprocess
import sys
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest

from tenure.cli import state
from tests.cli.shell import Shell
from tests.labs.slurm import slurm_lab

SITE = """
clusters:
  - name: hpc
    connector: {kind: slurm, cluster: lab}
    nodes:
      - {names: "n[1-2]", cpus: 8, memory: 16000MiB}
      - {names: g1, cpus: 8, memory: 16000MiB, gpus: 4}
    partitions: {cpu: "n[1-2]", gpu: g1}
    default_partition: cpu
    resources:
      - {name: cpu, type: cpu, rate: 1}
      - {name: gpu, type: gpu, rate: 10}
users: [labu1, labu2, labu3]
projects: [{name: ocean, pi: labu1}]
"""


class Tenure(Shell):
    def allocation(self, su=None, grants="{hpc/cpu: {}}", members="[labu1, labu2]", more=""):
        """Its name is new, since the lab's history of jobs outlives a test."""
        name = f"a{uuid.uuid4().hex[:8]}"
        budget = "" if su is None else f"service_units: {su},"
        entry = f"{{name: {name}, {budget} grants: {grants}, members: {members}, {more}}}"
        self.apply(f"projects: [{{name: ocean, pi: labu1, allocations: [{entry}]}}]")
        return name

    def sync(self, options="", status=0):
        """The changes of one pass, as short lines."""
        report = self.json(f"slurm apply hpc {options}", status)
        return [f"{c['action']} {c['kind']} {c['name']}" for c in report["changes"]]

    def replaced(self):
        """What the journal last kept of each thing that Tenure changed in Slurm."""
        entries = sorted(self.json("log"), key=lambda entry: entry["seq"])
        return {e["subject"]: e["details"] for e in entries if e["action"] == "slurm.replace"}

    def balance(self, allocation):
        shown = self.json(f"allocation show {allocation}")
        return {key: float(shown[key]) for key in ("charged", "held", "available")}

    @contextmanager
    def process(self, *arguments):
        """Another process, with whatever it starts, for as long as the block lasts."""
        command = [sys.executable, "-m", "tenure", *arguments]
        with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as process:
            try:
                yield process
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGTERM)


@pytest.fixture(scope="session")
def lab():
    with slurm_lab() as lab:
        yield lab


@pytest.fixture
def slurm(lab, monkeypatch):
    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("SLURM_CONF", lab.conf)
    lab.reset()
    return lab


@pytest.fixture
def tenure(slurm, initialised_file, tmp_path, monkeypatch, capsys):
    """A shell on a site that describes the lab. Every story ends with `tenure check`."""
    monkeypatch.delenv("TENURE_URL", raising=False)
    monkeypatch.setenv("TENURE_DB", str(shutil.copy(initialised_file, tmp_path / "site.db")))
    monkeypatch.setenv("TENURE_DEBUG", "1")
    monkeypatch.setattr(state, "SYSTEM_SETTINGS", tmp_path / "system.yaml")
    monkeypatch.chdir(tmp_path)
    shell = Tenure(capsys)
    shell.apply(SITE)
    yield shell
    assert shell.json("check")["problems"] == []


@pytest.fixture
def intercept(slurm, tmp_path, monkeypatch):
    """Puts shell code in front of one of Slurm's commands, to inject a fault or to count calls."""
    real = os.environ["PATH"]
    (folder := tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", f"{folder}:{real}")

    def put(program, code=""):
        script = Path(folder, program)
        script.write_text(f'#!/bin/sh\nPATH="{real}"\n{code}\nexec {program} "$@"\n')
        script.chmod(0o755)

    return put
