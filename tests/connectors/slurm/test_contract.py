"""What the connector relies on in Slurm. The simulation's fake must do as the real one does."""

import shlex
import time
from itertools import pairwise

import pytest

from tenure.connectors.slurm.commands import Slurm
from tenure.connectors.slurm.observing import observe, observe_accounting
from tenure.connectors.slurm.running import Failed
from tenure.connectors.slurm.values import (
    IGNORE_JOBS,
    MADE_BY_TENURE,
    MAINT,
    AssociationChange,
    Key,
    Limits,
    Reservation,
)
from tests.connectors.slurm.marks import ON_REAL_SLURM
from tests.labs.slurm import SlurmLab, eventually
from tests.simulation.clusters.slurm import answer_commands_with
from tests.simulation.fakes.slurm import FakeSlurm

ACCOUNT, MEMBER = Key("tides"), Key("tides", "labu1")
HOUR = 3600


def now():
    return int(time.time())


class FakeLab(SlurmLab):
    def __init__(self):
        self.fake = FakeSlurm(now, {"n1": "cpu", "n2": "cpu", "g1": "gpu"})

    def attempt(self, line, user=None):
        return self.fake.run(shlex.split(line), user or "root")


@pytest.fixture(params=["fake", pytest.param("real", marks=ON_REAL_SLURM)])
def shell(request, monkeypatch):
    if request.param == "real":
        return request.getfixturevalue("slurm")
    lab = FakeLab()
    answer_commands_with(monkeypatch, lambda command, **_: lab.fake.run(command))
    return lab


@pytest.fixture
def client(shell):
    """With the account `tides`, of which labu1 is a member."""
    client = Slurm("lab")
    account = AssociationChange(ACCOUNT, None, Limits({"cpu": 16}), "root", MADE_BY_TENURE)
    client.load([account, AssociationChange(MEMBER, None, Limits())])
    eventually(lambda: MEMBER in client.counters())
    return client


def sbatch(options=""):
    size = "--cpus-per-task=2 --time=10"
    return f"sbatch --parsable --account=tides {size} {options} '--wrap=sleep 600'"


def job_in(client, id_, state):
    return eventually(
        lambda: next((j for j in client.jobs() if (j.id, j.state) == (id_, state)), 0)
    )


def run_of(client, id_, *, is_finished):
    def find():
        runs = (run for run in client.runs(now() - HOUR) if run.id == id_ and run.amounts)
        return next((run for run in runs if run.is_finished == is_finished), None)

    return eventually(find)


def reservation(name="tenure-L1", nodes=("n1",), start=0, end=HOUR, **fields):
    held = Reservation(name, frozenset(nodes), now() + start, now() + end, "labu1", "tides")
    return held._replace(**fields)


def failure_of(act, *arguments):
    with pytest.raises(Failed) as caught:
        act(*arguments)
    return caught.value


def test_limits_merge_are_cleared_by_name_and_read_back(client):
    steps = [
        Limits({"cpu": 16}),
        Limits({"cpu": 16, "gres/gpu": 2}, {"cpu": 600}),
        Limits({"cpu": 0}, {"cpu": 600}, 0),
        Limits(),
    ]
    for before, after in pairwise(steps):
        client.modify([AssociationChange(ACCOUNT, before, after)])
        limits, parents = client.associations()
        assert (limits[ACCOUNT], limits[MEMBER], parents["tides"]) == (after, Limits(), "root")


def test_accounts_are_moved_and_removed_and_a_default_goes_with_its_association(client):
    second = Key("waves", "labu1")
    account = AssociationChange(Key("waves"), None, Limits(), "root")
    client.load([account, AssociationChange(second, None, Limits())])
    seen = observe_accounting(client)
    assert (seen.is_made_by_tenure("tides"), seen.is_made_by_tenure("waves")) == (True, False)
    assert seen.default_accounts["labu1"] == "tides"

    client.set_default_account(["labu1"], "waves")
    client.move([account._replace(parent="tides")])
    client.delete([AssociationChange(second, Limits(), None)])
    seen = observe_accounting(client)
    assert (seen.lineage("waves"), seen.default_accounts["labu1"]) == (
        ["waves", "tides", "root"],
        "",
    )
    failure_of(client.delete, [AssociationChange(second, Limits(), None)])

    client.delete([AssociationChange(ACCOUNT, Limits(), None)])
    assert {key.account for key in client.associations()[0]} == {"root"}


def test_a_reservation_reads_back_and_keeps_others_off_unless_it_is_for_maintenance(client):
    first = reservation(start=HOUR, end=2 * HOUR)
    client.reserve(None, first, now())
    assert client.reservations() == {first.name: first}
    assert "Duplicate" in str(failure_of(client.reserve, None, first._replace(nodes={"n2"}), now()))

    second = first._replace(name="tenure-L2")
    assert failure_of(client.reserve, None, second, now()).is_about_nodes
    beside = second._replace(nodes=frozenset({"n2"}))
    for stranger in (beside._replace(accounts="waves"), beside._replace(users="labu2")):
        assert failure_of(client.reserve, None, stranger, now()).is_about_people
    client.reserve(None, second := second._replace(start=first.end, end=first.end + HOUR), now())
    assert failure_of(client.reserve, first, first._replace(end=second.end), now()).is_about_nodes

    window = first._replace(name="tenure-M3", flags=frozenset({MAINT, IGNORE_JOBS}))
    client.reserve(None, window, now())
    grown = first._replace(nodes=frozenset({"n1", "n2"}), start=first.start - 60)
    client.reserve(first, grown, now())
    client.unreserve(second, now())
    assert client.reservations() == {grown.name: grown, window.name: window}


def test_a_start_that_has_passed_cannot_be_asked_for_or_moved(client):
    late = reservation(start=-HOUR)
    assert "Invalid time" in str(failure_of(client.reserve, None, late, late.start - 1))
    client.reserve(None, late, now())
    (held,) = client.reservations().values()
    assert now() - 60 < held.start <= now()
    later = held._replace(start=now() + 600)
    assert "already started" in str(failure_of(client.reserve, held, later, now()))


def test_a_job_is_listed_and_accounted_and_keeps_its_node_and_its_association(client, shell):
    id_ = shell(sbatch(), "labu1")
    job = job_in(client, id_, "RUNNING")
    assert (job.account, job.user, job.minutes, job.tres["cpu"]) == ("tides", "labu1", 10, 2)
    assert (job.end, job.reservation, job.is_under(MEMBER)) == (job.start + 600, "", True)
    run = run_of(client, id_, is_finished=False)
    assert (run.start, run.end, run.time_limit, run.amounts["cpu"]) == (job.start, None, 600, 2000)

    assert failure_of(client.reserve, None, reservation(nodes=job.nodes), now()).is_about_nodes
    client.reserve(None, reservation(nodes=job.nodes, start=660), now())
    failure_of(client.delete, [AssociationChange(MEMBER, Limits(), None)])

    shell(f"scancel {id_}")
    run = run_of(client, id_, is_finished=True)
    assert (run.elapsed, run.nodes) == (run.end - job.start, job.nodes[0])
    assert list(client.runs(None, [id_])) == [run]
    assert id_ not in [run.id for run in client.runs(run.end + 60)]


def test_a_reservation_that_jobs_name_is_cut_short_or_emptied(client, shell):
    client.reserve(None, later := reservation("tenure-L2", ["n2"], start=600), now())
    waiting = shell(sbatch("--reservation=tenure-L2"), "labu1")
    client.reserve(None, reservation(), now())
    running = shell(sbatch("--reservation=tenure-L1"), "labu1")
    job = job_in(client, running, "RUNNING")
    assert (job.nodes, job.reservation) == (["n1"], "tenure-L1")
    assert run_of(client, running, is_finished=False).reservation == "tenure-L1"
    assert job_in(client, waiting, "PENDING").reservation == "tenure-L2"
    assert "is in use" in shell.attempt("scontrol delete ReservationName=tenure-L1").stderr

    eventually(lambda: now() > job.start)
    client.unreserve(later, now())
    client.unreserve(client.reservations()["tenure-L1"], now())
    assert all(held.end <= now() for held in client.reservations().values())
    assert waiting not in [job.id for job in client.jobs()]


def test_a_suspended_account_takes_no_job_and_a_drained_node_is_out(client, shell):
    assert "Invalid account" in shell.attempt(sbatch(), "labu2").stderr
    client.modify([AssociationChange(ACCOUNT, Limits(), Limits().suspended())])
    eventually(lambda: "AssocGrpSubmitJobsLimit" in shell.attempt(sbatch(), "labu1").stderr)

    shell("scontrol update NodeName=n2 State=DRAIN Reason=broken")
    seen = observe(client)
    assert (seen.nodes["n1"], seen.nodes["n2"]) == ((["cpu"], True, False), (["cpu"], False, True))
    assert ("cpu" in seen.tracked, "normal" in seen.qos_names, seen.outage) == (True, True, None)
    client.reserve(None, reservation(nodes=["n2"]), now())
