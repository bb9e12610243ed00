"""An API server in memory. tests/connectors/kubernetes/test_contract.py keeps it true."""

import json
from datetime import UTC, datetime
from urllib.parse import parse_qsl

from tenure.connectors.kubernetes.api import Rejected

KEPT = ("pods", "nodes", "namespaces")
_EMPTY = ("persistentvolumeclaims", "persistentvolumes", "storageclasses", "jobs")


class FakeKubernetes:
    """`call` and `lines` are those of `Api`."""

    def __init__(self, clock):
        self._clock = clock
        # By plural, and then by namespace and name.
        self.objects = {plural: {} for plural in KEPT}
        # Each a time, a plural and a line for watches. An event's number is its resource version.
        self.events = []

    def call(self, method, path, body=None, kind=None):
        return json.dumps(self.answer(method, path, body)).encode()

    def lines(self, path, patience, until=None):
        path, _, query = path.partition("?")
        seen = int(dict(parse_qsl(query))["resourceVersion"])
        for _, plural, line in self.events[seen:until]:
            if path.endswith(f"/{plural}"):
                yield line

    def answer(self, method, path, body=None):
        path, _, query = path.partition("?")
        words = path.split("/")[3 if path.startswith("/api/") else 4 :]
        namespace = ""
        if words[0] == "namespaces" and words[2:]:
            namespace, words = words[1], words[2:]
        plural, name, verb = (*words, "", "")[:3]
        if plural == "events":
            return body
        if plural not in KEPT + _EMPTY:
            raise Rejected(404, "the server could not find the requested resource")
        if method == "GET" and not name:
            items = list(self.objects.get(plural, {}).values())
            return {"metadata": {"resourceVersion": str(len(self.events))}, "items": items}
        if not name:
            return self._create(plural, namespace, body)
        if not (found := self.objects[plural].get((namespace, name))):
            raise Rejected(404, f'{plural} "{name}" not found')
        if method == "PATCH":
            self._patch(plural, found, body)
        elif method == "DELETE":
            self._delete(plural, found, dict(parse_qsl(query)))
        elif verb == "binding":
            self._bind(found, body)
        elif verb == "eviction":
            _require(found, "uid", body["deleteOptions"]["preconditions"])
            self._delete(plural, found, body["deleteOptions"])
        return found

    def stamp(self, later=0):
        return f"{datetime.fromtimestamp(self._clock() + later, UTC):%Y-%m-%dT%H:%M:%SZ}"

    def _create(self, plural, namespace, body):
        made = {"spec": {}, "status": {"phase": "Pending"}, **body}
        made["metadata"] = {key: value for key, value in body["metadata"].items() if value} | {
            "namespace": namespace,
            "uid": f"uid-{len(self.events)}",
            "creationTimestamp": self.stamp(),
        }
        if (key := (namespace, made["metadata"]["name"])) in self.objects[plural]:
            raise Rejected(409, "already exists")
        self.objects[plural][key] = made
        self._announce("ADDED", plural, made)
        return made

    def _patch(self, plural, found, patch):
        _require(found, "resourceVersion", patch.get("metadata", {}))
        for part in ("spec", "status"):
            found[part] |= patch.get(part, {})
        self._announce("MODIFIED", plural, found)

    def _bind(self, pod, binding):
        _require(pod, "uid", binding["metadata"])
        if "nodeName" in pod["spec"] or "deletionTimestamp" in pod["metadata"]:
            raise Rejected(409, "the pod is already assigned to a node, or being deleted")
        scheduled = {"type": "PodScheduled", "status": "True", "lastTransitionTime": self.stamp()}
        status = {"phase": "Running", "conditions": [scheduled]}
        self._patch(
            "pods", pod, {"spec": {"nodeName": binding["target"]["name"]}, "status": status}
        )

    def _delete(self, plural, found, options):
        """A pod that runs is only marked. It goes when its kubelet deletes it with no grace."""
        metadata, spec = found["metadata"], found["spec"]
        grace = int(options.get("gracePeriodSeconds", spec.get("terminationGracePeriodSeconds", 0)))
        if not (grace and is_running(found)):
            del self.objects[plural][metadata["namespace"], metadata["name"]]
            self._announce("DELETED", plural, found)
        elif "deletionTimestamp" not in metadata:
            metadata["deletionTimestamp"] = self.stamp(grace)
            self._announce("MODIFIED", plural, found)

    def _announce(self, type_, plural, found):
        found["metadata"]["resourceVersion"] = str(len(self.events) + 1)
        line = json.dumps({"type": type_, "object": found}).encode()
        self.events.append((self._clock(), plural, line))


def is_running(pod):
    return "nodeName" in pod["spec"] and pod["status"]["phase"] not in ("Succeeded", "Failed")


def _require(found, key, stated):
    if stated.get(key, found["metadata"][key]) != found["metadata"][key]:
        raise Rejected(409, f"the object has another {key}")
