"""Slurm with its users, its administrator and its faults."""

import shlex
import subprocess
from subprocess import CompletedProcess
from types import SimpleNamespace

from tenure.connectors.slurm import running
from tests.simulation.auditor import SU
from tests.simulation.clusters.cluster import Cluster
from tests.simulation.fakes.slurm import FakeSlurm
from tests.simulation.faults import Fault
from tests.simulation.topology import ALLOCATIONS, USERS

_THE_SITES_OWN = """Account - 'staff':GrpTRES='cpu=12'
Parent - 'staff'
User - 'ana'
User - 'dev'"""
_SILENT = {
    "slurmdbd": "slurm_persist_conn_open_without_init: failed to open persistent connection",
    "slurmctld": "Unable to contact slurm controller (connect failure)",
}
_TIMED_OUT = "Socket timed out on send/recv operation"
# The longest that slurmctld takes to deliver what it has kept for slurmdbd.
_MOST_LAG = 9 * 60
_TIME_TO_STOP = 5 * 60


def answer_commands_with(patch, run):
    patch.setattr(running, "subprocess", SimpleNamespace(**vars(subprocess) | {"run": run}))


class SlurmCluster(Cluster):
    def __init__(self, simulation, name, patch):
        super().__init__(simulation, name, patch)
        partitions = dict.fromkeys(self.nodes, "cpu")
        self.slurm = FakeSlurm(simulation.true_time, partitions, self.chance.choice([0, 14, 30]))
        self.slurm.accounts.load(_THE_SITES_OWN)
        self._down, self._heard_by, self._old_usage = None, 0, []
        answer_commands_with(patch, self._answer)
        patch.setattr(running.Runner, "_environment", lambda _: {})

    def work(self):
        choice = self.chance.choice
        if (jobs := self.slurm.in_state("PENDING", "RUNNING")) and self.chance.random() < 0.2:
            self._type(f"scancel {choice(jobs).id}")
            return
        user, account, options = choice(USERS), choice([*ALLOCATIONS, "staff"]), ""
        if self.leases and self.chance.random() < 0.6:
            lease, names = choice(self.leases), self.simulation.auditor.names
            user, account = names[lease.user_id], names[lease.allocation_id]
            options = f"--reservation=tenure-{lease.id}"
        options += f" --cpus-per-task={choice([1, 2, 8])} --time={choice([5, 30, 120])}"
        seconds = choice([3, 100, 700, 10_000])
        self._type(f"sbatch --account={account} {options} '--wrap=sleep {seconds}'", user)

    def catch_up(self):
        self.slurm.catch_up()
        if self._down != "slurmdbd" and self.simulation.now >= self._heard_by:
            self.slurm.unheard_from = float("inf")

    def disturb(self):
        node = self.chance.choice(self.nodes)
        if self._down and self.chance.random() < 0.2:
            self.heal()
        elif not self._down and self.strikes(Fault.OUTAGE):
            self._down = self.chance.choice(list(_SILENT))
            if self._down == "slurmdbd":
                self._fall_behind()
        if self.slurm.unheard_from > self.simulation.now and self.strikes(Fault.LATE_USAGE):
            self._fall_behind()
        if self.strikes(Fault.NODE_LOSS):
            state = self.chance.choice(["DOWN", "DRAIN"])
            self._type(f"scontrol update NodeName={node} State={state} Reason=broken")
        elif node in self.slurm.out and self.chance.random() < 0.2:
            self._type(f"scontrol update NodeName={node} State=RESUME")
        if self.strikes(Fault.HAND_EDIT):
            self._type(self._hand_edit(node))

    def heal(self):
        if self._down == "slurmdbd":
            self._fall_behind()
        self._down = None

    def finish_work(self):
        """Asked whether so many members are really to lose access, the administrator says yes."""
        errors = [change.error or "" for change in self.report.changes] if self.report else []
        if any("members would lose access" in error for error in errors):
            self.simulation.note("The administrator forces a pass")
            server = self.simulation.any_server()
            self.simulation.act_as(server, self, lambda: self.run_pass(server, force=True))

    def stop_all_work(self):
        for job in reversed(self.slurm.in_state("PENDING", "RUNNING")):
            self._type(f"scancel {job.id}")

    def check_freed(self, lease):
        """One that Slurm never confirmed is freed at once, and the next pass makes up for that."""
        for job in self.slurm.in_state("RUNNING"):
            is_left = job.reservation == f"tenure-{lease.id}" and job.start < lease.end
            self.simulation.require(not is_left, f"{lease.id} was freed while job {job.id} ran.")

    def differences(self):
        yield from super().differences()
        yield from self.complaints()
        yield from self._in_reservations()
        yield from self._in_accounts()
        yield from self._in_charges()

    def _answer(self, command, **_):
        simulation, program = self.simulation, command[0]
        simulation.meanwhile()
        simulation.acting.check_alive()
        if self._down == ("slurmdbd" if program in ("sacct", "sacctmgr") else "slurmctld"):
            return CompletedProcess(command, 1, "", _SILENT[self._down])
        if program == "scancel" or {"-i", "create", "update", "delete"}.intersection(command):
            return self._change(command)
        done = self.slurm.run(command)
        if program == "sacct":
            self._old_usage.append(done.stdout.partition("\n")[2])
            if self.strikes(Fault.REPEATED_USAGE):
                done.stdout += self.chance.choice(self._old_usage)
        return done

    def _change(self, command):
        simulation, before = self.simulation, self._the_sites_own()
        simulation.note(f"  {shlex.join(word for word in command if 'file=' not in word)}")
        done = timed_out = CompletedProcess(command, 1, "", _TIMED_OUT)
        if "load" in command and self.strikes(Fault.PARTIAL_APPLICATION):
            with open(command[-1].removeprefix("file="), "r+") as file:  # noqa: PTH123
                lines = file.readlines()
                file.truncate(len("".join(lines[: self.chance.randint(1, len(lines))])))
            self.slurm.run(command)
        elif not self.strikes(Fault.LOST_REQUEST):
            done = self.slurm.run(command)
        if done.returncode:
            simulation.note(f"    {done.stderr.strip()}")
        simulation.require(self._the_sites_own() == before, f"{command} changed the site's own.")
        simulation.acting.may_crash(Fault.CRASH_AFTER_ACTING)
        if self.strikes(Fault.LOST_REPLY):
            if self.chance.random() < 0.5:
                raise subprocess.TimeoutExpired(command, 120)
            return timed_out
        return done

    def _the_sites_own(self):
        accounts = [own for own in self.slurm.accounts.associations.items() if "staff" in own[0]]
        return repr((accounts, self.slurm.reservations.get("course")))

    def _fall_behind(self):
        self.slurm.unheard_from = min(self.slurm.unheard_from, self.simulation.now)
        self._heard_by = self.simulation.now + self.chance.randint(1, _MOST_LAG)

    def _hand_edit(self, node):
        choice, account = self.chance.choice, self.chance.choice(ALLOCATIONS)
        soon = running.slurm_time(self.simulation.now + choice([60, 600, 7200]))
        edits = [
            f"sacctmgr -i modify account where name={account} set GrpTRES=cpu=3",
            f"sacctmgr -i modify account where name={account} set GrpSubmitJobs={choice([0, -1])}",
            f"sacctmgr -i modify account where name={account} set parent=root",
            f"sacctmgr -i delete user where name={choice(USERS)} account={account}",
            f"sacctmgr -i delete account where name={account}",
            "scontrol create reservation ReservationName=course Users=root StartTime=now "
            f"EndTime={soon} Nodes={node}",
        ]
        if self.slurm.reservations:
            named = f"ReservationName={choice(list(self.slurm.reservations))}"
            changes = (f"EndTime={soon}", f"Nodes={node}", "Flags+=MAINT")
            edits += [f"scontrol update {named} {change}" for change in changes]
            edits += [f"scontrol delete {named}"] * 2
        return choice(edits)

    def _type(self, line, user="root"):
        done = self.slurm.run(shlex.split(line), user)
        self.simulation.note(f"{user}$ {line} -> {(done.stderr or done.stdout).strip()}")

    def _in_reservations(self):
        now, wanted = self.simulation.now, {}
        for lease in self.leases:
            if lease.placement.nodes and lease.state != "ending":
                term = max(lease.start, now), lease.end
                wanted[f"tenure-{lease.id}"] = sorted(lease.placement.nodes), *term
                if lost := self.slurm.out.keys() & set(lease.placement.nodes) - self._busy(lease):
                    yield f"{lease.id} pays for {sorted(lost)}, which Slurm has out of service."
        held = {
            name: (sorted(r.nodes), max(r.start, now), r.end)
            for name, r in self.slurm.reservations.items()
            # That of a lease which has lost all of its nodes is kept for when they come back.
            if name.startswith("tenure-L") and r.end > now
            if name in wanted or not (self._is_short(name) and r.nodes <= self.slurm.out.keys())
        }
        for name in sorted(wanted | held):
            if wanted.get(name) != held.get(name):
                yield f"{name} should be {wanted.get(name)}, and is {held.get(name)}."

    def _busy(self, lease):
        running = self.slurm.in_state("RUNNING")
        return {job.node for job in running if job.reservation == f"tenure-{lease.id}"}

    def _is_short(self, name):
        return any(name == f"tenure-{lease.id}" and lease.short for lease in self.leases)

    def _in_accounts(self):
        auditor, associations = self.simulation.auditor, self.slurm.accounts.associations
        for id_, name, status in auditor.query("SELECT id, name, status FROM allocations"):
            if not (account := associations.get((name, ""))) or account.parent != "tenure":
                yield f"The account {name} is missing or misplaced."
                continue
            is_open = account.submissions != 0
            if is_open and (status != "active" or auditor.charged(name) >= auditor.granted(name)):
                yield f"The account {name} should be suspended."
            most_spent = auditor.committed(name) + auditor.owed_by_pods(name, self.simulation.now)
            if not is_open and status == "active" and most_spent < auditor.granted(name):
                yield f"The account {name} should not be suspended."
            if is_open and account.at_once.get("cpu", 0) != self.simulation.topology.grants[name]:
                yield f"The account {name} has the limits {account.at_once}."
            active = "SELECT user_id FROM members WHERE allocation_id = ? AND status = 'active'"
            members = {auditor.names[user] for (user,) in auditor.query(active, id_)}
            own = ((user, associations.get((name, user))) for user in USERS)
            admitted = {user for user, limits in own if limits and limits.submissions != 0}
            if is_open and admitted != members:
                yield f"{name} admits {sorted(admitted)}, but its members are {sorted(members)}."

    def _in_charges(self):
        """To the millionth, give or take the rounding of one."""
        rows = self.simulation.auditor.query("SELECT id, charged, held FROM jobs")
        recorded = {id_: (charged, held) for id_, charged, held in rows}
        if len(recorded) < len(rows):
            yield "A job is recorded twice."
        for job in (job for job in self.slurm.jobs if job.start and job.account in ALLOCATIONS):
            charged, held = recorded.get(job.id, (None, None))
            if charged is None:
                yield f"Job {job.id} is not recorded."
            elif job.end:
                per_second = job.cpus * self.simulation.topology.rate * SU / 3600
                least, most = (per_second * seconds for seconds in self._seconds_to_charge(job))
                if held or not least - 1 <= charged <= most + 1:
                    yield f"Job {job.id} costs {least:.0f} to {most:.0f}: {charged=}, {held=}."

    def _seconds_to_charge(self, job):
        """The least and the most, which differ only in a lease."""
        if not job.reservation:
            return job.end - job.start, job.end - job.start
        lease = self.simulation.auditor.leases[job.reservation.removeprefix("tenure-")]
        last = lease.placement, lease.since, lease.end + _TIME_TO_STOP
        # The records do not say which of an earlier run's holdings lasted to its end.
        earlier = [(h, a, b + _TIME_TO_STOP) for h, a, b in lease.past if b <= lease.start]
        least = _seconds_outside(job, [*lease.past, *earlier, last]) - self.simulation.worst_skew
        return least, _seconds_outside(job, [*lease.past, last])


def _seconds_outside(job, holdings):
    seconds = set(range(job.start, job.end))
    for held, start, end in holdings:
        if job.node in held.nodes:
            seconds.difference_update(range(max(start, job.start), min(end, job.end)))
    return len(seconds)
