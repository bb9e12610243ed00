#!/usr/bin/env python3
"""A handler that runs ssh_keys.yaml on a lease's nodes. Its arguments go to ansible-playbook."""

import json
import os
import sys
from pathlib import Path


def as_data(value):
    """Ansible expands `{{ }}` in any variable that is not marked so, and users write some."""
    if isinstance(value, dict):
        return {name: as_data(item) for name, item in value.items()}
    if isinstance(value, list):
        return [as_data(item) for item in value]
    return {"__ansible_unsafe": value} if isinstance(value, str) else value


lease = json.load(sys.stdin)
if not lease["login"]:
    sys.exit(0 if lease["operation"] == "delete" else f"{lease['user']} has no login here.")
nodes = dict.fromkeys(lease["nodes"] + (lease["previous"] or lease)["nodes"])
variables = {
    "lease": {name: lease[name] for name in ("id", "login", "ssh_keys")},
    "leased_nodes": [] if lease["operation"] == "delete" else lease["nodes"],
}
playbook = Path(__file__).with_suffix(".yaml")
options = ["--limit", ",".join(nodes), "--extra-vars", json.dumps(as_data(variables))]
# A node that the inventory lacks must fail, and not be passed over.
os.environ["ANSIBLE_HOST_PATTERN_MISMATCH"] = "error"
os.execvp("ansible-playbook", ["ansible-playbook", playbook, *options, *sys.argv[1:]])
