"""`tenure lease`."""

import time
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from tenure.cli import provisioning
from tenure.cli.calls import call, each
from tenure.cli.invocation import wants_json
from tenure.cli.lease_views import fields_of, row_of, show_one, what_changed
from tenure.cli.options import (
    By,
    Components,
    Cpus,
    Disk,
    DryRun,
    For,
    Gpus,
    Id,
    Key,
    LeaseId,
    Memory,
    Nodes,
    OnlyAllocation,
    OnlyCluster,
    OnlyUser,
    OrEnd,
    Paths,
    Reason,
    TakesPaths,
    Version,
    flag,
    option,
    read_document,
)
from tenure.cli.output import print_fields, show, show_list, su, text_of
from tenure.cli.requests import show_asked
from tenure.cli.terminal import note, print_json
from tenure.contract.leases import (
    ChangeLease,
    CreateLease,
    ExtendLease,
    GrowLease,
    Lease,
    ListLeases,
    RedeemLease,
    ReleaseLease,
    ShowLease,
    ShowPlacement,
)
from tenure.contract.requests import RequestLease
from tenure.core.amounts import describe
from tenure.core.refusal import Refusal, invalid, quoted
from tenure.formats.documents import load_json, load_yaml

app = typer.Typer()
app.add_typer(provisioning.app)

_SECONDS_BETWEEN_LOOKS = 1

Default = Annotated[str | None, option("NAME", "Needed only if there is a choice.")]
NodeCount = Annotated[str | None, option("N", "How many nodes. With no other size, whole ones.")]
Devices = Annotated[
    list[str] | None,
    option("TYPE:LABEL=VALUE", "A particular device, such as sharednic:vlan=2003; repeatable."),
]
Labels = Annotated[
    list[str] | None,
    option("TYPE[:POOL][=VALUE]", "A vlan, subnet or address from a pool; repeatable."),
]
Features = Annotated[list[str] | None, option("NAME", "Only nodes with this feature; repeatable.")]
On = Annotated[list[str] | None, option("LIST", "Only these nodes, such as n[01-04,09].")]
Jobspec = Annotated[Path | None, option("FILE", "Any other shape, as a Flux jobspec.")]


@app.command("create")
def create_lease(
    allocation: Default = None,
    user: Default = None,
    cluster: Default = None,
    nodes: NodeCount = None,
    cpus: Cpus = None,
    memory: Memory = None,
    disk: Disk = None,
    gpus: Gpus = None,
    component: Components = None,
    device: Devices = None,
    label: Labels = None,
    feature: Features = None,
    partition: Annotated[str | None, option("NAME", "Only nodes of this partition.")] = None,
    on: On = None,
    jobspec: Jobspec = None,
    start: Annotated[
        str | None, option("TIME", "now (the default), earliest, +2h, 'thu 09:00' or a date.")
    ] = None,
    duration: For = None,
    end: OrEnd = None,
    share: Annotated[bool, flag("--share", "Let the allocation's other members use it.")] = False,
    queue: Annotated[bool, flag("--queue", "Wait for a turn, now and after any eviction.")] = False,
    wait: Annotated[
        bool, flag("--wait", "Return only when it has started. Without --start, it queues.")
    ] = False,
    ticket: Annotated[bool, flag("--ticket", "Hold it now, and start it once redeemed.")] = False,
    request: Annotated[
        bool, flag("--request", "Ask an administrator to approve it. Give a --reason.")
    ] = False,
    preemptable: Annotated[
        bool, flag("--preemptable", "It may borrow others' guarantees, and be evicted.")
    ] = False,
    priority: Annotated[
        int | None, option("N", "Up to the allocation's maximum; default 0.")
    ] = None,
    beyond_quota: Annotated[
        bool, flag("--beyond-quota", "Administrators: take others' guarantees for its term.")
    ] = False,
    beyond_policy: Annotated[
        bool, flag("--beyond-policy", "Administrators: waive the cluster's booking rules.")
    ] = False,
    adopt: Annotated[
        bool, flag("--adopt", "Administrators: it runs already, so record it whatever the limits.")
    ] = False,
    id: Id = None,
    reason: Reason = None,
    key: Key = None,
    dry_run: DryRun = False,
) -> None:
    """Ask for a lease: now, at a time, or at the earliest time.

    \b
      tenure lease create --nodes 4 --for 2h
      tenure lease create --nodes 16 --for 8h --queue --preemptable
      tenure lease create --gpus 2 --cpus 8 --start earliest --for 1d --dry-run
    """
    fields = {
        "allocation": allocation,
        "user": user,
        "cluster": cluster,
        "partition": partition,
        "start": start,
        "duration": duration,
        "end": end,
        "shared": share,
        "reason": reason,
        **_shape(nodes, cpus, memory, disk, gpus, component, device, label, feature, on, jobspec),
    }
    manner = {
        "ticket": ticket,
        "queue": queue or (wait and not (start or end or adopt or ticket)),
        "preemptable": preemptable,
        "priority": priority,
        "beyond_quota": beyond_quota,
        "beyond_policy": beyond_policy,
        "adopt": adopt,
        "id": id,
        "dry_run": dry_run,
    }
    if request:
        _ask_for_approval(key, fields, manner | {"wait": wait})
        return
    lease = call(CreateLease, key=key, **fields, **manner)
    if wait and not dry_run:
        lease = _followed_to_start(lease)
    if dry_run:
        outcome = "wait" if lease.state == "waiting" else f"be granted, for {su(lease.price)}"
        show(lease, fields_of, f"Dry run: this would {outcome}.")
    elif lease.state == "waiting":
        show_one(lease, f"Queued lease {lease.id}. `tenure why {lease.id}` says what it waits for.")
    elif lease.redeem_by:
        then = f"Run `tenure lease redeem {lease.id}` by {text_of(lease.redeem_by)}."
        show_one(lease, f"Granted the ticket {lease.id}, for {su(lease.price)}. {then}")
    else:
        show_one(lease, f"Granted lease {lease.id}, for {su(lease.price)}.")


@app.command("show")
def show_lease(
    lease: LeaseId,
    format: Annotated[
        Literal["paths", "rv1", "jgf"] | None, typer.Option(help="Show exactly what it holds.")
    ] = None,
) -> None:
    """Show a lease. What --format rv1 or jgf prints, `release --placement` accepts."""
    if format is None:
        show_one(call(ShowLease, lease=lease))
        return
    placement = call(ShowPlacement, lease=lease, format=format).placement
    if format != "paths" or wants_json():
        print_json(placement)
    else:
        # A divisible pool is named for its type, and its size is an amount of that type.
        print_fields(
            {text_of(path): describe(path.split("/")[-1], size) for path, size in placement.items()}
        )


@app.command("list")
def list_leases(
    all: Annotated[bool, flag("--all", "Ended leases too.")] = False,
    allocation: OnlyAllocation = None,
    user: OnlyUser = None,
    cluster: OnlyCluster = None,
) -> None:
    """List your projects' open leases, or everyone's if you are an administrator."""
    leases = each(ListLeases, all=all, allocation=allocation, user=user, cluster=cluster)
    show_list(leases, row_of, "There are no leases." if all else "There are no open leases.")


@app.command("redeem")
def redeem_lease(
    lease: LeaseId,
    version: Version = None,
    reason: Reason = None,
    key: Key = None,
    dry_run: DryRun = False,
) -> None:
    """Turn a ticket, made by `create --ticket`, into a lease that starts.

    To do so again changes nothing. A ticket that is not redeemed by 15 minutes into its term
    lapses, and costs nothing. One that is redeemed in those minutes is charged from then.
    """
    after = call(RedeemLease, lease=lease, version=version, reason=reason, key=key, dry_run=dry_run)
    show_one(after, f"{'Dry run: this would redeem' if dry_run else 'Redeemed'} lease {after.id}.")


@app.command("extend")
def extend_lease(
    lease: LeaseId,
    by: By = None,
    end: OrEnd = None,
    version: Version = None,
    reason: Reason = None,
    key: Key = None,
    dry_run: DryRun = False,
) -> None:
    """Keep the same hardware for longer."""
    _change(ExtendLease, lease, dry_run, by=by, end=end, version=version, reason=reason, key=key)


@app.command("release", cls=TakesPaths)
def release_lease(
    lease: LeaseId,
    nodes: Nodes = None,
    resources: Paths = None,
    placement: Annotated[Path | None, option("FILE", "The part to give back, as R or JGF.")] = None,
    version: Version = None,
    reason: Reason = None,
    key: Key = None,
    dry_run: DryRun = False,
) -> None:
    """Give back a lease, or only the part that you name. The unused price returns at once."""
    _change(
        ReleaseLease,
        lease,
        dry_run,
        nodes=nodes,
        resources=resources,
        placement=read_document(placement, load_json),
        version=version,
        reason=reason,
        key=key,
    )


@app.command("grow")
def grow_lease(
    lease: LeaseId,
    nodes: Annotated[str | None, option("N", "How many nodes to add.")] = None,
    cpus: Cpus = None,
    memory: Memory = None,
    disk: Disk = None,
    gpus: Gpus = None,
    component: Components = None,
    device: Devices = None,
    label: Labels = None,
    feature: Features = None,
    on: On = None,
    jobspec: Jobspec = None,
    version: Version = None,
    reason: Reason = None,
    key: Key = None,
    dry_run: DryRun = False,
) -> None:
    """Add hardware to a lease, for the rest of its term.

    The sizes are added to what it holds: on a lease of 4 nodes, `--nodes 2` makes 6. To say what
    each node is to have in all, use `modify`. To shrink a lease, release a part of it.
    """
    shape = _shape(nodes, cpus, memory, disk, gpus, component, device, label, feature, on, jobspec)
    _change(GrowLease, lease, dry_run, version=version, reason=reason, key=key, **shape)


def _ask_for_approval(key: str | None, fields: dict[str, Any], others: dict[str, Any]) -> None:
    for name in filter(others.get, others):
        raise invalid(f"--request cannot be used with --{name.replace('_', '-')}.")
    show_asked(call(RequestLease, key=key, **fields))


def _followed_to_start(lease: Lease) -> Lease:
    state = None
    while lease.state in ("waiting", "reserved", "starting"):
        if lease.state != state:
            state = lease.state
            note(f"Lease {lease.id} is {state}. Ctrl-C stops watching, and leaves it as it is.")
        time.sleep(_SECONDS_BETWEEN_LOOKS)
        lease = call(ShowLease, lease=lease.id)
    if lease.end_reason and (lease.start == lease.end or lease.end_reason == "failed"):
        story = f"Lease {lease.id} ended ({lease.end_reason}) before it started."
        raise Refusal("conflict", " ".join([story, *lease.notes]), lease=lease.id)
    return lease


def _shape(
    nodes: NodeCount,
    cpus: Cpus,
    memory: Memory,
    disk: Disk,
    gpus: Gpus,
    components: Components,
    devices: Devices,
    labels: Labels,
    features: Features,
    on: On,
    jobspec: Jobspec,
) -> dict[str, Any]:
    if nodes and nodes[0].isalpha():
        raise invalid(f"--nodes takes a number, not {quoted(nodes)}. Name nodes with --on.")
    return {
        "nodes": nodes,
        "cpus": cpus,
        "memory": memory,
        "disk": disk,
        "gpus": gpus,
        "components": components,
        "devices": devices,
        "labels": labels,
        "features": features,
        "on": on,
        "jobspec": read_document(jobspec, load_yaml),
    }


def _change(kind: type[ChangeLease], lease: str, dry_run: bool, **fields: Any) -> None:
    before = None if wants_json() else call(ShowLease, lease=lease)
    after = call(kind, lease=lease, dry_run=dry_run, **fields)
    show_one(after, what_changed(kind, before, after, dry_run) if before else None)
