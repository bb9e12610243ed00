"""Slurm's commands, answered from memory. tests/connectors/slurm/test_contract.py keeps it true."""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from subprocess import CompletedProcess

from tenure.core import hostlist
from tests.simulation.fakes.slurm_accounts import Accounts, Error, settings_in

CPUS = 8
_CONFIG = """AccountingStorageEnforce = associations,limits,safe
AccountingStorageTRES = cpu,mem,energy,node,billing,fs/disk,vmem,pages,gres/gpu,gres/gpu:a100
ClusterName = lab
"""
_BAD_TIME = "Invalid time specified"
_NO_ASSOCIATION = "Invalid account or account/partition combination specified"


@dataclass
class Reservation:
    name: str
    nodes: frozenset = frozenset()
    start: int = 0
    end: int = 0
    users: str = ""
    accounts: str = ""
    flags: frozenset = frozenset()

    def meets(self, start, end):
        return self.start < end and start < self.end

    def admits(self, user, account):
        named = ((self.users, user), (self.accounts, account))
        return all(not names or name in names.split(",") for names, name in named)


@dataclass
class Job:
    id: str
    user: str
    account: str
    reservation: str
    cpus: int
    time_limit: int
    needs_seconds: int
    submit: int
    state: str = "PENDING"
    node: str = ""
    start: int | None = None
    end: int | None = None


@dataclass
class FakeSlurm:
    clock: object
    # Each node's partition. The default is `cpu`.
    partitions: dict
    # How long after its reservation's end a job is stopped.
    stops_after: int = 0
    # slurmdbd has heard nothing of jobs from this time on.
    unheard_from: float = float("inf")
    accounts: Accounts = field(default_factory=Accounts)
    reservations: dict = field(default_factory=dict)
    jobs: list = field(default_factory=list)
    # The state of each node that is down or drained.
    out: dict = field(default_factory=dict)

    def run(self, command, user="root"):
        program, *words = command
        self.catch_up()
        try:
            printed = self._sbatch(words, user) if program == "sbatch" else self._do(program, words)
        except Error as error:
            return CompletedProcess(command, 1, "", f"{program}: error: {error}\n")
        return CompletedProcess(command, 0, printed or "", "")

    def catch_up(self):
        now = self.clock()
        for job in self.in_state("RUNNING"):
            ends = {
                job.start + job.time_limit: "TIMEOUT",
                job.start + job.needs_seconds: "COMPLETED",
            }
            if job.reservation:
                ends[self.reservations[job.reservation].end + self.stops_after] = "TIMEOUT"
            if (end := min(ends)) <= now:
                job.state, job.end = ends[end], end
        for name in [name for name, held in self.reservations.items() if held.end <= now]:
            for job in self.in_state("PENDING"):
                if job.reservation == name:
                    self._end(job, "CANCELLED")
            if not self._is_in_use(name):
                del self.reservations[name]
        for job in self.in_state("PENDING"):
            if node := next((n for n in self.partitions if self._may_start(job, n, now)), None):
                job.state, job.node, job.start = "RUNNING", node, now

    def in_state(self, *states):
        return [job for job in self.jobs if job.state in states]

    def _do(self, program, words):
        if program == "sacctmgr":
            in_use = {(job.account, job.user) for job in self.in_state("PENDING", "RUNNING")}
            if "load" in words:
                return self.accounts.load(Path(settings_in(words)["file"]).read_text())
            return self.accounts.run(words, in_use)
        return getattr(self, f"_{program}")(words)

    def _scontrol(self, words):
        verb, *rest = (word for word in words if not word.startswith("-"))
        settings = settings_in(rest)
        if verb == "show":
            return {"config": _CONFIG, "reservation": self._shown_reservations()}[rest[0]]
        if "NodeName" in settings:
            return self._set_state(settings["NodeName"], settings["State"])
        name = settings.pop("ReservationName")
        if verb == "create":
            if name in self.reservations:
                raise Error("Duplicate reservation name")
            return self._store(Reservation(name), settings)
        if name not in self.reservations:
            raise Error("Requested reservation is invalid")
        if verb == "update":
            return self._store(self.reservations[name], settings)
        if self._is_in_use(name):
            raise Error("Requested reservation is in use")
        del self.reservations[name]
        return None

    def _store(self, old, settings):
        new, now, is_new = replace(old), self.clock(), old.name not in self.reservations
        for key, value in settings.items():
            if key == "StartTime":
                if not is_new and old.start <= now:
                    raise Error("Reservation already started")
                new.start = self._time(value, 600 if is_new else 60)
            elif key == "EndTime":
                new.end = self._time(value, 60)
            elif key == "Nodes":
                new.nodes = frozenset(hostlist.expand(value))
            elif key.startswith("Flags"):
                flags = frozenset(value.split(","))
                new.flags = new.flags - flags if key == "Flags-" else new.flags | flags
            else:
                setattr(new, {"Users": "users", "Accounts": "accounts"}[key], value)
        self._check(new)
        self.reservations[new.name] = new

    def _check(self, new):
        if new.start >= new.end:
            raise Error(_BAD_TIME)
        if not new.nodes <= self.partitions.keys():
            raise Error("Invalid node name specified")
        users, accounts = (names.split(",") for names in (new.users, new.accounts))
        if not all(self.accounts.has(account, user) for account in accounts for user in users):
            raise Error(_NO_ASSOCIATION)
        for other in self.reservations.values():
            may_overlap = other.name == new.name or {"MAINT", "OVERLAP"} & (new.flags | other.flags)
            if not may_overlap and other.nodes & new.nodes and other.meets(new.start, new.end):
                raise Error("Requested reservation overlaps with another reservation")
        for job in () if "IGNORE_JOBS" in new.flags else self.in_state("RUNNING"):
            is_in_the_way = job.node in new.nodes and job.start + job.time_limit > new.start
            if is_in_the_way and job.reservation != new.name:
                raise Error("Requested nodes are busy")

    def _time(self, text, most_ago):
        if text == "now":
            return self.clock()
        if (time := _seconds(text)) < self.clock() - most_ago:
            raise Error(_BAD_TIME)
        return time

    def _shown_reservations(self):
        return "".join(
            f"ReservationName={held.name} StartTime={held.start} EndTime={held.end} "
            f"Nodes={hostlist.compress(sorted(held.nodes))} "
            f"Flags={','.join([*sorted(held.flags), 'SPEC_NODES'])} "
            f"Users={held.users or '(null)'} Accounts={held.accounts or '(null)'}\n"
            for held in self.reservations.values()
        )

    def _set_state(self, node, state):
        self.out.pop(node, None)
        if state != "RESUME":
            self.out[node] = {"DOWN": "down", "DRAIN": "drained"}[state]
        for job in self.in_state("RUNNING") if state == "DOWN" else ():
            if job.node == node:
                self._end(job, "NODE_FAIL")

    def _sinfo(self, _):
        return "".join(
            f"{node}|{partition}{'*' * (partition == 'cpu')}|{self.out.get(node, 'idle')}\n"
            for node, partition in self.partitions.items()
        )

    def _sbatch(self, words, user):
        options = settings_in(words)
        account, name = options["--account"], options.get("--reservation", "")
        if not self.accounts.has(account, user):
            raise Error(_NO_ASSOCIATION)
        if any(own.submissions == 0 for own in self.accounts.over(account, user)):
            raise Error("AssocGrpSubmitJobsLimit")
        held = self.reservations.get(name)
        if name and not (held and held.end > self.clock() and held.admits(user, account)):
            raise Error("Access denied to requested reservation")
        size = int(options["--cpus-per-task"]), 60 * int(options["--time"])
        seconds = int(options["--wrap"].removeprefix("sleep "))
        id_ = str(len(self.jobs) + 1)
        self.jobs.append(Job(id_, user, account, name, *size, seconds, self.clock()))
        self.catch_up()
        return id_

    def _may_start(self, job, node, now):
        if node in self.out or self.partitions[node] != "cpu":
            return False
        running = self.in_state("RUNNING")
        in_account = job.cpus + sum(other.cpus for other in running if other.account == job.account)
        limits = self.accounts.over(job.account, job.user)
        if any(in_account > own.at_once.get("cpu", in_account) for own in limits):
            return False
        if job.cpus + sum(other.cpus for other in running if other.node == node) > CPUS:
            return False
        if own := self.reservations.get(job.reservation):
            return node in own.nodes and own.start <= now < own.end
        others = self.reservations.values()
        return not any(node in r.nodes and r.meets(now, now + job.time_limit) for r in others)

    def _scancel(self, words):
        options = settings_in(words)
        for job in self.in_state(*options.get("--state", "PENDING,RUNNING").split(",")):
            if job.id in words or job.reservation == options.get("--reservation"):
                self._end(job, "CANCELLED")

    def _end(self, job, state):
        job.state, job.end = state, self.clock()

    def _is_in_use(self, name):
        return any(job.reservation == name for job in self.in_state("PENDING", "RUNNING"))

    def _squeue(self, words):
        fields = [name.removesuffix(":|") for name in _after("-O", words).split(",")]
        rows = (
            _described(job)
            | {
                "UserName": job.user,
                "StartTime": job.start or "N/A",
                "EndTime": job.start + job.time_limit if job.start else "N/A",
                "TimeLimit": f"{job.time_limit // 60}:00",
                "tres-alloc": _tres(job),
                "Dependency": "(null)",
                "Reason": "None" if job.start else "Resources",
            }
            for job in self.in_state("PENDING", "RUNNING")
        )
        return "".join("".join(f"{row[name]}|" for name in fields) + "\n" for row in rows)

    def _sacct(self, words):
        fields, rows = _after("-o", words).split(","), []
        since = _seconds(_after("-S", words)) if "-S" in words else 0
        for job in self.jobs:
            if not job.start or job.start >= self.unheard_from:
                continue
            end = job.end if job.end and job.end < self.unheard_from else None
            is_named = "-j" not in words or job.id in _after("-j", words).split(",")
            if is_named and (end or since) >= since:
                rows.append(self._accounted(job, end))
        lines = (fields, *([str(row[name]) for name in fields] for row in rows))
        return "".join("|".join(line) + "\n" for line in lines)

    def _accounted(self, job, end):
        return _described(job) | {
            "Cluster": "lab",
            "JobIDRaw": job.id,
            "User": job.user,
            "State": job.state if end else "RUNNING",
            "Submit": job.submit,
            "Start": job.start,
            "End": end or "Unknown",
            "ElapsedRaw": (end or self.clock()) - job.start,
            "Timelimit": f"{job.time_limit // 3600:02}:{job.time_limit // 60 % 60:02}:00",
            "AllocTRES": _tres(job),
            "ReservationId": "1" if job.reservation else "",
        }

    def _sshare(self, _):
        lines, now = [], self.clock()
        for account, user in self.accounts.associations:
            own = [
                j for j in self.jobs if j.start and j.account == account and user in ("", j.user)
            ]
            used = sum(job.cpus * ((job.end or now) - job.start) for job in own)
            ahead = sum(j.cpus * (j.start + j.time_limit - now) for j in own if not j.end)
            lines.append(f"{account}|{user}||cpu={used // 60}|cpu={ahead // 60}\n")
        return "".join(lines)


def _described(job):
    return {
        "JobID": job.id,
        "State": job.state,
        "Account": job.account,
        "Partition": "cpu",
        "QOS": "normal",
        "Reservation": job.reservation,
        "NodeList": job.node,
    }


def _tres(job):
    return f"billing={job.cpus},cpu={job.cpus},mem={100 * job.cpus}M,node=1"


def _after(option, words):
    return words[words.index(option) + 1]


def _seconds(text):
    return int(datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp())
