"""Delegations: a part of each of some nodes, lent to a partner's allocation."""

from typing import Literal

from pydantic import Field

from tenure.contract.fields import Count, HostList, Line, Name, Quantity, Ref, Several, Text, Units
from tenure.contract.operation import (
    ADMINISTRATORS,
    SIGNED_IN,
    Input,
    Listing,
    Operation,
    Removed,
    Reply,
    Route,
)


class NodeCaps(Input):
    """How much of each node. With no size, all of each; otherwise only what is named."""

    on: Several[HostList] = Field(min_length=1)
    cpus: Quantity | None = None
    memory: Quantity | None = None
    disk: Quantity | None = None
    gpus: Count | None = None
    components: Several[Line] = Field([], description="Devices, each as `TYPE=N`.")


class DelegatedNodes(Reply):
    nodes: list[str]
    amounts: dict[str, Units] | None = Field(description="Of each node; null is all of it.")


class Delegation(Reply):
    id: str
    name: str
    cluster: str
    allocation: str
    state: Literal["offered", "claimed", "reclaimed"]
    caps: list[DelegatedNodes]


class OfferDelegation(Operation[Delegation]):
    """Offer nodes to an allocation, which from now on leases there only what it has claimed."""

    route = Route("POST", "/v1/delegations", 201)
    access = ADMINISTRATORS

    name: Name
    cluster: Ref
    allocation: Ref
    caps: list[NodeCaps] = Field(min_length=1, max_length=1000)
    reason: Text | None = None


class ListDelegations(Listing[Delegation]):
    """List the delegations to one's own projects, or all for an administrator."""

    route = Route("GET", "/v1/delegations")
    access = SIGNED_IN

    cluster: Ref | None = None
    allocation: Ref | None = None


class ShowDelegation(Operation[Delegation]):
    """Show a delegation to one of one's projects."""

    route = Route("GET", "/v1/delegations/{delegation}")
    access = SIGNED_IN

    delegation: Ref


class ClaimDelegation(Operation[Delegation]):
    """Take up a delegation to a project that one manages. Once reclaimed, only administrators."""

    route = Route("POST", "/v1/delegations/{delegation}/claim")
    access = SIGNED_IN

    delegation: Ref
    reason: Text | None = None


class ReclaimDelegation(Operation[Delegation]):
    """Stop new leases and extensions under a delegation. Leases already granted run on."""

    route = Route("POST", "/v1/delegations/{delegation}/reclaim")
    access = ADMINISTRATORS

    delegation: Ref
    reason: Text | None = None


class RemoveDelegation(Operation[Removed]):
    """Forget a delegation. An allocation with none left on a cluster is no partner there."""

    route = Route("DELETE", "/v1/delegations/{delegation}")
    access = ADMINISTRATORS

    delegation: Ref
