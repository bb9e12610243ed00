"""A server goes in the middle of its connectors' work, and another carries on.

The back ends here take each call and never answer it, which keeps a server in its pass.
"""

import json
import os
import socket
import time
from contextlib import ExitStack

import psycopg
import pytest

from tenure.contract.leases import ListLeases
from tenure.contract.requests import DenyRequest, RequestChange
from tenure.contract.users import AddUser
from tenure.store.watchdog import WRITER_LOCK
from tests.connectors.handlers.rig import Rig
from tests.labs.servers import answer, until
from tests.site import SMALL_SITE

pytestmark = pytest.mark.services

PROMISED_SECONDS = 15
N1 = {"user": "ana", "cluster": "hpc", "on": "n1", "duration": "1h"}
# It waits until the folder has an `answer`, or has gone, or its server has died.
SLURM_COMMAND = """#!/bin/sh
while [ ! -e "${0%/*}/answer" ] && [ -e "$0" ] && kill -0 $PPID; do sleep 0.5; done
exit 1
"""
EPOCHS = """
    SELECT name, epoch FROM passes JOIN clusters ON id = cluster_id
    UNION SELECT 'mail', epoch FROM mailer
"""


class SilentBackEnds:
    def __init__(self, folder, stack):
        self._programs = folder / "bin"
        self._programs.mkdir()
        for name in ("sacctmgr", "scontrol", "sacct", "squeue", "sinfo", "sshare"):
            (self._programs / name).write_text(SLURM_COMMAND)
            (self._programs / name).chmod(0o755)
        self.environment = {"PATH": f"{self._programs}:{os.environ['PATH']}"}
        port = stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
        kubeconfig = {
            "current-context": "c",
            "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
            "clusters": [{"name": "c", "cluster": {"server": f"http://127.0.0.1:{port}"}}],
            "users": [{"name": "u", "user": {"token": "none"}}],
        }
        (folder / "kubeconfig").write_text(json.dumps(kubeconfig))
        kubernetes = {"kind": "kubernetes", "kubeconfig": str(folder / "kubeconfig")}
        mail = {"host": "127.0.0.1", "port": port, "security": "none", "gather": "1s"}
        self.description = {
            "clusters": [
                {"name": "slurm", "connector": {"kind": "slurm"}},
                {"name": "k8s", "connector": kubernetes | {"namespaces": {"earth": "tides"}}},
            ],
            "users": [{"name": "ana", "email": "ana@example.org"}],
            "mail": mail | {"sender": "tenure@example.org"},
        }

    def let_slurm_fail(self):
        (self._programs / "answer").touch()


@pytest.fixture
def back_ends(tmp_path):
    with ExitStack() as stack:
        silent = SilentBackEnds(tmp_path, stack)
        stack.callback(silent.let_slurm_fail)
        yield silent


@pytest.fixture
def deployment(postgres, back_ends, deploy):
    """Its first server is in a pass of each connector and is sending mail. Its second is not."""
    deployment = deploy(postgres.new_database(), SMALL_SITE)
    site = deployment.site
    site.apply(back_ends.description)
    asked = site.call(RequestChange(allocation="tides", more="1", reason="More."))
    site.call(DenyRequest(request=asked.id, reason="No."))
    time.sleep(1.1)  # Until the notice is due.
    deployment.start(environment=back_ends.environment, clock_ahead=3600)
    until(lambda: epochs(deployment) == {"slurm": 1, "k8s": 1, "mail": 1})
    assert deployment.start(environment=back_ends.environment).get("/readyz").status == 200
    return deployment


def epochs(deployment):
    return dict(deployment.query(EPOCHS))


def claims(deployment):
    return deployment.query(
        "SELECT claimed_until FROM passes UNION ALL SELECT claimed_until FROM mailer"
    )


def wait_for_take_over(deployment, since):
    until(lambda: min(epochs(deployment).values()) > 1)
    seconds = time.monotonic() - since
    print(f"\nAll three were taken over after {seconds:.1f} s.")
    assert seconds < PROMISED_SECONDS


def test_claims_are_kept_while_their_server_lives_and_taken_over_when_it_is_killed(deployment):
    # Just after a renewal is the worst moment.
    before = claims(deployment)
    until(lambda: min(claims(deployment)) > max(before))
    assert set(epochs(deployment).values()) == {1}
    killed_at = time.monotonic()
    deployment.servers[0].kill()
    wait_for_take_over(deployment, killed_at)


def test_a_server_paused_with_the_lock_is_overtaken_and_cannot_write_when_it_wakes(
    deployment, back_ends
):
    paused, other = deployment.servers
    waiting = "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"
    with psycopg.connect(deployment.location) as in_the_way:
        in_the_way.execute("SELECT pg_advisory_xact_lock(%s)", [WRITER_LOCK])
        late = paused.send("POST", "/v1/leases", N1)
        until(lambda: deployment.query(waiting))
        paused.pause()
    paused_at = time.monotonic()

    granted = other.post("/v1/leases", **N1)
    assert granted.status == 201
    assert time.monotonic() - paused_at > 9, "The paused server never had the lock."
    wait_for_take_over(deployment, paused_at)

    paused.resume()
    # It was busy if it was still in the queue, behind a renewal.
    assert answer(late).code in ("unreachable", "busy")
    assert [lease.id for lease in deployment.site.all(ListLeases())] == [granted.body["id"]]
    back_ends.let_slurm_fail()
    until(lambda: "slurm: Another process has taken over" in paused.log)
    assert paused.post("/v1/leases", **N1 | {"on": "n2"}).status == 201


def test_each_pass_runs_in_one_server_and_handlers_go_on_without_it(postgres, deploy, tmp_path):
    deployment = deploy(postgres.new_database(), SMALL_SITE)
    site = deployment.site
    rig = Rig(site, tmp_path / "handlers")
    rig.connect()
    servers = [deployment.start() for _ in range(3)]

    def passes_at_rest():
        done = "SELECT epoch FROM passes WHERE claimed_until = 0 AND (schedule->>'seen')::int ="
        until(lambda: deployment.query(f"{done} (SELECT max(seq) FROM journal)"))
        time.sleep(0.6)  # Each server has looked twice more.
        return epochs(deployment)["hpc"]

    before = passes_at_rest()
    for name in ("dee", "eve", "fay"):
        site.call(AddUser(name=name))
        after = passes_at_rest()
    # Nine, if each ran its own. One that looks at the same moment as another may follow it.
    assert 3 <= after - before <= 5

    for node, server in zip(("n1", "n2", "n3"), servers, strict=True):
        lease = site.lease(on=node)
        until(lambda lease=lease: site.show(lease).state == "active")
        server.kill()
    assert (len(rig.calls("create")), len(rig.live()), rig.overlaps()) == (3, 3, "")
