"""`tenure query`: a what-if console on a resource graph."""

import gc
import sys
from io import BufferedIOBase
from pathlib import Path
from typing import Annotated, Literal, cast

import typer

from tenure.cli import invocation
from tenure.core.refusal import invalid, quoted, suggestion

app = typer.Typer(rich_markup_mode=None)


@app.command()
def query(
    graph: Annotated[
        Path, typer.Option(metavar="FILE", help="The hardware, in any format that can be imported.")
    ],
    policy: Annotated[
        str,
        typer.Option(
            metavar="P",
            help="best-fit, as for leases; or Fluxion's first, firstnodex, low, high, lonode, "
            "hinode, lonodex or hinodex.",
        ),
    ] = "first",
    allowlist: Annotated[
        str | None, typer.Option(metavar="TYPES", help="The types to keep of hwloc XML: node,core.")
    ] = None,
    form: Annotated[
        Literal["paths", "rv1", "jgf"], typer.Option("--format", help="How to write a placement.")
    ] = "paths",
    brief: Annotated[bool, typer.Option("--brief", help="Leave placements out.")] = False,
) -> None:
    """Try placements on a graph, with commands from standard input. `help` lists them."""
    from tenure.cli.query.answers import JsonAnswers, TextAnswers
    from tenure.cli.query.console import Console
    from tenure.core.placement import POLICIES
    from tenure.core.placement.jobs import Jobs
    from tenure.formats.hardware import read_graph

    if policy not in POLICIES:
        raise invalid(f"There is no policy {quoted(policy)}.{suggestion(policy, POLICIES)}")
    types = [word.strip() for word in allowlist.split(",")] if allowlist else None
    gc.disable()  # The graph lives to the end, so the collector need never go through it.
    try:
        jobs = Jobs(read_graph(graph, allowlist=types), POLICIES[policy])
        gc.freeze()
    finally:
        gc.enable()
    answers = (JsonAnswers if invocation.wants_json() else TextAnswers)(
        jobs, None if brief else form
    )
    Console(jobs, answers).run(cast(BufferedIOBase, sys.stdin.buffer), sys.stdout.buffer)
