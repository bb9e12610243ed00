"""A lease from its create to its delete, when all goes well."""

from tenure.contract.leases import RedeemLease, ReleaseLease
from tenure.contract.members import AddMember
from tenure.contract.provisioning import ListHandlerRuns, RunAction, SetSshKeys
from tenure.contract.users import AddUser


def test_a_lease_is_created_at_its_start_and_deleted_at_its_end(site, rig):
    lease = rig.running(nodes=1, start="+1h", id="vm")
    assert (lease.state, rig.live()) == ("reserved", [])

    site.advance(hours=1)
    assert site.show(lease).state == "starting"
    rig.settle()
    running = site.show(lease)
    assert (running.state, running.outputs, rig.live()) == ("active", {"name": "vm-vm"}, ["vm@n1"])

    site.advance(hours=1)
    assert site.show(lease).state == "ending"
    rig.settle()
    assert (site.show(lease).state, site.show(lease).charged, rig.live()) == ("ended", 8, [])
    assert rig.outcomes(lease) == [("create", "done"), ("delete", "done")]
    assert rig.status().ok


def test_a_handler_is_told_whose_lease_it_is_and_what_it_holds(site, rig):
    key = "ssh-ed25519 AAAAC3Nz $(touch pwned) `touch pwned` {{ 7 * 7 }} '\""
    site.call(SetSshKeys(user="ana", public_keys=[key]), by="ana")
    site.apply("users: [{name: ana, logins: {hpc: asmith}}]")
    lease = rig.running(cpus=2, gpus=1)
    site.call(ReleaseLease(lease=lease.id))
    rig.settle()

    create, delete = rig.calls()
    assert (create["id"], create["type"], create["nodes"]) == (lease.id, "machine", ["g1"])
    assert (create["user"], create["login"], create["ssh_keys"]) == ("ana", "asmith", [key])
    assert create["amounts"] == {"cpu": 2, "gpu": 1}
    assert [device["name"] for device in create["devices"]] == ["gpu0"]
    assert delete["outputs"] == lease.outputs
    assert not (rig.folder / "pwned").exists()


def test_a_handler_is_not_given_a_name_that_is_someone_elses_login(site, rig):
    site.call(AddUser(name="outsider", logins={"hpc": "zed"}))
    site.call(AddUser(name="zed"))
    site.call(AddMember(allocation="tides", user="zed"))
    rig.running(nodes=1, user="zed")
    assert [(call["user"], call["login"]) for call in rig.calls()] == [("zed", None)]


def test_a_ticket_is_created_only_when_redeemed_and_only_once(site, rig):
    ticket = rig.running(nodes=1, ticket=True)
    assert rig.calls() == []
    for _ in range(2):
        site.call(RedeemLease(lease=ticket.id))
        rig.settle()
    assert rig.outcomes(ticket) == [("create", "done")]


def test_a_lease_released_before_its_create_began_needs_no_handler(site, rig):
    lease = site.lease(nodes=1)
    site.call(ReleaseLease(lease=lease.id))
    rig.settle()
    assert (site.show(lease).state, rig.calls()) == ("ended", [])


def test_a_release_waits_for_the_create_that_is_running(site, rig):
    rig.before("create", "gate")
    rig.close_gate("vm")
    lease = site.lease(nodes=1, id="vm")
    rig.one_pass()
    for _ in range(2):
        assert site.call(ReleaseLease(lease="vm")).state == "ending"
        rig.one_pass()
    assert rig.outcomes(lease) == [("create", "running")]

    rig.open_gate("vm")
    rig.wait_for_handlers()
    rig.settle()
    assert rig.outcomes(lease) == [("create", "done"), ("delete", "done")]
    assert (site.show(lease).state, site.show(lease).charged, rig.live()) == ("ended", 0, [])


def test_a_successor_waits_until_its_hardware_has_been_cleared(site, rig):
    first = rig.running(gpus=2, id="first")
    second = site.lease(gpus=1, start="+1h")
    neighbour = site.lease(cpus=1, on="g1", start="+1h")
    rig.before("delete", "gate")
    rig.close_gate("first")
    site.advance(hours=1)
    rig.one_pass()
    assert (len(rig.runs(second)), len(rig.runs(neighbour))) == (0, 1)

    rig.open_gate("first")
    rig.wait_for_handlers()
    rig.settle()
    assert (site.show(first).state, site.show(second).state) == ("ended", "active")


def test_an_action_asked_for_twice_runs_once_with_its_arguments(site, rig):
    lease = rig.running(nodes=1)
    reboot = RunAction(lease=lease.id, action="reboot", arguments={"why": "; rm -r live"})
    assert [site.call(reboot, by="ana").pending for _ in range(2)] == ["reboot", "reboot"]
    rig.settle()
    assert [call["arguments"] for call in rig.calls("reboot")] == [{"why": "; rm -r live"}]
    assert (site.show(lease).pending, len(rig.live())) == (None, 1)


def test_an_action_needs_a_running_lease_and_a_handler_of_its_name(site, rig):
    lease = site.lease(nodes=1)
    assert "not been set up" in site.refusal(RunAction(lease=lease.id, action="reboot")).message
    rig.settle()
    unknown = site.refusal(RunAction(lease=lease.id, action="delete"))
    assert (unknown.code, unknown.details["choices"]) == ("not_found", ["reboot"])
    site.call(ReleaseLease(lease=lease.id))
    assert "has ended" in site.refusal(RunAction(lease=lease.id, action="reboot")).message


def test_a_failed_action_leaves_the_lease_running_and_says_why(site, rig):
    lease = rig.running(nodes=1)
    rig.before("reboot", "echo no power >&2; exit 4")
    site.call(RunAction(lease=lease.id, action="reboot"))
    rig.settle()
    after = site.show(lease)
    assert (after.state, after.pending) == ("active", None)
    assert after.error == "The reboot handler failed: it exited with status 4."
    assert [run.stderr for run in rig.runs(lease)[1:]] == ["no power\n"] * 2
    assert site.refusal(ListHandlerRuns(lease=lease.id), by="ben").code == "forbidden"


def test_leases_that_ran_by_the_clock_are_created_when_handlers_arrive(site, rig):
    rig.connect(mode="observe")
    lease = rig.running(nodes=1, id="vm")
    assert (lease.state, rig.calls()) == ("active", [])
    rig.connect()
    rig.settle()
    assert rig.live() == ["vm@n1"]
    site.call(ReleaseLease(lease="vm"))
    rig.settle()
    assert rig.live() == []
