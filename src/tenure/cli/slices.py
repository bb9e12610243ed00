"""`tenure slice`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from tenure.cli.calls import call, each
from tenure.cli.device_views import devices_in_words
from tenure.cli.invocation import wants_json
from tenure.cli.options import (
    By,
    DryRun,
    For,
    Key,
    OnlyAllocation,
    OnlyCluster,
    OnlyUser,
    OrEnd,
    Reason,
    argument,
    flag,
    option,
    read_document,
)
from tenure.cli.output import View, amounts, print_table, show, show_list, su
from tenure.cli.terminal import say
from tenure.contract.leases import Lease
from tenure.contract.slices import (
    ChangeSlice,
    CreateSlice,
    ExtendSlice,
    ListSlices,
    RedeemSlice,
    ReleaseSlice,
    ShowSlice,
    Slice,
    SliceDocument,
)
from tenure.formats.documents import load_yaml
from tenure.formats.places import located

app = typer.Typer()

SliceName = Annotated[str, argument("SLICE")]
Instead = Annotated[str | None, option("NAME", "Instead of the file's.")]


@app.command("create")
def create_slice(
    file: Annotated[Path, argument("FILE", "Its machines and networks, in YAML or JSON.")],
    name: Instead = None,
    allocation: Instead = None,
    user: Instead = None,
    cluster: Instead = None,
    start: Annotated[str | None, option("TIME", "now (the default), earliest, or a time.")] = None,
    duration: For = None,
    end: OrEnd = None,
    ticket: Annotated[bool, flag("--ticket", "Hold it, but start it only once redeemed.")] = False,
    reason: Reason = None,
    key: Key = None,
    dry_run: DryRun = False,
) -> None:
    """Ask for machines and the networks between them, whole or not at all.

    Each becomes a lease. A machine takes the sizes of `lease create`. The file is such as:

    \b
      name: pair
      duration: 4h
      machines:
        - {name: server, cpus: 4, memory: 16GiB, components: [sharednic=1]}
        - {name: client, cpus: 2, memory: 8GiB}
      networks:
        - {name: lan, machines: [server, client], labels: [subnet, vlan]}
    """
    document = read_document(file, load_yaml) or {}
    with located(str(file)):
        SliceDocument.parse(document)
    given = {
        "name": name,
        "allocation": allocation,
        "user": user,
        "cluster": cluster,
        "start": start,
    }
    document |= {field: value for field, value in given.items() if value is not None}
    if duration is not None or end is not None:
        document |= {"duration": duration, "end": end}
    made = call(CreateSlice, key=key, ticket=ticket, reason=reason, dry_run=dry_run, **document)
    outcome = "Dry run: this would be granted" if dry_run else f"Granted slice {made.id}"
    _show(made, f"{outcome}, for {su(made.price)}.")


@app.command("show")
def show_slice(slice: SliceName) -> None:
    """Show a slice, with its leases and addresses."""
    _show(call(ShowSlice, slice=slice))


@app.command("list")
def list_slices(
    all: Annotated[bool, flag("--all", "Ended slices too.")] = False,
    allocation: OnlyAllocation = None,
    user: OnlyUser = None,
    cluster: OnlyCluster = None,
) -> None:
    """List your projects' open slices, or everyone's if you are an administrator."""
    slices = each(ListSlices, all=all, allocation=allocation, user=user, cluster=cluster)
    show_list(slices, _row, "There are no slices." if all else "There are no open slices.")


@app.command("redeem")
def redeem_slice(
    slice: SliceName, reason: Reason = None, key: Key = None, dry_run: DryRun = False
) -> None:
    """Let a slice that was asked for with --ticket start."""
    _change(RedeemSlice, "redeemed", dry_run, slice=slice, reason=reason, key=key)


@app.command("extend")
def extend_slice(
    slice: SliceName,
    by: By = None,
    end: OrEnd = None,
    reason: Reason = None,
    key: Key = None,
    dry_run: DryRun = False,
) -> None:
    """Keep all of a slice until one later end, or else change nothing."""
    _change(ExtendSlice, "extended", dry_run, slice=slice, by=by, end=end, reason=reason, key=key)


@app.command("release")
def release_slice(
    slice: SliceName, reason: Reason = None, key: Key = None, dry_run: DryRun = False
) -> None:
    """Give back all of a slice. The unused price returns at once."""
    _change(ReleaseSlice, "released", dry_run, slice=slice, reason=reason, key=key)


def _change(kind: type[ChangeSlice], done: str, dry_run: bool, **fields: Any) -> None:
    after = call(kind, dry_run=dry_run, **fields)
    if dry_run:
        _show(after, f"Dry run: slice {after.id} would be {done}, and cost {su(after.price)}.")
    else:
        _show(after, f"Slice {after.id} is {done}, and costs {su(after.price)} in all.")


def _show(slice: Slice, headline: str | None = None) -> None:
    show(slice, _fields, headline)
    if wants_json():
        return
    for rows in (
        [_machine_row(slice, machine) for machine in slice.machines],
        [_network_row(slice, network) for network in slice.networks],
    ):
        if rows:
            print()
            print_table(rows)
    for lease in (*slice.machines, *slice.networks):
        for line in filter(None, [devices_in_words(lease.devices), *lease.notes]):
            say(f"{lease.name}: {line}")


def _state(slice: Slice) -> str:
    failed = sum(lease.end_reason == "failed" for lease in (*slice.machines, *slice.networks))
    return f"{slice.state} ({failed} failed)" if failed else slice.state


def _row(slice: Slice) -> View:
    return {
        "id": slice.id,
        "name": slice.name if slice.name != slice.id else None,
        "state": _state(slice),
        "allocation": slice.allocation,
        "user": slice.user,
        "start": slice.start,
        "end": slice.end,
    }


def _fields(slice: Slice) -> View:
    money = {"price": su(slice.price), "charged": su(slice.charged), "held": su(slice.held)}
    tickets = (lease.redeem_by for lease in slice.machines if lease.redeem_by)
    return {
        **_row(slice),
        "redeem by": min(tickets, default=None),
        "cluster": slice.cluster,
        **money,
    }


def _lease_row(lease: Lease) -> View:
    state = lease.end_reason if lease.state == "ended" else lease.state
    return {lease.type: lease.name, "lease": lease.id, "state": state}


def _machine_row(slice: Slice, machine: Lease) -> View:
    on_networks = (a for i in slice.interfaces if i.machine == machine.name for a in i.addresses)
    return {
        **_lease_row(machine),
        "node": machine.nodes,
        "size": amounts(machine.amounts),
        "addresses": [*(x.value for x in machine.labels if x.type == "address"), *on_networks],
    }


def _network_row(slice: Slice, network: Lease) -> View:
    return {
        **_lease_row(network),
        "machines": [i.machine for i in slice.interfaces if i.network == network.name],
        "labels": [f"{label.type} {label.value}" for label in network.labels],
    }
