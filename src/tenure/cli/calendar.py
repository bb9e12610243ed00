"""`tenure calendar`."""

from typing import Annotated

import typer

from tenure.cli.calls import call, each
from tenure.cli.chart import draw
from tenure.cli.invocation import wants_json
from tenure.cli.options import argument, option
from tenure.cli.output import show, zone
from tenure.cli.terminal import say, width
from tenure.contract.clusters import ListClusters, ShowCalendar
from tenure.core.refusal import Refusal, invalid

app = typer.Typer()


@app.command()
def calendar(
    cluster: Annotated[str | None, argument("CLUSTER", "Needed if there are several.")] = None,
    start: Annotated[str | None, option("TIME", "By default, now.")] = None,
    end: Annotated[str | None, option("TIME", "Such as +12h; by default, a week on.")] = None,
    nodes: Annotated[str | None, option("LIST", "Only these nodes.")] = None,
    partition: Annotated[str | None, option("NAME", "Only this partition's nodes.")] = None,
) -> None:
    """Draw a cluster's nodes against time. Nodes that look the same share a row."""
    found = call(
        ShowCalendar,
        cluster=_only_cluster() if cluster is None else cluster,
        start=start,
        end=end,
        nodes=nodes,
        partition=partition,
    )
    if wants_json():
        show(found)
    else:
        say("\n".join(draw(found, zone(), width(otherwise=80))))


def _only_cluster() -> str:
    names = [cluster.name for cluster in each(ListClusters)]
    if not names:
        raise Refusal("not_found", "There are no clusters. `tenure cluster import` adds one.")
    if len(names) > 1:
        raise invalid(f"Name a cluster: {', '.join(names)}.")
    return names[0]
