"""`tenure queue`."""

import typer

from tenure.cli.calls import each
from tenure.cli.options import OnlyCluster
from tenure.cli.output import View, show_list
from tenure.contract.leases import ListQueue, Waiting

app = typer.Typer()


@app.command()
def queue(cluster: OnlyCluster = None) -> None:
    """List your projects' waiting leases, by priority and then arrival.

    A start is estimated as if no lease ended early and none was evicted. `tenure why ID` says what
    a lease waits for.
    """
    show_list(each(ListQueue, cluster=cluster), _row, "No lease is waiting.")


def _row(waiting: Waiting) -> View:
    return {
        "#": waiting.position,
        "id": waiting.id,
        "allocation": waiting.allocation,
        "user": waiting.user or waiting.owner,
        "priority": waiting.priority or None,
        "for": waiting.duration,
        "estimated start": waiting.estimated_start or "unknown",
        "asks": waiting.asks,
    }
