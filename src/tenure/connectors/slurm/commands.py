"""The one module that speaks to Slurm. Nothing goes through a shell, and every name is checked."""

import io
import os
import re
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import UTC
from typing import Literal

from tenure.connectors.slurm import output
from tenure.connectors.slurm.values import (
    SAFE_NAME,
    AssociationChange,
    Counters,
    Job,
    Key,
    Limits,
    Node,
    Reservation,
    written,
)
from tenure.core import hostlist
from tenure.core.ledger.jobs import JobRun
from tenure.core.refusal import Unreachable, quoted
from tenure.core.times import moment
from tenure.formats import sacct

_TIMEOUT_SECONDS = 120
_LOAD_TIMEOUT_SECONDS = 3600
_UNUSABLE = re.compile(r"down|drain|fail|future|inval|unk|.*\*")
# With these set, Slurm's commands would filter or reshape what they print.
_PREFERENCES = ("SQUEUE_", "SINFO_", "SACCT_", "SCONTROL_", "SSHARE_", "SCANCEL_", "SLURM_CLUSTERS")
# Slurm's answers that it will give again, as opposed to faults that may pass.
_ABOUT_NODES = ("nodes are busy", "overlaps with", "Invalid node name", "not available")
_ABOUT_PEOPLE = ("Invalid user id", "Invalid account")


class Failed(Exception):
    """A command that should have changed something said that it did not."""

    @property
    def is_about_nodes(self) -> bool:
        return any(words in str(self) for words in _ABOUT_NODES)

    @property
    def is_about_people(self) -> bool:
        return any(words in str(self) for words in _ABOUT_PEOPLE)


class Slurm:
    """A read that fails raises `Unreachable`, and a write that fails raises `Failed`."""

    def __init__(self, cluster: str, token_env: str | None = None) -> None:
        self.cluster = cluster.lower()
        self._token_env = token_env

    def clusters(self) -> list[str]:
        return [name for (name,) in self._show("cluster", ["Cluster"])]

    def associations(self) -> tuple[dict[Key, Limits], dict[str, str]]:
        """With the parent of each account."""
        fields = ["Account", "User", "Partition", "ParentName", "GrpTRES", "GrpTRESMins"]
        rows = self._show("assoc", [*fields, "GrpSubmitJobs"], "WOPLimits", self._on_cluster)
        limits, parents = {}, {}
        for account, user, partition, parent, at_once, minutes, submissions in rows:
            key = Key(account, user.lower(), partition.lower())
            limits[key] = Limits(
                output.tres_of(at_once), output.tres_of(minutes), submissions == "0"
            )
            if not user:
                parents[account] = parent
        if "root" not in parents:
            raise Unreachable(f"sacctmgr showed no root account for the cluster {self.cluster}.")
        return limits, parents

    def listing(self, entity: Literal["assoc", "account", "qos"], fields: Sequence[str]) -> str:
        """With a header, and no inherited limits. Unlike `sacctmgr dump`, anyone may read it."""
        only = ("WOPLimits", self._on_cluster) if entity == "assoc" else ()
        command = ["sacctmgr", "-P", "show", entity, *only, f"format={','.join(fields)}"]
        return self._run(command, Unreachable)

    def described(self, entity: Literal["nodes", "partitions"]) -> str:
        """A line for each, hidden ones too."""
        return self._ask("scontrol", "-a", "-o", "show", entity)

    def descriptions(self) -> dict[str, str]:
        return {row[0]: row[1] for row in self._show("account", ["Account", "Description"])}

    def default_accounts(self) -> dict[str, str]:
        """Of those who have one. `show user` would tell too, but takes four times as long."""
        only = ("OnlyDefaults", "WOPLimits", "WOPInfo", self._on_cluster)
        rows = self._show("assoc", ["User", "Account"], *only)
        return {user.lower(): account for user, account in rows}

    def admin_levels(self) -> dict[str, str]:
        return {row[0]: row[1] for row in self._show("user", ["User", "AdminLevel"])}

    def qos_names(self) -> frozenset[str]:
        return frozenset(name for (name,) in self._show("qos", ["Name"]))

    def config(self) -> dict[str, str]:
        lines = self._ask("scontrol", "show", "config").splitlines()
        return {key.strip(): value.strip() for key, _, value in (x.partition("=") for x in lines)}

    def counters(self) -> dict[Key, Counters]:
        text = self._ask("sshare", "-anP", "-o", "Account,User,Partition,GrpTRESRaw,TRESRunMins")
        return {
            Key(account.strip(), user.lower(), partition.lower()): Counters(
                *map(output.tres_of, minutes)
            )
            for account, user, partition, *minutes in output.rows_of(text, 5)
        }

    def nodes(self) -> dict[str, Node]:
        partitions: defaultdict[str, list[str]] = defaultdict(list)
        states = {}
        rows = output.rows_of(self._ask("sinfo", "-ahN", "-o", "%N|%P|%T"), 3)
        for name, partition, state in sorted(rows, key=lambda row: not row[1].endswith("*")):
            partitions[name].append(partition.removesuffix("*"))
            states[name] = state
        return {name: Node(partitions[name], not _UNUSABLE.match(states[name])) for name in states}

    def reservations(self) -> dict[str, Reservation]:
        lines = self._ask("scontrol", "-o", "show", "reservation").splitlines()
        found = (
            output.reservation_of(line) for line in lines if line.startswith("ReservationName=")
        )
        return {reservation.name: reservation for reservation in found}

    def jobs(self, *filters: str) -> list[Job]:
        columns = ",".join(f"{field}:|" for field in output.JOB_FIELDS)
        text = self._ask("squeue", "-ah", "-O", columns, *filters)
        return list(map(output.job_of, output.rows_of(text, len(output.JOB_FIELDS))))

    def job(self, id_: str) -> Job | None:
        try:
            return next(iter(self.jobs("--states=all", f"--jobs={_name(id_)}")), None)
        except Unreachable as error:
            if "Invalid job id" in str(error):
                return None
            raise

    def runs(self, since: int | None, ids: Collection[str] = ()) -> Iterator[JobRun | sacct.BadRow]:
        """Every run that lasted past `since`, or those of these jobs."""
        columns = sacct.COMMAND.rpartition(" ")[2]
        # A window that ended now would leave out a job of this very second.
        which = (
            ["-S", _time(since), "-E", "now+1days"] if since else ["-j", ",".join(map(_name, ids))]
        )
        text = self._ask("sacct", "-aXDP", "--noconvert", *which, "-o", columns)
        if not text.strip():
            raise Unreachable("sacct printed nothing, not even its header.")
        return sacct.parse_jobs(io.StringIO(text), UTC)

    def load(self, changes: Sequence[AssociationChange]) -> None:
        """Add associations and change accounts at one stroke. Parents must come first."""
        lines, above = [f"Cluster - '{_name(self.cluster)}'"], None
        for change in changes:
            account, user, partition = change.key
            if above != (above := account if user else change.parent):
                lines.append(f"Parent - '{_name(above)}'")
            settings = _settings(change) | {
                "Description": change.description,
                "Partition": partition and _name(partition),
                "QOS": ",".join(map(_name, change.qos)),
            }
            start = f"User - '{_name(user)}'" if user else f"Account - '{_name(account)}'"
            lines.append(":".join([start, *(f"{k}='{v}'" for k, v in settings.items() if v)]))
        with tempfile.NamedTemporaryFile("w", prefix="tenure-", suffix=".cfg") as file:
            file.write("\n".join(lines) + "\n")
            file.flush()
            self._manage("load", f"file={file.name}", timeout=_LOAD_TIMEOUT_SECONDS)

    def modify(self, alike: Sequence[AssociationChange]) -> None:
        """The changes differ at most in their user."""
        settings = (f"{name}={value}" for name, value in _settings(alike[0]).items())
        self._manage("modify", *self._naming(alike), "set", *settings)

    def delete(self, alike: Sequence[AssociationChange]) -> None:
        self._manage("delete", *self._naming(alike))

    def set_default_account(self, users: Sequence[str], account: str) -> None:
        where = ("where", f"name={','.join(map(_name, users))}", self._on_cluster)
        self._manage("modify", "user", *where, "set", f"DefaultAccount={_name(account)}")

    def reserve(self, before: Reservation | None, after: Reservation, now: int) -> None:
        """Create the reservation, or send what differs."""
        old, new = _terms(before, now) if before else {}, _terms(after, now)
        settings = [f"{key}={value}" for key, value in new.items() if value != old.get(key, "")]
        for name in filter(None, (after.users, after.accounts)):
            _name(name)
        verb = ["update"] if before else ["create", "reservation"]
        self._tell("scontrol", *verb, f"ReservationName={_name(after.name)}", *settings)

    def unreserve(self, reservation: Reservation, now: int) -> None:
        """Slurm will not delete one that jobs name, but it stops them if it reaches its end."""
        name = _name(reservation.name)
        try:
            self._tell("scontrol", "delete", f"ReservationName={name}")
        except Failed as failure:
            if "is in use" not in str(failure):
                raise
            if reservation.start <= now:
                self._tell("scontrol", "update", f"ReservationName={name}", "EndTime=now")
            else:
                self._tell("scancel", "--state=PENDING", f"--reservation={name}")
                self._tell("scontrol", "delete", f"ReservationName={name}")

    @property
    def _on_cluster(self) -> str:
        return f"cluster={_name(self.cluster)}"

    def _naming(self, alike: Sequence[AssociationChange]) -> list[str]:
        account, user, partition = alike[0].key
        if not user:
            return ["account", "where", f"name={_name(account)}", self._on_cluster]
        users = ",".join(_name(change.key.user) for change in alike)
        # Without the literal quotes, the user's associations with partitions would match too.
        on = f"partition={_name(partition)}" if partition else 'partition=""'
        return ["user", "where", f"name={users}", f"account={_name(account)}", on, self._on_cluster]

    def _show(self, entity: str, fields: Sequence[str], *conditions: str) -> list[list[str]]:
        command = ["sacctmgr", "-nP", "show", entity, *conditions, f"format={','.join(fields)}"]
        return output.rows_of(self._run(command, Unreachable), len(fields))

    def _manage(self, *arguments: str, timeout: int = _TIMEOUT_SECONDS) -> None:
        self._run(["sacctmgr", "-i", *arguments], Failed, timeout)

    def _ask(self, program: str, *arguments: str) -> str:
        return self._run([program, "-M", _name(self.cluster), *arguments], Unreachable)

    def _tell(self, program: str, *arguments: str) -> None:
        self._run([program, "-M", _name(self.cluster), *arguments], Failed)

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
            said = (done.stderr.strip() or done.stdout.strip()).splitlines()[-2:]
            text = " ".join(" ".join(said).split())[:300] or f"exit status {done.returncode}"
            raise fault(f"{command[0]}: {text.replace(f'{command[0]}: ', '').rstrip('.')}.")
        return done.stdout

    def _environment(self) -> dict[str, str]:
        kept = {k: v for k, v in os.environ.items() if not k.startswith(_PREFERENCES)}
        if self._token_env:
            if not (token := os.environ.get(self._token_env)):
                raise Unreachable(f"{self._token_env}, which should hold a JWT, is not set.")
            kept["SLURM_JWT"] = token
        return kept | {"TZ": "UTC", "SLURM_TIME_FORMAT": "%s", "LC_ALL": "C"}


def _name(text: str) -> str:
    if not SAFE_NAME.fullmatch(text):
        raise Failed(f"{quoted(text)} is not a name that Slurm can be given safely.")
    return text


def _time(seconds: int) -> str:
    return f"{moment(seconds):%Y-%m-%dT%H:%M:%S}"


def _settings(change: AssociationChange) -> dict[str, str]:
    """Lists of TRES merge, so each that is dropped must be named, as -1."""
    old, new = change.before or Limits(), change.after or Limits()
    settings = {
        name: written(dict.fromkeys(before, -1) | dict(after))
        for name, before, after in zip(("GrpTRES", "GrpTRESMins"), old[:2], new[:2], strict=True)
        if before != after
    }
    if old.is_suspended != new.is_suspended:
        settings["GrpSubmitJobs"] = "0" if new.is_suspended else "-1"
    return settings


def _terms(reservation: Reservation, now: int) -> dict[str, str]:
    return {
        "StartTime": "now" if reservation.start <= now else _time(reservation.start),
        "EndTime": _time(reservation.end),
        "Nodes": hostlist.compress(sorted(reservation.nodes)),
        "Users": reservation.users,
        "Accounts": reservation.accounts,
    }
