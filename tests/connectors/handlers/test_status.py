"""Vanished and orphaned machines."""

import pytest

from tenure.contract.leases import ReleaseLease, ShowLease
from tenure.contract.provisioning import RunAction
from tenure.core.refusal import Unreachable
from tests.connectors.handlers.rig import HANDLER
from tests.labs.slurm import eventually

pytestmark = pytest.mark.services


@pytest.fixture
def survey(site, rig):
    rig.connect(status=HANDLER)

    def next_survey():
        site.advance(minutes=1)
        rig.settle()

    return next_survey


def test_a_vanished_machine_is_created_again(site, rig, survey):
    lease, other = rig.running(nodes=1, id="vm"), rig.running(nodes=1, id="other")
    (rig.folder / "live/vm@n1").unlink()
    survey()
    assert rig.live() == ["other@n2", "vm@n1"]
    assert "found missing" in site.show(lease).notes[-1]
    assert rig.outcomes(other) == [("create", "done")]
    assert "other" not in [call["id"] for call in rig.calls("status")]


def test_a_vanished_machine_that_cannot_be_created_again_stops_costing(site, rig, survey):
    lease = rig.running(on="n1", id="vm")
    site.advance(minutes=29)
    (rig.folder / "live/vm@n1").unlink()
    rig.before("create", "exit 1")
    survey()
    assert (site.show(lease).state, site.show(lease).end_reason) == ("ended", "failed")
    assert 4 <= site.show(lease).charged < 4.1


def test_a_status_handler_that_fails_finds_nothing_missing(site, rig, survey):
    lease = rig.running(nodes=1, id="vm")
    rig.before("list", "exit 1")
    rig.before("status", "exit 1")
    survey()
    assert (site.show(lease).version, rig.outcomes(lease)) == (lease.version, [("create", "done")])
    assert rig.status().errors == [
        "machine vm: The status handler failed: it exited with status 1."
    ]
    assert rig.status().not_enforced[0].startswith("No orphaned machine can be found.")


def test_a_status_that_hangs_delays_no_other_and_is_not_asked_again_meanwhile(site, rig):
    for id_ in ("hung", "vm"):
        rig.running(nodes=1, id=id_)
    rig.connect(status=HANDLER, status_every="1s")
    for question, id_ in (("list", "all"), ("status", "hung")):
        rig.before(question, "gate")
        rig.close_gate(id_)

    def is_back():
        site.advance(seconds=1)
        rig.one_pass()
        return "vm@n2" in rig.live() and not site.call(ShowLease(lease="vm")).pending

    for _ in range(2):
        (rig.folder / "live/vm@n2").unlink()
        eventually(is_back)
    assert "machine hung: Its handler has not answered yet." in rig.status().errors
    asked = [call["id"] for call in rig.calls("status")]
    assert (asked.count(None), asked.count("hung")) == (1, 1)
    for id_ in ("all", "hung"):
        rig.open_gate(id_)


def test_a_machine_that_seems_missing_while_its_lease_changes_is_left_alone(site, rig, survey):
    lease = rig.running(nodes=1, id="vm")
    rig.before("list", "exit 1")
    rig.before("status", "gate; exit 3")
    rig.close_gate("vm")
    site.advance(minutes=1)
    rig.one_pass()
    rig.wait_at_gate("vm")
    site.call(RunAction(lease="vm", action="reboot"))
    rig.open_gate("vm")
    rig.wait_for_handlers()
    assert site.show(lease).pending == "reboot"


def test_the_orphan_of_an_ended_lease_is_deleted_and_any_other_only_reported(site, rig, survey):
    rig.running(nodes=1, id="old")
    site.call(ReleaseLease(lease="old"))
    rig.settle()
    for name in ("old@n1", "stranger@n2"):
        (rig.folder / "live" / name).touch()
    survey()
    assert rig.live() == ["stranger@n2"]
    (error,) = rig.status().errors
    assert error.startswith("machine 'stranger': It is an orphan")


def test_an_observer_reports_both_and_runs_nothing_but_status(site, rig, survey):
    rig.connect(status=HANDLER, mode="observe")
    site.call(ReleaseLease(lease=site.lease(nodes=1, id="old").id))
    (rig.folder / "live/old@n1").touch()
    assert site.lease(nodes=1, id="vm").state == "active"
    survey()
    status = rig.status()
    assert (status.ok, status.mode, status.drift) == (True, "observe", 2)
    assert status.not_enforced == [
        "machine vm: It is not there.",
        "machine old: It is an orphan of a lease that ended.",
    ]
    assert {call["operation"] for call in rig.calls()} == {"status"}


def test_a_survey_whose_findings_cannot_be_stored_delays_no_other(site, rig, survey, monkeypatch):
    def lose_the_database(*_):
        raise Unreachable("The database is out of reach.")

    rig.running(nodes=1, id="vm")
    with monkeypatch.context() as patch:
        patch.setattr("tenure.authority.provisioning.surveys.store_survey", lose_the_database)
        survey()
    (rig.folder / "live/vm@n1").unlink()
    survey()
    assert rig.live() == ["vm@n1"]
