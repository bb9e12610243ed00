"""From the machines and networks that a slice lists to a request for each one's lease."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from tenure.authority.leases.creating import drafted, term_of
from tenure.authority.leases.parties import allocation_and_user, cluster_for
from tenure.authority.leases.standing import calendar_of, check_may_lease
from tenure.authority.writing import Writing
from tenure.contract import slices as contract
from tenure.contract.leases import CreateLease
from tenure.core.leases.admission import Term
from tenure.core.leases.slices import turn_of
from tenure.core.leases.want import Want
from tenure.core.placement import Graph
from tenure.core.placement.pools import SUBNET
from tenure.core.refusal import Refusal, invalid, quoted, suggestion
from tenure.formats.places import parsed

_SHARED = {"allocation", "user", "cluster", "start", "duration", "end", "ticket"}


class Member(NamedTuple):
    name: str
    # Those that it joins, if it is a network.
    machines: Sequence[str]
    request: CreateLease
    want: Want

    @property
    def title(self) -> str:
        return _title(self.name, self.machines)


def members_of(tx: Writing, request: contract.CreateSlice) -> tuple[list[Member], Term]:
    """In the order in which to place them. Every mistake is found before anything is held."""
    _check_names(request)
    shared = request.model_dump(include=_SHARED)
    common = CreateLease(**shared)
    allocation, user = allocation_and_user(tx, common)
    check_may_lease(tx, allocation, user)
    graph = calendar_of(tx, cluster_for(tx, common, allocation).id).graph
    term, members = term_of(tx, common, None), []
    for name, machines, fields in _entries(request):
        asked = CreateLease(**shared, **fields)
        _, want, _ = parsed(_title(name, machines), drafted, tx, asked)
        members.append(Member(name, machines, asked, want))
        _check_subnets(members[-1], graph)
    return sorted(members, key=lambda member: turn_of(member.want)), term


def _entries(request: contract.CreateSlice) -> Iterator[tuple[str, list[str], dict[str, Any]]]:
    for machine in request.machines:
        yield machine.name, [], machine.model_dump(exclude={"name"}) | {"nodes": 1}
    for network in request.networks:
        yield network.name, network.machines, {"labels": network.labels}


def _title(name: str, machines: Sequence[str]) -> str:
    return f"{'network' if machines else 'machine'} {name}"


def _check_names(request: contract.CreateSlice) -> None:
    machines = [machine.name for machine in request.machines]
    if twice := _repeated([*machines, *(network.name for network in request.networks)]):
        raise invalid(f"Two of the slice's machines and networks are named {twice}.")
    for network in request.networks:
        if twice := _repeated(network.machines):
            raise invalid(f"network {network.name}: It lists {twice} twice.")
        for name in network.machines:
            if name not in machines:
                hint = suggestion(name, machines)
                raise invalid(f"network {network.name}: There is no machine {quoted(name)}.{hint}")


def _repeated(names: Sequence[str]) -> str | None:
    return next((name for name, times in Counter(names).items() if times > 1), None)


def _check_subnets(member: Member, graph: Graph) -> None:
    for label in member.want.labels if member.machines else ():
        pool, count = graph.pools[label.pool], len(member.machines)
        if label.type == SUBNET and not pool.label(0).host(count - 1):
            raise Refusal(
                "unsatisfiable",
                f"{member.title}: The /{pool.subnet_prefix} subnets of the pool {pool.name} are "
                f"too small for {count} machines and a gateway.",
            )
