"""`tenure delegation`."""

from pathlib import Path
from typing import Annotated

import typer

from tenure.cli.calls import call, each
from tenure.cli.options import (
    NewName,
    OnlyAllocation,
    OnlyCluster,
    Reason,
    argument,
    option,
    read_document,
)
from tenure.cli.output import View, amounts, show, show_list, show_removed
from tenure.contract.delegations import (
    ClaimDelegation,
    Delegation,
    ListDelegations,
    OfferDelegation,
    ReclaimDelegation,
    RemoveDelegation,
    ShowDelegation,
)
from tenure.core import hostlist
from tenure.core.refusal import invalid
from tenure.formats.documents import load_yaml

app = typer.Typer()

Name = Annotated[str, argument("NAME")]


@app.command("offer")
def offer_delegation(
    name: NewName,
    cluster: Annotated[str, option("NAME", "Whose nodes.")],
    allocation: Annotated[str, option("NAME", "The partner's allocation.")],
    on: Annotated[list[str] | None, option("LIST", "The nodes, such as n[01-04,09].")] = None,
    cpus: Annotated[str | None, option("N", "CPUs of each node.")] = None,
    memory: Annotated[str | None, option("SIZE", "Memory of each node.")] = None,
    disk: Annotated[str | None, option("SIZE", "Disk of each node.")] = None,
    gpus: Annotated[int | None, option("N", "GPUs of each node.")] = None,
    component: Annotated[list[str] | None, option("TYPE=N", "Devices; repeatable.")] = None,
    file: Annotated[
        Path | None, option("FILE", "For nodes that differ: YAML with a list of `caps`.")
    ] = None,
    reason: Reason = None,
) -> None:
    """Offer a part of each of some nodes to a partner; with no size, all of each.

    A type that is not named is not lent. From the first offer on, the partner leases on this
    cluster only within the delegations that it has claimed. A delegation sets nothing aside.

    \b
      tenure delegation offer lent --cluster edge --allocation north --on 'w[1-3]' --cpus 16
      A --file has:  caps: [{on: w1, cpus: 16}, {on: w2, cpus: 8, gpus: 1}]
    """
    sizes = {"cpus": cpus, "memory": memory, "disk": disk, "gpus": gpus, "components": component}
    given = {key: value for key, value in {"on": on, **sizes}.items() if value is not None}
    if bool(file) == bool(given):
        raise invalid("Name the nodes with --on, or give a --file; not both.")
    document = read_document(file, load_yaml) if file else {"caps": [given]}
    if not document or document.keys() != {"caps"}:
        raise invalid(f"{file}: Expected the one key `caps`, with a list of nodes and sizes.")
    offered = call(
        OfferDelegation,
        name=name,
        cluster=cluster,
        allocation=allocation,
        caps=document["caps"],
        reason=reason,
    )
    then = f"Its PI can now run `tenure delegation claim {offered.name}`."
    show(offered, _row, f"Offered {offered.name} to {offered.allocation}. {then}")


@app.command("list")
def list_delegations(cluster: OnlyCluster = None, allocation: OnlyAllocation = None) -> None:
    """List the delegations to your projects, or all if you are an administrator."""
    found = each(ListDelegations, cluster=cluster, allocation=allocation)
    show_list(found, _row, "There are no delegations.")


@app.command("show")
def show_delegation(name: Name) -> None:
    """Show a delegation."""
    show(call(ShowDelegation, delegation=name), _row)


@app.command("claim")
def claim_delegation(name: Name, reason: Reason = None) -> None:
    """Take up a delegation, as its PI or a manager; once reclaimed, as an administrator."""
    show(call(ClaimDelegation, delegation=name, reason=reason), _row, f"Claimed {name}.")


@app.command("reclaim")
def reclaim_delegation(name: Name, reason: Reason = None) -> None:
    """Stop new leases and extensions under a delegation. Those already granted run on."""
    show(call(ReclaimDelegation, delegation=name, reason=reason), _row, f"Reclaimed {name}.")


@app.command("remove")
def remove_delegation(name: Name) -> None:
    """Forget a delegation. An allocation with none left on a cluster is no partner there."""
    show_removed(call(RemoveDelegation, delegation=name), f"the delegation {name}")


def _row(delegation: Delegation) -> View:
    return {
        "name": delegation.name,
        "state": delegation.state,
        "allocation": delegation.allocation,
        "cluster": delegation.cluster,
        "of each node": "; ".join(
            f"{hostlist.compress(caps.nodes)}: {', '.join(amounts(caps.amounts or {})) or 'all'}"
            for caps in delegation.caps
        ),
    }
