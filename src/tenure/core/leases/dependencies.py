"""A network depends on its machines: it starts after them, and ends before them.

`others` are the open leases of the cluster, or just of the slice, by id.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

from tenure.core.leases.instance import Phase
from tenure.core.leases.lease import Lease
from tenure.core.leases.states import EndReason, State
from tenure.core.placement.pools import SUBNET

ResourceType = Literal["machine", "network"]


class Interface(NamedTuple):
    """A machine on a network, with an address in each of the network's subnets."""

    network: str
    network_lease: str
    machine: str
    machine_lease: str
    addresses: tuple[str, ...]


def resource_type(lease: Lease) -> ResourceType:
    return "network" if lease.is_network else "machine"


def machines_of(lease: Lease) -> list[str]:
    """The ids of the leases that it depends on."""
    return list(lease.in_slice.machines.values()) if lease.in_slice else []


def networks_of(lease: Lease, others: Iterable[Lease]) -> list[Lease]:
    """The open leases that depend on it."""
    if not lease.in_slice:
        return []
    return [other for other in others if other.is_open and lease.id in machines_of(other)]


def may_set_up(lease: Lease, others: Mapping[str, Lease]) -> bool:
    """A machine that has lost its node is not waited for, since the rest still need the network."""
    return all(
        (machine := others.get(id_))
        and machine.state is State.ACTIVE
        and (machine.instance.phase is Phase.PRESENT or machine.is_emptied)
        for id_ in machines_of(lease)
    )


def may_clear(lease: Lease, others: Mapping[str, Lease]) -> bool:
    return not networks_of(lease, others.values())


def interfaces(lease: Lease, others: Mapping[str, Lease]) -> list[Interface]:
    """A network's members; or a machine's place on each of its networks."""
    return list(members_of(lease)) or [
        interface
        for network in networks_of(lease, others.values())
        for interface in members_of(network)
        if interface.machine_lease == lease.id
    ]


def members_of(network: Lease) -> Iterator[Interface]:
    if not (place := network.in_slice):
        return
    subnets = [label for label in network.placement.labels if label.type == SUBNET]
    for position, (name, id_) in enumerate(place.machines.items()):
        addresses = tuple(filter(None, (subnet.host(position) for subnet in subnets)))
        yield Interface(place.name, network.id, name, id_, addresses)


def following(network: Lease, machine: Lease, now: int) -> Lease | None:
    """What must become of a network, now that its machine is as given; None if nothing."""
    start, end = max(network.start, machine.start), min(network.end, machine.end)
    if network.is_over or (not machine.is_over and (start, end) == (network.start, network.end)):
        return None
    if machine.is_over or end <= max(now, start):
        reason = machine.end_reason or EndReason.REVOKED
        if reason is not EndReason.EXPIRED:
            network = network.noting(f"It ended with its machine, lease {machine.id} ({reason}).")
        return network.ended(now, reason)
    if start > network.start:
        network = network.moved(network.placement, start)
    return network.shortened(end).noting(f"Its term was cut to that of lease {machine.id}.")
