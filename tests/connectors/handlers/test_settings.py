"""Registering handlers, and checking that they can be run."""

import pytest

from tenure import connectors
from tenure.authority.provisioning.registry import registry_of
from tenure.contract.connectors import Diagnose
from tenure.contract.handler_settings import HandlerSettings
from tenure.contract.site_file import ClusterEntry
from tenure.contract.slices import CreateSlice
from tenure.core.refusal import Refusal

OWN = {"create": ["true"], "modify": ["true"], "delete": ["true"]}


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"types": {"machine": OWN, "network": OWN}}, "types: Machines have their handlers"),
        ({"types": {"network": OWN, "": OWN}}, "types: '' is not a resource type"),
        ({"types": {"netwrok": OWN}}, "Did you mean 'network'?"),
        ({"types": {"network": {"create": ["true"]}}}, "types.network.modify: This is required."),
        ({"types": {"network": None}}, "types.network: Expected keys and values"),
        ({"create": "virsh start"}, "connector.create: Input should be a valid list"),
        ({"delete": []}, "connector.delete: This list cannot be empty."),
        ({"timeout": "soon"}, "connector.timeout: "),
        ({"timeout": "0s"}, "connector.timeout: "),
        ({"actions": {"delete": ["true"]}}, "An action cannot be called delete."),
        ({"retrys": 3}, "Did you mean 'retries'?"),
        ({"kind": "handlers"}, "A connector needs a `kind`"),
    ],
)
def test_a_bad_setting_is_named(change, complaint):
    connector = {"kind": "handler", **OWN, **change}
    with pytest.raises(Refusal) as caught:
        ClusterEntry.parse({"name": "hpc", "connector": connector})
    assert complaint in caught.value.message


def test_a_network_with_no_handler_fails_and_leaves_its_machines_running(site, rig):
    pool = {"name": "tags", "type": "vlan", "range": "100-199"}
    nodes = {"names": "n[1-4]", "cpus": 8, "memory": "32GiB"}
    site.apply({"clusters": [{"name": "hpc", "nodes": [nodes], "pools": [pool]}]})
    machines = [{"name": "a", "cpus": 1}]
    networks = [{"name": "lan", "machines": ["a"], "labels": ["vlan"]}]
    granted = site.call(
        CreateSlice(name="one", user="ana", duration="1h", machines=machines, networks=networks)
    )
    rig.settle()
    machine, network = site.show(granted.machines[0]), site.show(granted.networks[0])
    assert (machine.state, network.state, network.end_reason) == ("active", "ended", "failed")
    assert network.notes[0].startswith("The cluster has no handler for a network.")


def test_another_type_has_the_machines_timeout_and_retries_unless_it_says_otherwise():
    types = {"network": OWN | {"retries": 0}}
    settings = HandlerSettings(kind="handler", **OWN, timeout="90s", retries=5, types=types)
    network = registry_of(settings)["network"]
    assert (network.command("create").timeout, network.retries) == (90, 0)


def test_a_program_that_is_missing_shows_before_any_lease_needs_it(site, rig):
    connectors.attach(site.authority)
    assert site.call(Diagnose()).ok
    rig.connect(delete=["./remove-vm"])
    (problem,) = (check for check in site.call(Diagnose()).checks if check.result == "problem")
    assert (problem.check, "'./remove-vm'" in problem.message) == ("machine delete", True)
    rig.settle()
    assert rig.status().errors[0].startswith("The machine delete handler cannot run")
