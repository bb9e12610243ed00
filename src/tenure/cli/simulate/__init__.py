"""`tenure simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from tenure.cli.options import argument, flag, option

app = typer.Typer()


@app.command()
def simulate(
    trace: Annotated[Path, argument("TRACE", "Standard Workload Format, or output of sacct.")],
    cpus: Annotated[
        int | None, option("N", "The machine's size. Default: the site's, or else the trace's.")
    ] = None,
    site: Annotated[Path | None, option("FILE", "A site file, for its quota and hardware.")] = None,
    cluster: Annotated[str | None, option("NAME", "Which of the site's clusters.")] = None,
    group: Annotated[
        list[str] | None, option("GROUP=NAME", "The allocation or leaf of a group; repeatable.")
    ] = None,
    patience: Annotated[
        str | None, option("DURATION", "How long any job may be overtaken; 0 is strict order.")
    ] = None,
    preemptable: Annotated[
        bool, flag("--preemptable", "Jobs may borrow, and begin again if they are evicted.")
    ] = False,
    columns: Annotated[
        str | None, option("LIST", "The fields of sacct output that has no header.")
    ] = None,
    plot: Annotated[Path | None, option("FILE.svg", "Draw utilization and waits.")] = None,
) -> None:
    """Replay a trace through the queue, quota and placement, to compare policies."""
    from tenure.cli.simulate import report
    from tenure.cli.simulate.setting import Setting
    from tenure.core import simulation
    from tenure.core.refusal import invalid
    from tenure.formats.traces import read_trace

    if plot and plot.suffix.lower() != ".svg":
        raise invalid("--plot draws SVG. Give a name that ends in .svg.")
    setting = Setting(site)
    jobs, stated_cpus = read_trace(trace, setting.zone, columns.split(",") if columns else None)
    graph = setting.hardware(cpus, cluster, stated_cpus)
    policy, warnings = setting.policy({job.group for job in jobs}, group or (), patience)
    with report.progress_bar(len(jobs)) as progress:
        outcome = simulation.simulate(
            jobs, graph, policy._replace(preemptable=preemptable), progress
        )
    summary = report.summarize(outcome, warnings)
    if plot:
        from tenure.cli.simulate.plot import draw

        plot.write_text(draw(trace.name, outcome, summary), encoding="utf-8")
    report.show(summary)
