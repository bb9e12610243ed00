"""Handlers from the command line."""

import time
from contextlib import closing
from pathlib import Path

import pytest

from tests.cli.shell import words
from tests.connectors.handlers.rig import Passes
from tests.site import Site

SITE = """\
clusters:
  - name: hpc
    nodes: [{names: n1, cpus: 4}]
    connector:
      kind: handler
      create: [sh, scripts/create.sh]
      modify: ["true"]
      delete: ["false"]
      actions: {reboot: [cat]}
      retries: 0
users: [ana]
projects: [{name: ocean, pi: ana, allocations: [{name: tides, members: [ana]}]}]
"""


@pytest.fixture
def passes(tenure, location):
    Path("etc/scripts").mkdir(parents=True)
    Path("etc/site.yaml").write_text(SITE)
    Path("etc/scripts/create.sh").write_text(
        r"""printf 'booting\033[2J\n' >&2; echo '{"address": "10.0.0.7"}'"""
    )
    tenure("apply etc/site.yaml")
    with closing(Site(location, time.time)) as site:
        yield Passes(site)


def test_a_lease_from_its_create_to_its_quarantine(tenure, passes):
    tenure("lease create --cpus 1 --for 1h --id vm --ticket")
    tenure("lease redeem vm --dry-run")
    assert tenure.json("lease show vm")["state"] == "reserved"
    tenure("lease redeem vm")
    passes.step()
    assert "outputs address=10.0.0.7" in words(tenure("lease show vm"))
    logs = tenure("lease logs vm")
    assert ("create, attempt 1, done" in logs, "booting" in logs, "\033" in logs) == (
        True,
        True,
        False,
    )

    assert "holds both shapes" in tenure("lease modify vm --cpus 2")
    passes.step()
    assert tenure.error("lease modify vm --cpus 3 --version 1", 1)["code"] == "conflict"
    assert "NAME=VALUE" in tenure("lease action vm reboot hard", 2)
    assert "Dry run" in tenure("lease action vm reboot how=soft --dry-run")
    tenure("lease action vm reboot how=hard")
    passes.step()
    assert '"how":"hard"' in tenure.json("lease logs vm")[-1]["stdout"]

    tenure("lease release vm")
    passes.step()
    assert words(tenure("quarantine list"))[1].startswith("vm hpc n1")
    tenure("quarantine lift vm")
    assert tenure.json("quarantine list") == []

    Path("exported.yaml").write_text(tenure("export"))
    assert tenure.json("apply exported.yaml")["changes"] == []


def test_keys_are_read_from_files_and_a_private_one_is_not_repeated(tenure):
    Path("id.pub").write_bytes(b"\xef\xbb\xbf# mine\r\nssh-ed25519\tAAAAC3Nz ana@home\r\n\r\n")
    assert tenure("ssh-key set id.pub --user admin") == "admin has 1 key.\n"
    for text in ("-----BEGIN OPENSSH PRIVATE KEY-----", 'command="sh" ssh-ed25519 AAAAC3Nz'):
        Path("id").write_text(text)
        refusal = tenure("ssh-key set id --user admin", 2)
        assert ("no public key" in refusal, text in refusal) == (True, False)
    assert tenure("ssh-key show --user admin") == "ssh-ed25519 AAAAC3Nz ana@home\n"
