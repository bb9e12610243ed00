"""The first sync of many accounts, beside a bare `sacctmgr load`; and passes with nothing to do.

Run as root, after `tests/labs/slurm-lab install`: python -m benchmarks.slurm
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from tests.labs.slurm import slurm_lab

USERS_EACH = 5
MOST_TIMES_BARE = 1.5
PROGRAMS = ("sacctmgr", "scontrol", "sacct", "squeue", "sinfo", "sshare", "scancel")


def members_of(account):
    return [f"u{account * USERS_EACH + n}" for n in range(USERS_EACH)]


def timed(command, **environment):
    start = time.perf_counter()
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed: {done.stdout[-500:]}{done.stderr[-500:]}")
    return time.perf_counter() - start, done.stdout


def bare_load(accounts, folder):
    lines = ["Cluster - 'lab'", "Parent - 'root'", "Account - 'tenure'", "Parent - 'tenure'"]
    lines += [f"Account - 'a{n}':GrpTRES=cpu=24:GrpTRESMins=cpu=1440" for n in range(accounts)]
    for n in range(accounts):
        lines += [f"Parent - 'a{n}'", *(f"User - '{user}'" for user in members_of(n))]
    (file := folder / "bare.cfg").write_text("\n".join(lines) + "\n")
    with slurm_lab() as lab:
        return timed(["sacctmgr", "-i", "load", f"file={file}"], SLURM_CONF=lab.conf)[0]


def site_of(accounts):
    cluster = {
        "name": "lab",
        "connector": {"kind": "slurm"},
        "resources": [{"name": "cpu", "type": "cpu", "rate": 1}],
    }
    grants = {"lab/cpu": {"amount": 24, "minutes": 1440}}
    allocations = [
        {"name": f"a{n}", "service_units": 1000, "grants": grants, "members": members_of(n)}
        for n in range(accounts)
    ]
    return {
        "clusters": [cluster],
        "users": [user for n in range(accounts) for user in members_of(n)],
        "projects": [{"name": "all", "pi": "u0", "allocations": allocations}],
    }


def counting_path(folder):
    """A PATH on which each of Slurm's commands leaves a line in the file `calls`."""
    for program in PROGRAMS:
        script = (
            f'#!/bin/sh\necho >>{folder}/calls\nPATH="{os.environ["PATH"]}" exec {program} "$@"\n'
        )
        (folder / program).write_text(script)
        (folder / program).chmod(0o755)
    return f"{folder}:{os.environ['PATH']}"


def sync(accounts, folder):
    """Seconds for the first pass and the second, and how many commands the second ran."""
    (site := folder / "site.yaml").write_text(json.dumps(site_of(accounts)))
    with slurm_lab() as lab:

        def tenure(*arguments, **environment):
            own = {"TENURE_URL": "", "TENURE_DB": str(folder / "site.db"), "SLURM_CONF": lab.conf}
            # An installed package has its bytecode.
            own |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder / "bytecode")}
            command = [sys.executable, "-m", "tenure", *arguments, "--json"]
            seconds, output = timed(command, **own, **environment)
            return seconds, json.loads(output)

        tenure("init")
        tenure("apply", str(site))
        first, made = tenure("slurm", "apply", "lab")
        idle, again = tenure("slurm", "apply", "lab", PATH=counting_path(folder))
    assert len(made["changes"]) == 1 + accounts * (1 + USERS_EACH)
    assert again["changes"] == []
    return first, idle, (folder / "calls").read_text().count("\n")


def in_new_folder(measure, accounts):
    with tempfile.TemporaryDirectory() as folder:
        return measure(accounts, Path(folder))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--accounts", type=int, default=200)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    ratios = []
    for _ in range(options.runs):
        bare = in_new_folder(bare_load, options.accounts)
        first, idle, calls = in_new_folder(sync, options.accounts)
        ratios.append(first / bare)
        print(
            f"{options.accounts} accounts: bare load {bare:.1f} s, first sync {first:.1f} s "
            f"({ratios[-1]:.2f} times); idle pass {idle:.1f} s, {calls} commands",
            flush=True,
        )
    _, idle, calls_of_few = in_new_folder(sync, 2)
    print(f"2 accounts: idle pass {idle:.1f} s, {calls_of_few} commands")
    print(f"Median: {median(ratios):.2f} times a bare load; the target is {MOST_TIMES_BARE}.")
    sys.exit(median(ratios) > MOST_TIMES_BARE or calls != calls_of_few)


if __name__ == "__main__":
    main()
