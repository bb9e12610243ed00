#!/usr/bin/env python3
"""A handler that makes each machine a Linux network namespace, and each network a bridge.

It needs root and iproute2. A bridge has a namespace of its own, so the host's network is left
as it is. Every operation can be repeated, and carries on from wherever the last one stopped.
"""

import json
import os
import signal
import subprocess
import sys
import zlib
from contextlib import suppress

NOT_THERE = 3


def ip(*words):
    return subprocess.run(["ip", *words], check=True, stdout=subprocess.PIPE, text=True).stdout


def namespaces():
    return [entry["name"] for entry in json.loads(ip("-json", "netns", "list") or "[]")]


def links(namespace):
    return [link["ifname"] for link in json.loads(ip("-json", "-n", namespace, "link"))]


def namespace_of(cluster, type_, lease_id):
    return f"tenure:{cluster}:{type_}:{lease_id}"


def own_namespace(lease):
    return namespace_of(lease["cluster"], lease["type"], lease["id"])


def ports(network):
    """A machine that has lost its node keeps its number, and has no port."""
    numbered = enumerate(network["interfaces"])
    return {f"port{number}": interface for number, interface in numbered if interface["nodes"]}


def addresses(hardware):
    return [label["value"] for label in hardware["labels"] if label["type"] == "address"]


def create(lease):
    namespace = own_namespace(lease)
    if namespace not in namespaces():
        ip("netns", "add", namespace)
    if lease["type"] == "network":
        join_machines(lease, namespace)
        return {"namespace": namespace}
    ip("-n", namespace, "link", "set", "lo", "up")
    ip("-n", namespace, "address", "flush", "dev", "lo", "scope", "global")
    for address in addresses(lease):
        ip("-n", namespace, "address", "add", address.partition("/")[0], "dev", "lo")
    on_networks = [address for each in lease["interfaces"] for address in each["addresses"]]
    return {"namespace": namespace, "addresses": " ".join(addresses(lease) + on_networks)}


def join_machines(network, namespace):
    present = links(namespace)
    if "bridge0" not in present:
        ip("-n", namespace, "link", "add", "bridge0", "type", "bridge")
    ip("-n", namespace, "link", "set", "bridge0", "up")
    # A link's name has at most 15 characters, which a lease's id may not fit in.
    card = f"net{zlib.crc32(network['id'].encode()):08x}"
    for port, interface in ports(network).items():
        machine = namespace_of(network["cluster"], "machine", interface["machine_lease"])
        if port not in present:
            peer = ("peer", "name", card, "netns", machine)
            ip("-n", namespace, "link", "add", port, "type", "veth", *peer)
        ip("-n", namespace, "link", "set", port, "master", "bridge0", "up")
        for address in interface["addresses"]:
            ip("-n", machine, "address", "replace", address, "dev", card)
        ip("-n", machine, "link", "set", card, "up")


def delete(lease):
    if (namespace := own_namespace(lease)) in namespaces():
        reboot(lease)
        for port in set(ports(lease)) & set(links(namespace)):
            ip("-n", namespace, "link", "delete", port)
        ip("netns", "delete", namespace)


def reboot(lease):
    for pid in ip("netns", "pids", own_namespace(lease)).split():
        with suppress(ProcessLookupError):
            os.kill(int(pid), signal.SIGKILL)


def status(lease):
    if lease["id"] is None:
        prefix = namespace_of(lease["cluster"], lease["type"], "")
        return {"leases": [n.removeprefix(prefix) for n in namespaces() if n.startswith(prefix)]}
    if own_namespace(lease) not in namespaces():
        sys.exit(NOT_THERE)
    return None


# A namespace has no size, so to modify one is only to give it its addresses afresh.
OPERATIONS = {
    "create": create,
    "modify": create,
    "undo": create,
    "delete": delete,
    "reboot": reboot,
    "status": status,
}

if __name__ == "__main__":
    given = json.load(sys.stdin)
    print(json.dumps(OPERATIONS[given["operation"]](given) or {}))
