"""Adopting a generated centre from its files: `python -m benchmarks.adoption [JOBS]`."""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tenure.formats.sacct import COMMAND

ACCOUNTS, DEPARTMENTS, USERS = 2000, 40, 10_000
YEAR = 365 * 86400
CONF = """\
PriorityDecayHalfLife=0
NodeName=n[001-780] CPUs=128 RealMemory=512000
NodeName=g[01-80] CPUs=64 RealMemory=512000 Gres=gpu:a100:4
NodeName=m[01-40] CPUs=128 RealMemory=2048000
PartitionName=DEFAULT TRESBillingWeights="CPU=1,Mem=0.25G"
PartitionName=main Nodes=n[001-700] Default=YES
PartitionName=gpu Nodes=g[01-80] TRESBillingWeights="CPU=1,Mem=0.25G,GRES/gpu=32"
PartitionName=fat Nodes=m[01-40] TRESBillingWeights="CPU=2,Mem=0.125G"
PartitionName=condo0 Nodes=n[701-740] AllowAccounts=dept0
PartitionName=condo1 Nodes=n[741-780] AllowAccounts=dept1
"""
GROUPS = ACCOUNTS - DEPARTMENTS


def groups_of(user):
    """Every other user is in two."""
    return [user % GROUPS, (user * 7 + 1) % GROUPS][: 1 + user % 2]


def dump():
    """Groups under departments. Two in three have a budget, and one user in ten has a limit."""
    lines = ["Cluster - 'centre':QOS='normal'", "Parent - 'root'"]
    lines += [f"Account - 'dept{n}':GrpTRES=cpu=20000" for n in range(DEPARTMENTS)]
    for n in range(GROUPS):
        budget = ":GrpTRESMins=billing=60000000" if n % 3 else ""
        lines += [
            f"Parent - 'dept{n % DEPARTMENTS}'",
            f"Account - 'group{n}':GrpTRES=cpu=2048,gres/gpu=16:QOS='+long'{budget}",
        ]
    for user in range(USERS):
        limit = "" if user % 10 else ":GrpTRES=cpu=256"
        for group in groups_of(user):
            lines += [f"Parent - 'group{group}'", f"User - 'user{user}':Fairshare=parent{limit}"]
    return "\n".join(lines)


def write_jobs(path, jobs):
    """A seeded year that ended two days ago. One job in ten has GPUs."""
    random_, first = random.Random(1), int(time.time()) - YEAR - 2 * 86400
    pick = random_.randrange
    with path.open("w") as file:
        print(COMMAND.split()[-1].replace(",", "|"), file=file)
        for job in range(1, jobs + 1):
            submit, user, cpus = first + job * YEAR // jobs, pick(USERS), 1 + pick(64)
            start, elapsed, gib = submit + pick(7200), pick(86400), cpus * (1 + pick(8))
            place = f"main|normal||1-00:00:00|n{1 + pick(700):03}|"
            if not job % 10:
                place = f"gpu|normal||1-00:00:00|g{1 + pick(80):02}|gres/gpu={1 + pick(4)},"
            print(
                f"centre|{job}|{job}|{submit}|{start}|{start + elapsed}|{elapsed}|COMPLETED|"
                f"group{random_.choice(groups_of(user))}|user{user}|{place}"
                f"cpu={cpus},mem={gib}G,node=1",
                file=file,
            )


def tenure(folder, line):
    """Its answer and the seconds that it took. In a terminal, it shows its progress."""
    print(f"$ tenure {line}", flush=True)
    settings = {k: v for k, v in os.environ.items() if not k.startswith("TENURE_")}
    began, before = time.perf_counter(), os.times()
    done = subprocess.run(
        [sys.executable, "-m", "tenure", *line.split(), "--json"],
        cwd=folder,
        env=settings | {"TENURE_DB": "centre.db"},
        stdout=subprocess.PIPE,
    )
    seconds = time.perf_counter() - began
    if done.returncode:
        sys.exit(done.stdout.decode())
    cpu = sum(os.times()[2:4]) - sum(before[2:4])
    print(f"  {seconds:.1f} s, and {cpu:.1f} CPU-s", flush=True)
    return json.loads(done.stdout), seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="?", type=int, default=2_000_000)
    jobs = parser.parse_args().jobs
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "slurm.conf").write_text(CONF)
        Path(folder, "dump.cfg").write_text(dump())
        write_jobs(Path(folder, "jobs.txt"), jobs)
        importing = "slurm import centre --file dump.cfg --conf slurm.conf"
        steps = ("init", importing, "usage import centre jobs.txt", "balance group1")
        (_, centre, usage, balance), seconds = zip(*(tenure(folder, s) for s in steps), strict=True)
        print(
            f"{centre['nodes']:,} nodes, {centre['accounts']:,} accounts, {centre['users']:,} "
            f"users and {usage['new']:,} jobs in {sum(seconds):.1f} s. "
            f"group1 was charged {balance['charged']} SU."
        )
        if usage["new"] != jobs or usage["unmatched"] or tenure(folder, importing)[0]["changes"]:
            sys.exit("Some jobs were not charged, or a second import changed something.")
        tenure(folder, "check")


if __name__ == "__main__":
    main()
