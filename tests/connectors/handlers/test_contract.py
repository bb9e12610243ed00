"""What the connector relies on in a handler. The simulation's fake must do as handler.sh does."""

from functools import partial

import pytest

from tenure.authority.provisioning.registry import Command
from tenure.connectors.handlers.process import execute
from tenure.connectors.handlers.running import answer_in
from tenure.connectors.handlers.surveying import NOT_THERE
from tests.connectors.handlers.rig import HANDLER, Rig
from tests.simulation.fakes.handlers import FakeHandlers


@pytest.fixture(params=["fake", "real"])
def run(request, tmp_path):
    if request.param == "fake":
        handler = FakeHandlers().execute
    else:
        handler = partial(execute, Command(HANDLER, str(Rig(None, tmp_path).folder), 60))

    def run(operation, id_="L1", node="n1"):
        hardware = {"nodes": [node], "resources": {f"/cluster0/{node}/cpu": 1000}}
        return handler({"id": id_, "operation": operation, **hardware})

    return run


def listed(run):
    return answer_in(run("status", None).stdout)["leases"]


def test_creating_and_deleting_can_be_repeated_and_status_tells_of_each(run):
    assert (run("status").status, listed(run)) == (NOT_THERE, [])
    made = [run("create"), run("create"), run("create", "L2")]
    assert [answer_in(ended.stdout)["name"] for ended in made] == ["vm-L1", "vm-L1", "vm-L2"]
    assert (run("status").error, run("reboot").error, listed(run)) == (None, None, ["L1", "L2"])
    assert (run("delete").error, run("delete").error) == (None, None)
    assert (run("status").status, listed(run)) == (NOT_THERE, ["L2"])


@pytest.mark.parametrize("change", ["modify", "undo"])
def test_a_change_moves_an_instance_and_a_delete_looks_only_where_it_is_told(run, change):
    run("create")
    assert (run(change, node="n2").error, run("delete").error, listed(run)) == (None, None, ["L1"])
    assert (run("delete", node="n2").error, listed(run)) == (None, [])


def test_a_change_does_not_bring_back_what_has_vanished(run):
    assert (run("modify").error, listed(run)) == (None, [])
