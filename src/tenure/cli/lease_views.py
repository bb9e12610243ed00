"""How leases are shown to people."""

from tenure.cli.device_views import devices_in_words, labels_in_words
from tenure.cli.invocation import wants_json
from tenure.cli.output import View, amounts, show, su, text_of
from tenure.cli.terminal import say
from tenure.contract.leases import (
    ChangeLease,
    ExtendLease,
    GrowLease,
    Lease,
    ReleaseLease,
)
from tenure.core import hostlist
from tenure.core.times import seconds_of, show_duration
from tenure.core.wording import counted


def show_one(lease: Lease, headline: str | None = None) -> None:
    show(lease, fields_of, headline)
    if lease.sbatch and not wants_json():
        # On a line of its own and never wrapped, so that it can be copied.
        say(f"\nTo run a job in it, add your script to:\n  {lease.sbatch}")


def what_changed(kind: type[ChangeLease], before: Lease, after: Lease, dry_run: bool) -> str:
    if before.end_reason:
        return f"Lease {after.id} had already ended."
    if after.pending == "modify" and kind is not ExtendLease and not dry_run:
        return f"Lease {after.id} holds both shapes until its handler has answered."
    nodes = abs(len(after.nodes) - len(before.nodes))
    if kind is ExtendLease:
        did, does, what = "Extended", "extend", f"lease {after.id}"
    elif kind is GrowLease:
        part = counted(nodes, "node") if nodes else "hardware"
        did, does, what = "Added", "add", f"{part} to lease {after.id}"
    elif after.end_reason:
        did, does, what = "Released", "release", f"lease {after.id}"
    else:
        part = counted(nodes, "node") if nodes else "a part"
        did, does, what = "Released", "release", f"{part} of lease {after.id}"
    difference = su(abs(after.price - before.price))
    money = f"returning {difference}" if kind is ReleaseLease else f"for {difference} more"
    return f"Dry run: this would {does} {what}, {money}." if dry_run else f"{did} {what}, {money}."


def _term(lease: Lease) -> str | None:
    if lease.start is None or lease.end is None:
        return None
    return show_duration(max(0, seconds_of(lease.end) - seconds_of(lease.start)))


def _state_in_a_word(lease: Lease) -> str:
    if lease.state == "ending":
        return lease.state
    return lease.end_reason or (
        "ticket" if lease.redeem_by else "short" if lease.short else lease.state
    )


def row_of(lease: Lease) -> View:
    return {
        "id": lease.id,
        "state": _state_in_a_word(lease),
        "allocation": lease.allocation,
        "user": lease.user or lease.owner,
        "start": lease.start,
        "for": _term(lease),
        "nodes": hostlist.compress(lease.nodes),
    }


def fields_of(lease: Lease) -> View:
    term = _term(lease)
    return {
        "id": lease.id,
        "state": f"{lease.state} ({lease.end_reason})" if lease.end_reason else lease.state,
        "allocation": lease.allocation,
        "user": f"{lease.user} (shared with the allocation)" if lease.shared else lease.user,
        "pods of": lease.owner,
        "cluster": lease.cluster,
        "partition": lease.partition,
        "start": lease.start,
        "end": term and f"{text_of(lease.end)} ({term})",
        "redeem by": lease.redeem_by,
        "nodes": lease.nodes and f"{hostlist.compress(lease.nodes)} ({len(lease.nodes):,})",
        "size": amounts(lease.amounts),
        "devices": devices_in_words(lease.devices),
        "labels": labels_in_words(lease.labels),
        "slice": lease.slice and f"{lease.slice} (its {lease.type} {lease.name})",
        "depends on": lease.depends_on,
        "short of": amounts(lease.short),
        "price": su(lease.price),
        "charged": su(lease.charged),
        "held": su(lease.held),
        "priority": lease.priority or None,
        "preemptable": lease.preemptable or None,
        "preempts": lease.preempts,
        "outputs": lease.outputs,
        "waits for": lease.pending and f"its {lease.pending} handler",
        "error": lease.error,
        "notes": " ".join(lease.notes),
    }
