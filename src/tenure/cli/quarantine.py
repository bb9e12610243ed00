"""`tenure quarantine`."""

import typer

from tenure.cli.calls import call, each
from tenure.cli.lease_views import fields_of
from tenure.cli.options import LeaseId, OnlyCluster, Reason
from tenure.cli.output import View, show, show_list
from tenure.contract.provisioning import LiftQuarantine, ListQuarantine, Quarantine
from tenure.core import hostlist

app = typer.Typer()


@app.command("list")
def list_quarantine(cluster: OnlyCluster = None) -> None:
    """List the nodes that take no new lease, because an old one could not be deleted."""
    show_list(each(ListQuarantine, cluster=cluster), _row, "No node is quarantined.")


@app.command("lift")
def lift_quarantine(lease: LeaseId, reason: Reason = None) -> None:
    """End a lease that could not be deleted, and free its hardware whatever is left on it.

    This also serves for one that is ending on a cluster whose connector only observes.
    """
    ended = call(LiftQuarantine, lease=lease, reason=reason)
    show(ended, fields_of, headline=f"Lease {ended.id} quarantines nothing now.")


def _row(quarantine: Quarantine) -> View:
    return dict(quarantine) | {"nodes": hostlist.compress(quarantine.nodes)}
