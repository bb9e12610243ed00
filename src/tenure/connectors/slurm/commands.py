"""The one module that knows what to say to Slurm."""

import io
import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import UTC
from typing import Literal

from tenure.connectors.slurm import output
from tenure.connectors.slurm.running import Failed, Runner, checked, slurm_time
from tenure.connectors.slurm.values import (
    MAINT,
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
from tenure.core.refusal import Unreachable
from tenure.formats import sacct

_LOAD_TIMEOUT_SECONDS = 3600
# Without it sacct goes by when a job became eligible, which Slurm may record after its end.
_RAN = "--state=RUNNING"
_OUT = re.compile(r"down|drain|fail|future|inval")
_SILENT = re.compile(r"unk|.*\*")
# What else goes with an association when it is removed.
_OTHER_SETTINGS = (
    *("FairShare", "Priority", "QOS", "DefaultQOS", "GrpJobs", "GrpJobsAccrue", "GrpWall"),
    *("GrpTRESRunMins", "MaxJobs", "MaxJobsAccrue", "MaxSubmitJobs", "MaxTRES", "MaxTRESPerNode"),
    *("MaxTRESMins", "MaxWall"),
)


class Slurm(Runner):
    def clusters(self) -> list[str]:
        return [name for (name,) in self._show("cluster", ["Cluster"])]

    def associations(self) -> tuple[dict[Key, Limits], dict[str, str]]:
        """With the parent of each account."""
        fields = ["Account", "User", "Partition", "ParentName", "GrpTRES", "GrpTRESMins"]
        rows = self._show("assoc", [*fields, "GrpSubmitJobs"], "WOPLimits", self._on_cluster)
        limits, parents = {}, {}
        for account, user, partition, parent, at_once, minutes, submissions in rows:
            key = Key(account, user.lower(), partition.lower())
            most = output.number_of(submissions)
            limits[key] = Limits(output.tres_of(at_once), output.tres_of(minutes), most)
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
        return output.config_of(self._ask("scontrol", "show", "config"))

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
        out = {name for name, state in states.items() if _OUT.match(state)}
        return {
            name: Node(partitions[name], not (name in out or _SILENT.match(state)), name in out)
            for name, state in states.items()
        }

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
            return next(iter(self.jobs("--states=all", f"--jobs={checked(id_)}")), None)
        except Unreachable as error:
            if "Invalid job id" in str(error):
                return None
            raise

    def runs(self, since: int | None, ids: Collection[str] = ()) -> Iterator[JobRun | sacct.BadRow]:
        """Every run that lasted past `since`, or those of these jobs."""
        columns = f"{sacct.COMMAND.rpartition(' ')[2]},ReservationId"
        # A window that ended now would leave out a job of this very second.
        window = [_RAN, "-S", slurm_time(since or 0), "-E", "now+1days"]
        which = window if since else ["-j", ",".join(map(checked, ids))]
        text = self._ask("sacct", "-aXDP", "--noconvert", *which, "-o", columns)
        text = output.with_reservation_names(text, self._reservation_names)
        return sacct.parse_jobs(io.StringIO(text), UTC)

    def reported_use(self, tres: str, start: int, end: int) -> Counter[str]:
        """Seconds by account, as sreport has them. It knows only whole hours that are past."""
        report = ("cluster", "AccountUtilizationByUser", self._on_cluster)
        period = (
            f"start={slurm_time(start)}",
            f"end={slurm_time(end)}",
            "format=Accounts,Login,Used",
        )
        text = self._run(["sreport", "-nP", "-tseconds", "-T", tres, *report, *period], Unreachable)
        seconds: Counter[str] = Counter()
        # An account's own line includes the accounts under it.
        for account, login, used in output.rows_of(text, 3):
            seconds[account] += (output.number_of(used) or 0) if login else 0
        return seconds

    def recent_use(self, tres: str, start: int, end: int) -> Counter[str]:
        """Seconds by account, from jobs as sacct cuts them to the period."""
        period = (
            "-S",
            slurm_time(start),
            "-E",
            slurm_time(end),
            "-o",
            "Account,ElapsedRaw,AllocTRES",
        )
        text = self._ask("sacct", "-anXDPT", "--noconvert", _RAN, *period)
        seconds: Counter[str] = Counter()
        for account, elapsed, held in output.rows_of(text, 3):
            seconds[account] += (output.number_of(elapsed) or 0) * output.tres_of(held).get(tres, 0)
        return seconds

    def other_settings(self) -> dict[Key, dict[str, str]]:
        fields = ["Account", "User", "Partition", *_OTHER_SETTINGS]
        rows = self._show("assoc", fields, "WOPLimits", self._on_cluster)
        return {
            Key(account, user.lower(), partition.lower()): {
                name: value for name, value in zip(_OTHER_SETTINGS, values, strict=True) if value
            }
            for account, user, partition, *values in rows
        }

    def load(self, changes: Sequence[AssociationChange]) -> None:
        """Add associations and change accounts at one stroke. Parents must come first."""
        lines, above = [f"Cluster - '{checked(self.cluster)}'"], None
        for change in changes:
            account, user, partition = change.key
            if above != (above := account if user else change.parent):
                lines.append(f"Parent - '{checked(above)}'")
            settings = _settings(change) | {
                "Description": change.description,
                "Partition": partition and checked(partition),
                "QOS": ",".join(map(checked, change.qos)),
            }
            start = f"User - '{checked(user)}'" if user else f"Account - '{checked(account)}'"
            lines.append(":".join([start, *(f"{k}='{v}'" for k, v in settings.items() if v)]))
        with tempfile.NamedTemporaryFile("w", prefix="tenure-", suffix=".cfg") as file:
            file.write("\n".join(lines) + "\n")
            file.flush()
            self._manage("load", f"file={file.name}", timeout=_LOAD_TIMEOUT_SECONDS)

    def modify(self, alike: Sequence[AssociationChange]) -> None:
        """The changes differ at most in their user."""
        settings = (f"{name}={value}" for name, value in _settings(alike[0]).items())
        self._manage("modify", *self._naming(alike), "set", *settings)

    def move(self, alike: Sequence[AssociationChange]) -> None:
        self._manage("modify", *self._naming(alike), "set", f"parent={checked(alike[0].parent)}")

    def delete(self, alike: Sequence[AssociationChange]) -> None:
        self._manage("delete", *self._naming(alike))

    def set_default_account(self, users: Sequence[str], account: str) -> None:
        where = ("where", f"name={','.join(map(checked, users))}", self._on_cluster)
        self._manage("modify", "user", *where, "set", f"DefaultAccount={checked(account)}")

    def reserve(self, before: Reservation | None, after: Reservation, now: int) -> None:
        """Create the reservation, or send what differs."""
        old, new = _terms(before, now) if before else {}, _terms(after, now)
        settings = [f"{key}={value}" for key, value in new.items() if value != old.get(key, "")]
        for name in filter(None, f"{after.users},{after.accounts}".split(",")):
            checked(name)
        named = f"ReservationName={checked(after.name)}"
        if not before:
            flags = [f"Flags={','.join(sorted(after.flags))}"] if after.flags else []
            self._tell("scontrol", "create", "reservation", named, *settings, *flags)
            return
        if more := after.flags - before.flags:
            self._tell("scontrol", "update", named, f"Flags+={','.join(sorted(more))}")
        if settings:
            self._tell("scontrol", "update", named, *settings)
        if (surplus := before.flags - after.flags) == {MAINT}:
            self._tell("scontrol", "update", named, f"Flags-={MAINT}")
        elif surplus:
            # Some releases cannot take OVERLAP off, for one. This fails while a job names it.
            self._tell("scontrol", "delete", named)
            self.reserve(None, after, now)

    def unreserve(self, reservation: Reservation, now: int) -> None:
        """Slurm will not delete one that jobs name, but it stops them if it reaches its end."""
        name = checked(reservation.name)
        try:
            self._tell("scontrol", "delete", f"ReservationName={name}")
        except Failed as failure:
            if not failure.is_about_use:
                raise
            if reservation.start <= now:
                self._tell("scontrol", "update", f"ReservationName={name}", "EndTime=now")
            else:
                self._tell("scancel", "--state=PENDING", f"--reservation={name}")
                self._tell("scontrol", "delete", f"ReservationName={name}")

    def _reservation_names(self, since: int) -> dict[str, str]:
        period = (f"start={slurm_time(since)}", "end=now+1days")
        return {
            row[0]: row[1]
            for row in self._show("reservation", ["ID", "Name"], self._on_cluster, *period)
        }

    def _naming(self, alike: Sequence[AssociationChange]) -> list[str]:
        account, user, partition = alike[0].key
        if not user:
            return ["account", "where", f"name={checked(account)}", self._on_cluster]
        users = ",".join(checked(change.key.user) for change in alike)
        # Without the literal quotes, the user's associations with partitions would match too.
        on = f"partition={checked(partition)}" if partition else 'partition=""'
        return [
            "user",
            "where",
            f"name={users}",
            f"account={checked(account)}",
            on,
            self._on_cluster,
        ]


def _settings(change: AssociationChange) -> dict[str, str]:
    """Lists of TRES merge, so each that is dropped must be named, as -1."""
    old, new = change.before or Limits(), change.after or Limits()
    settings = {
        name: written(dict.fromkeys(before, -1) | dict(after))
        for name, before, after in zip(("GrpTRES", "GrpTRESMins"), old[:2], new[:2], strict=True)
        if before != after
    }
    if old.submissions != new.submissions:
        settings["GrpSubmitJobs"] = str(-1 if new.submissions is None else new.submissions)
    return settings


def _terms(reservation: Reservation, now: int) -> dict[str, str]:
    return {
        "StartTime": "now" if reservation.start <= now else slurm_time(reservation.start),
        "EndTime": slurm_time(reservation.end),
        "Nodes": hostlist.compress(sorted(reservation.nodes)),
        "Users": reservation.users,
        "Accounts": reservation.accounts,
    }
