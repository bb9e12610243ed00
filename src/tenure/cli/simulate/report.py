"""What a simulation found."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from tenure.cli import invocation, tables
from tenure.cli.terminal import note, print_json, printable, say, width
from tenure.core.simulation import Outcome, Run
from tenure.core.times import HOUR, MINUTE, show_duration

Summary = dict[str, Any]

_WAITS = {
    "mean wait": "mean_wait_s",
    "median": "median_wait_s",
    "95%": "p95_wait_s",
    "longest": "max_wait_s",
}


@contextmanager
def progress_bar(total: int) -> Iterator[Callable[[int], object]]:
    if not sys.stderr.isatty():
        yield lambda done: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Simulating", total=total)
        yield lambda done: bar.update(task, completed=done)


def summarize(outcome: Outcome, warnings: Sequence[str]) -> Summary:
    runs = outcome.runs
    if outcome.forbidden:
        warnings = [
            *warnings,
            f"Of the jobs skipped, {outcome.forbidden:,} could never pass their quota, so the load "
            "is lighter than the trace's. Only with --preemptable may a job borrow a guarantee.",
        ]
    makespan = max(r.end for r in runs) - min(r.job.submit for r in runs) if runs else 0
    by_group = defaultdict(list)
    for run in runs:
        by_group[run.job.group].append(run)
    groups = [
        {"group": group, **_figures(own, outcome.cpus * makespan)}
        for group, own in by_group.items()
    ]
    return {
        **_figures(runs, outcome.cpus * makespan),
        "skipped": outcome.skipped,
        "cpus": outcome.cpus,
        "makespan_s": makespan,
        "evictions": outcome.evictions,
        "lost_cpu_seconds": outcome.lost_cpu_seconds,
        "groups": sorted(groups, key=lambda row: (-row["cpu_seconds"], row["group"])),
        "warnings": list(warnings),
    }


def show(summary: Summary) -> None:
    if invocation.wants_json():
        print_json(summary)
        return
    say(
        f"Jobs run: {summary['jobs']:,}, on {summary['cpus']:,} CPUs, in "
        f"{rounded(summary['makespan_s'])}. Skipped: {summary['skipped']:,}."
    )
    if summary["evictions"]:
        lost = summary["lost_cpu_seconds"] / HOUR
        say(f"Evictions: {summary['evictions']:,}, which lost {lost:,.0f} CPU-hours.")
    say()
    rows = [_row("(all)", summary), *(_row(row["group"], row) for row in summary["groups"])]
    for line in tables.table(rows, width(), {"jobs", "utilization"}):
        print(line)
    for warning in summary["warnings"]:
        note(f"Warning: {warning}")


def rounded(seconds: float) -> str:
    """To the second under an hour, and else to the minute."""
    step = 1 if seconds < HOUR else MINUTE
    return show_duration(round(seconds / step) * step)


def _figures(runs: Sequence[Run], capacity: int) -> Summary:
    waits = sorted(run.wait for run in runs) or [0]
    cpu_seconds = sum(run.job.cpus * run.job.seconds for run in runs)
    return {
        "jobs": len(runs),
        "cpu_seconds": cpu_seconds,
        "utilization": cpu_seconds / capacity if capacity else 0.0,
        "mean_wait_s": sum(waits) / len(waits),
        "median_wait_s": waits[(len(waits) - 1) // 2],
        "p95_wait_s": waits[(len(waits) * 95 - 1) // 100],
        "max_wait_s": waits[-1],
    }


def _row(group: str, figures: Summary) -> dict[str, str]:
    return {
        "group": printable(group),
        "jobs": f"{figures['jobs']:,}",
        "utilization": f"{figures['utilization']:.1%}",
        **{label: rounded(figures[key]) for label, key in _WAITS.items()},
    }
