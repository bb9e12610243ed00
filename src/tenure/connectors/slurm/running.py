"""Running Slurm's commands. Nothing goes through a shell, and every name is checked."""

import os
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from threading import Lock

from tenure.connectors.slurm import output
from tenure.connectors.slurm.values import SAFE_NAME
from tenure.core.refusal import Unreachable, quoted
from tenure.core.times import moment

_TIMEOUT_SECONDS = 120
# With these set, Slurm's commands would filter or reshape what they print.
_PREFERENCES = (
    *("SQUEUE_", "SINFO_", "SACCT_", "SCONTROL_", "SSHARE_", "SCANCEL_", "SREPORT_"),
    "SLURM_CLUSTERS",
)
# Slurm's answers that it will give again, as opposed to faults that may pass.
_ABOUT_NODES = ("nodes are busy", "overlaps with", "Invalid node name", "not available")
_ABOUT_PEOPLE = ("Invalid user id", "Invalid account")
_SILENT_DAEMONS = {
    "persist_conn_open": "slurmdbd",
    "Problem talking to": "slurmdbd",
    "Unable to contact slurm controller": "slurmctld",
}


class Failed(Exception):
    """A command that should have changed something said that it did not."""

    @property
    def is_about_nodes(self) -> bool:
        return any(words in str(self) for words in _ABOUT_NODES)

    @property
    def is_about_people(self) -> bool:
        return any(words in str(self) for words in _ABOUT_PEOPLE)

    @property
    def is_about_use(self) -> bool:
        return "is in use" in str(self)


class Runner:
    """A read that fails raises `Unreachable`, and a write that fails raises `Failed`."""

    def __init__(self, cluster: str, token_env: str | None = None) -> None:
        self.cluster = cluster.lower()
        self._token_env = token_env
        self._aim: list[str] | None = None
        self._aiming = Lock()

    @property
    def _on_cluster(self) -> str:
        return f"cluster={checked(self.cluster)}"

    def _show(self, entity: str, fields: Sequence[str], *conditions: str) -> list[list[str]]:
        command = ["sacctmgr", "-nP", "show", entity, *conditions, f"format={','.join(fields)}"]
        return output.rows_of(self._run(command, Unreachable), len(fields))

    def _manage(self, *arguments: str, timeout: int = _TIMEOUT_SECONDS) -> None:
        self._run(["sacctmgr", "-i", *arguments], Failed, timeout)

    def _ask(self, program: str, *arguments: str) -> str:
        return self._run([program, *self._at_cluster(), *arguments], Unreachable)

    def _tell(self, program: str, *arguments: str) -> None:
        self._run([program, *self._at_cluster(), *arguments], Failed)

    def _at_cluster(self) -> list[str]:
        """`-M` needs slurmdbd, so it is left out where slurm.conf names the cluster anyway."""
        with self._aiming:
            if self._aim is None:
                self._aim = ["-M", checked(self.cluster)]
                with suppress(Unreachable):
                    local = output.config_of(self._run(["scontrol", "show", "config"], Unreachable))
                    if local.get("ClusterName", "").lower() == self.cluster:
                        self._aim = []
            return self._aim

    def _run(
        self, command: list[str], fault: type[Exception], timeout: int = _TIMEOUT_SECONDS
    ) -> str:
        try:
            done = subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                env=self._environment(),
                timeout=timeout,
            )
        except subprocess.TimeoutExpired:
            raise Unreachable(f"{command[0]} did not answer in {timeout} seconds.") from None
        except OSError as error:
            raise Unreachable(f"Cannot run {command[0]}: {error.strerror}.") from None
        if done.returncode:
            raise fault(_complaint(command[0], done))
        return done.stdout

    def _environment(self) -> dict[str, str]:
        kept = {k: v for k, v in os.environ.items() if not k.startswith(_PREFERENCES)}
        if self._token_env:
            if not (token := os.environ.get(self._token_env)):
                raise Unreachable(f"{self._token_env}, which should hold a JWT, is not set.")
            kept["SLURM_JWT"] = token
        return kept | {"TZ": "UTC", "SLURM_TIME_FORMAT": "%s", "LC_ALL": "C"}


def checked(name: str) -> str:
    if not SAFE_NAME.fullmatch(name):
        raise Failed(f"{quoted(name)} is not a name that Slurm can be given safely.")
    return name


def slurm_time(seconds: int) -> str:
    return f"{moment(seconds):%Y-%m-%dT%H:%M:%S}"


def _complaint(program: str, done: subprocess.CompletedProcess[str]) -> str:
    said = done.stderr.strip() or done.stdout.strip()
    for words, daemon in _SILENT_DAEMONS.items():
        if words in said:
            return f"{program} cannot reach {daemon}. `tenure doctor` says what to check."
    text = " ".join(" ".join(said.splitlines()[-2:]).split())[:300]
    text = text.replace(f"{program}: ", "").rstrip(".") or f"exit status {done.returncode}"
    return f"{program}: {text}."
