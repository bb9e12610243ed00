"""What a handler is given on standard input."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from msgspec.structs import replace

from tenure.authority.leases.showing import reply_for
from tenure.authority.provisioning.keys import keys_of
from tenure.authority.reading import Reading
from tenure.authority.users.logins import Logins
from tenure.core.leases.dependencies import interfaces
from tenure.core.leases.lease import Lease
from tenure.core.placement import Graph, Placement
from tenure.store.tables import users

_HARDWARE = ("nodes", "amounts", "devices", "labels", "resources")


class Documents(NamedTuple):
    tx: Reading
    graph: Graph
    open_leases: Mapping[str, Lease]

    def of(
        self, lease: Lease, operation: str, placement: Placement, previous: Placement | None = None
    ) -> dict[str, Any]:
        """The lease as the API shows it, were it to hold this placement, and a little more."""
        shown = self._holding(lease, placement)
        before = None if previous is None else self._holding(lease, previous)
        action = lease.instance.action
        return shown | {
            "operation": operation,
            "arguments": action.arguments if action and action.name == operation else {},
            "previous": before and {key: before[key] for key in _HARDWARE},
            "login": self._login(lease),
            "ssh_keys": keys_of(self.tx, lease.user_id) if lease.user_id else [],
            "interfaces": interfaces_of(lease, placement, self.open_leases),
        }

    def _login(self, lease: Lease) -> str | None:
        tx, cluster_id = self.tx, lease.cluster_id
        user = tx.row(users, id=lease.user_id)
        logins = tx.derived((Logins, cluster_id), lambda: Logins(tx, cluster_id))
        return logins.of(user.id, user.name, user.name_is_login) if user else None

    def _holding(self, lease: Lease, placement: Placement) -> dict[str, Any]:
        reply = reply_for(self.tx, replace(lease, placement=placement))
        return reply.model_dump(mode="json") | {"resources": self.graph.resources_of(placement)}


def interfaces_of(
    lease: Lease, placement: Placement, open_leases: Mapping[str, Lease]
) -> list[dict[str, Any]]:
    return [
        each._asdict() | _whereabouts(open_leases.get(each.machine_lease))
        for each in interfaces(replace(lease, placement=placement), open_leases)
    ]


def _whereabouts(machine: Lease | None) -> dict[str, Any]:
    if not machine or machine.is_emptied:
        return {"nodes": [], "outputs": {}}
    nodes = (machine.instance.applied or machine.placement).nodes
    return {"nodes": list(nodes), "outputs": machine.instance.outputs}
