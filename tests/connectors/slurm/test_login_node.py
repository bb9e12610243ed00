"""An ordinary Unix user, with no token and no setting of her own, on a cluster just imported."""

import json
import os
import shlex
import subprocess
import sys
import uuid

import pytest

from tenure import connectors
from tenure.authority import Authority
from tests.cli.shell import words
from tests.connectors.slurm.marks import ON_REAL_SLURM
from tests.labs import as_user
from tests.labs.slurm import eventually
from tests.servers import serving

pytestmark = ON_REAL_SLURM


@pytest.fixture
def account(slurm):
    """Its name is new, since the lab's history of jobs outlives a test."""
    name = f"a{uuid.uuid4().hex[:8]}"
    slurm(f"sacctmgr -i add account {name} GrpTRES=cpu=8 GrpTRESMins=billing=60000")
    slurm(f"sacctmgr -i add user labu1 account={name}")
    slurm("sacctmgr -i add account others")
    slurm("sacctmgr -i add user labu2 account=others")
    return name


@pytest.fixture
def typed(tenure, slurm, account):
    """Gives what a user sees who types a command on the login node."""
    tenure("slurm import hpc")
    tenure("booking change hpc --open")
    settings, socket = slurm.folder / "etc/client.yaml", slurm.folder / "run/munge.sock"

    def run(line, user="labu1", status=0):
        done = subprocess.run(
            [sys.executable, as_user.__file__, user, settings, *shlex.split(line)],
            env={"PATH": "/usr/bin:/bin", "HOME": "/nonexistent", "COLUMNS": "120"},
            cwd=slurm.folder / "work",
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    with Authority(os.environ["TENURE_DB"]) as authority, serving(authority) as url:
        connectors.attach(authority)
        munge = f"{{url: '{url}', socket: {socket}}}"
        tenure.apply(
            f"clusters: [{{name: hpc, connector: {{kind: slurm, cluster: lab, munge: {munge}}}}}]"
        )
        settings.write_text(f"url: {url}\nmunge_socket: {socket}\n")
        settings.chmod(0o644)
        yield run


def test_she_sees_her_balance_learns_why_her_job_waits_and_books_gpus(
    typed, tenure, slurm, account
):
    job = slurm.submit("labu1", f"-A {account} -n 9 -t 5")
    eventually(lambda: slurm.reason(job) == "AssocGrpCpuLimit")
    assert "0 in use + 9 asked > 8" in typed(f"why --job {job}")

    booked = typed('lease create --gpus 4 --start "thu 09:00" --for 6h')
    sbatch = next(line.strip() for line in booked.splitlines() if line.startswith("  sbatch"))
    tenure.sync()
    assert "Submitted batch job" in slurm(f"{sbatch} --wrap true", "labu1")

    home = words(typed(""))
    assert f"{account} 1,000 0 288 712 active" in home
    assert "0 in use + 9 asked > 8" in home[home.index(f"{job} on hpc") + 1]
    assert f"reserved {account} labu1" in home[home.index("Leases:") + 2]
    assert not any("others" in line for line in home)


def test_she_cannot_act_as_anyone_else(typed, slurm):
    def refused(line, user="labu1"):
        return json.loads(typed(f"{line} --json", user, status=1))["error"]["code"]

    theirs = slurm.submit("labu2", "--hold")
    assert refused("lease create --user labu2 --nodes 1 --for 1h") == "forbidden"
    assert refused("token create --user labu2") == "forbidden"
    assert refused("balance others") == "forbidden"
    assert refused(f"why --job {theirs}") == "not_found"
    assert json.loads(typed("--json"))["pending"] == {"jobs": [], "more": 0, "errors": []}
    assert refused("whoami", "labu4") == "unauthenticated"
