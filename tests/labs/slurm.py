"""A throw-away Slurm cluster on loopback, as its users and administrators would drive it."""

import os
import shlex
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

_SCRIPT = Path(__file__).with_name("slurm-lab")


def eventually(condition, seconds=30):
    """Its value, once that is true. Slurm has no way to wait for anything but by asking."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Still false after {seconds} s"
        time.sleep(0.2)
    return value


class SlurmLab:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.conf = str(self.folder / "etc/slurm.conf")

    def control(self, verb):
        subprocess.run([_SCRIPT, verb, self.folder], check=True)

    def attempt(self, line, user=None):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("SLURM_")}
        return subprocess.run(
            shlex.split(line),
            capture_output=True,
            text=True,
            env=inherited | {"SLURM_CONF": self.conf, "SLURM_TIME_FORMAT": "%s"},
            cwd=self.folder / "work",
            **({"user": user, "group": user, "extra_groups": []} if user else {}),
        )

    def __call__(self, line, user=None):
        done = self.attempt(line, user)
        assert done.returncode == 0, done.stderr + done.stdout
        return done.stdout.strip()

    @staticmethod
    def local_time(seconds):
        return time.strftime("%Y-%m-%dT%H:%M:%S", time.localtime(seconds))

    def association(self, account, fields="GrpTRES,GrpTRESMins", user="", partition=""):
        """The fields, joined by `|`; or None if there is no such association."""
        start = f"{account}|{user}|{partition}|"
        rows = self(f"sacctmgr -nP show assoc WOPLimits format=Account,User,Partition,{fields}")
        found = (row.removeprefix(start) for row in rows.splitlines() if row.startswith(start))
        return next(found, None)

    def members(self, account):
        return sorted(self(f"sacctmgr -nP show assoc account={account} format=User").split())

    def reservation(self, name):
        for line in self("scontrol -o show reservation").splitlines():
            if line.startswith(f"ReservationName={name} "):
                return dict(word.split("=", 1) for word in line.split())
        return None

    def submit(self, user, options, seconds=600):
        return self(f"sbatch --parsable {options} --wrap 'sleep {seconds}'", user)

    def run(self, user, options, seconds=600):
        """Submit a job, and wait until accounting knows that it has started."""
        job = self.submit(user, options, seconds)
        eventually(lambda: self.accounted(job, "AllocTRES"))
        return job

    def may_submit(self, user, options):
        return self.attempt(f"sbatch --test-only {options} --wrap true", user).returncode == 0

    def reason(self, job):
        return self(f"squeue -h -j {job} -o %r")

    def accounted(self, job, field):
        return self(f"sacct -nXP -j {job} -o {field}")

    def wait_for_end(self, job, seconds=30):
        eventually(lambda: self.accounted(job, "End").isdigit(), seconds)
        eventually(lambda: job not in self("squeue -h -o %A").split())

    def cancel(self, job):
        self(f"scancel {job}")
        self.wait_for_end(job)

    def roll_up_as_earlier(self, job, hours):
        """sreport leaves out the present hour, so a finished job is moved back in the database."""
        back = hours * 3600
        times = ", ".join(f"time_{t} = time_{t} - {back}" for t in ("eligible", "start", "end"))
        first = int(time.time()) // 3600 * 3600 - back - 3600
        self(
            f"mariadb --no-defaults --socket={self.folder}/db/sock slurm_acct_db -e '"
            f"update lab_job_table set {times} where id_job = {job}; "
            f"update lab_event_table set time_start = {first} order by time_start limit 1'"
        )
        self(f"sacctmgr -i rollup {self.local_time(first)} {self.local_time(first + 7200)}")

    def reset(self):
        """Back to a cluster with no jobs, reservations or accounts. History stays."""
        if jobs := self("squeue -h -o %A").split():
            self(f"scancel {' '.join(jobs)}")
            eventually(lambda: not self("squeue -h") + self("sacct -anX -s PD,R -S now"))
        for line in self("scontrol -o show reservation").splitlines():
            if line.startswith("ReservationName="):
                self.attempt(f"scontrol delete {line.split()[0]}")
        if drained := self("sinfo -h -t drain -o %N"):
            self(f"scontrol update NodeName={drained} State=RESUME")
        if users := set(self("sacctmgr -nP show user format=User").split()) - {"root", "labadmin"}:
            self(f"sacctmgr -i delete user {','.join(users)}")
        if accounts := set(self("sacctmgr -nP show account format=Account").split()) - {"root"}:
            self(f"sacctmgr -i delete account {','.join(accounts)}")


@contextmanager
def slurm_lab():
    # Not under TMPDIR: the lab's users must reach it, and its sockets need short paths.
    with tempfile.TemporaryDirectory(prefix="tenure-slurm-", dir="/tmp") as folder:
        lab = SlurmLab(folder)
        lab.control("up")
        try:
            yield lab
        finally:
            lab.control("down")
