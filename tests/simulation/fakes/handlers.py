"""A site's handlers in memory. tests/connectors/handlers/test_contract.py keeps them true."""

import json

from tenure.connectors.handlers.process import Exit

NOT_THERE = 3


class FakeHandlers:
    def __init__(self):
        # By lease: the size of each path that its instance was given.
        self.instances = {}

    def execute(self, document):
        id_, operation = document["id"], document["operation"]
        if id_ is None:
            return _printing({"leases": sorted(self.instances)})
        if operation == "create":
            self.instances[id_] = self.instances.get(id_, {}) | document["resources"]
            return _printing({"name": f"vm-{id_}"})
        if operation == "status" and id_ not in self.instances:
            return Exit(NOT_THERE, f"it exited with status {NOT_THERE}.")
        if operation in ("modify", "undo") and id_ in self.instances:
            self.instances[id_] = document["resources"]
        if operation == "delete":
            # It looks only on the nodes that it is told of.
            rest, told = self.instances.pop(id_, {}), document["nodes"]
            if rest := {path: size for path, size in rest.items() if node_of(path) not in told}:
                self.instances[id_] = rest
        return Exit(0, None)


def node_of(path):
    return path.split("/")[2]


def _printing(answer):
    return Exit(0, None, json.dumps(answer) + "\n")
