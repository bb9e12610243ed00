"""The example handlers, with real network namespaces and real Ansible."""

import json
import os
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

from tenure.contract.leases import ReleaseLease
from tenure.contract.provisioning import RunAction, SetSshKeys
from tenure.contract.slices import CreateSlice
from tenure.formats.site_file import read_site
from tests.connectors.handlers.rig import Passes

pytestmark = pytest.mark.services

EXAMPLES = Path(__file__).parents[3] / "examples/handlers"
LISTEN = """
import socket
server = socket.create_server(("", 7000))
print("listening", flush=True)
while True:
    server.accept()[0].sendall(b"hello from b")
"""
CONNECT = "import socket, sys; print(socket.create_connection((sys.argv[1], 7000), 20).recv(99))"
SLICE = {
    "name": "pair",
    "user": "ana",
    "duration": "1h",
    "machines": [{"name": "a", "cpus": 1, "labels": ["address"]}, {"name": "b", "cpus": 1}],
    "networks": [{"name": "lan", "machines": ["a", "b"], "labels": ["subnet"]}],
}


def ip(*words):
    return subprocess.run(["ip", *words], check=True, capture_output=True, text=True).stdout


def inside(machine, code, *arguments):
    namespace = machine.outputs["namespace"]
    return ["ip", "netns", "exec", namespace, sys.executable, "-c", code, *arguments]


@pytest.fixture
def testbed(blank_site):
    """The example's cluster under a name of this test's own, which its namespaces all bear."""
    name = f"test-{uuid.uuid4().hex[:8]}"
    example = json.dumps(read_site(EXAMPLES / "site.yaml"))
    blank_site.apply(json.loads(example.replace('"testbed', f'"{name}')))
    yield name
    for namespace in namespaces_of(name):
        ip("netns", "delete", namespace)


def namespaces_of(cluster):
    names = (line.split()[0] for line in ip("netns", "list").splitlines())
    return [name for name in names if name.startswith(f"tenure:{cluster}:")]


def test_a_slice_is_made_of_namespaces_that_reach_each_other_and_leave_nothing(blank_site, testbed):
    site, passes = blank_site, Passes(blank_site, testbed)
    granted = site.call(CreateSlice.parse(SLICE | {"cluster": testbed}))
    passes.step()
    assert passes.runs(granted.networks[0]) == []
    passes.settle()
    a, b, lan = map(site.show, [*granted.machines, *granted.networks])
    assert [lease.state for lease in (a, b, lan)] == ["active"] * 3
    own_address = a.outputs["addresses"].partition("/")[0]
    assert f"inet {own_address}/" in ip("-n", a.outputs["namespace"], "address")
    assert own_address.startswith("192.0.2.")

    with subprocess.Popen(inside(b, LISTEN), stdout=subprocess.PIPE) as listener:
        try:
            listener.stdout.readline()
            connect = inside(a, CONNECT, b.outputs["addresses"].partition("/")[0])
            assert subprocess.check_output(connect) == b"b'hello from b'\n"

            ip("netns", "delete", a.outputs["namespace"])
            site.advance(minutes=1)
            passes.settle()
            assert subprocess.check_output(connect) == b"b'hello from b'\n"

            site.advance(hours=1)
            passes.step()
            assert [site.show(lease).state for lease in (a, b, lan)] == [
                "ending",
                "ending",
                "ended",
            ]
            passes.settle()
            assert listener.wait(20) < 0
        finally:
            listener.kill()
    assert [site.show(lease).end_reason for lease in (a, b, lan)] == ["expired"] * 3
    assert (namespaces_of(testbed), passes.status().ok) == ([], True)


def test_the_playbook_installs_a_key_as_written_and_removes_it(blank_site, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    monkeypatch.setenv("HOME", str(tmp_path))
    folders = [tmp_path / "m1", tmp_path / "m2"]
    local = f"ansible_connection=local ansible_python_interpreter={sys.executable}"
    inventory = tmp_path / "inventory.ini"
    inventory.write_text("".join(f"{f.name} {local} keys_folder={f}\n" for f in folders))
    example = json.dumps(read_site(EXAMPLES / "site.yaml"))
    site, passes = blank_site, Passes(blank_site, "metal")
    site.apply(json.loads(example.replace("inventory.ini", str(inventory))))
    folders[0].mkdir()
    (folders[0] / "ana").write_text(earlier := "ssh-ed25519 AAAAearlier\n")

    key = f"ssh-ed25519 AAAAC3Nz {{{{ lookup('pipe', 'touch {tmp_path}/expanded') }}}} {{% é \\1"
    site.call(SetSshKeys(user="ana", public_keys=[key, "ssh-rsa AAAAB3Nz"]))
    lease = site.lease(cluster="metal", on="m[1-2]")
    passes.settle()
    assert passes.outcomes(lease) == [("create", "done")], passes.runs(lease)
    for folder in folders:
        assert {key, "ssh-rsa AAAAB3Nz"} < set((folder / "ana").read_text().splitlines())
    assert not (tmp_path / "expanded").exists()

    site.call(ReleaseLease(lease=lease.id, nodes="m2"))
    passes.settle()
    assert [key in (folder / "ana").read_text() for folder in folders] == [True, False]

    site.call(SetSshKeys(user="ana", public_keys=["ssh-ed25519 AAAAnew"]))
    site.call(RunAction(lease=lease.id, action="update-keys"))
    passes.settle()
    assert (folders[0] / "ana").read_text().count("ssh-") == 2

    site.advance(hours=1)
    passes.settle()
    assert (site.show(lease).state, (folders[0] / "ana").read_text()) == ("ended", earlier)

    unknown_to_ansible = site.lease(cluster="metal", on="m[1,3]")
    passes.step()
    assert passes.outcomes(unknown_to_ansible) == [("create", "failed")]
