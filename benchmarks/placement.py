"""The CPU that `tenure query` spends on a command, alone or beside Fluxion's `resource-query`.

    python -m benchmarks.placement --fluxion PATH
    python -m benchmarks.placement --streams fill --nodes 1024 --repeats 1

Tables go to standard output, and each run's figures to standard error. docs/performance.md has the
method. Needs Linux.
"""

import argparse
import math
import re
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import msgspec

from benchmarks.placement_console import Console, OverBudget
from benchmarks.placement_workload import LARGE_JOBS, STREAMS, write_workload

# Fluxion's speed depends on its pruning filters as well as on its policy. The likely winners come
# first, so that the others are stopped early. Each `hi` policy mirrors a `lo` one at equal cost.
RACK_FILTERS = "cluster:core,rack:core"
DEFAULT_FILTERS = "ALL:core,ALL:node"
FLUXION_SETTINGS = (
    ("first", RACK_FILTERS),
    ("firstnodex", RACK_FILTERS),
    ("firstnodex", DEFAULT_FILTERS),
    ("first", DEFAULT_FILTERS),
    ("first", "ALL:core"),
    ("firstnodex", "ALL:core,ALL:node,ALL:gpu"),
    ("lonode", RACK_FILTERS),
    ("lonodex", DEFAULT_FILTERS),
    ("low", RACK_FILTERS),
)
# The targets are for the first. The others show what leases' policy and the longest answers cost.
TENURE_SETTINGS = (("first", "rv1"), ("best-fit", "rv1"), ("first", "paths"))
TARGET_LOAD_RATIO, TARGET_MEMORY_RATIO = 2, 3
LARGE = 4096


def target_ratio(stream, nodes):
    return {"fill": 2, "release": 5, "reserve": 100 if nodes >= LARGE else 10}[stream]


class Answer(msgspec.Struct):
    status: str
    at: int = 0
    message: str = ""


@dataclass(frozen=True)
class Tenure:
    """With `form` rv1 it writes what Fluxion does; with paths, every path that a job holds."""

    policy: str
    form: str

    def __str__(self):
        return f"Tenure `{self.policy}`, `{self.form}`"

    def command(self, workload):
        tenure = Path(sys.executable).with_name("tenure")
        choices = ["--policy", self.policy, "--format", self.form]
        return [tenure, "query", "--graph", "graph.json", "--json", *choices]

    def starts(self, lines, workload):
        """When each job that was placed starts."""
        answers = [msgspec.json.decode(line, type=Answer) for line in lines]
        if errors := [answer.message for answer in answers if answer.status == "error"]:
            raise SystemExit(f"{self}: {errors[0]}")
        if len(answers) != workload.commands:
            raise SystemExit(f"{self}: {len(answers)} answers to {workload.commands} commands")
        return [answer.at for answer in answers if answer.status in ("allocated", "reserved")]


@dataclass(frozen=True)
class Fluxion:
    program: Path
    policy: str
    filters: str

    def __str__(self):
        return f"`{self.policy}`, `{self.filters}`"

    def command(self, workload):
        return [
            *(self.program, "-L", "graph.json", "-f", "jgf", "-r", str(workload.vertices), "-d"),
            *("-P", self.policy, "-p", self.filters, "-F", "rv1_nosched"),
        ]

    def starts(self, lines, workload):
        text = "".join(lines)
        if error := re.search("ERROR.*", text):
            raise SystemExit(f"{self}: {error[0]}")
        return [0 if at == "Now" else int(at) for at in re.findall(r"SCHEDULED AT=(\w+)", text)]


@dataclass(frozen=True)
class Run:
    engine: Tenure | Fluxion
    load_seconds: float
    seconds: float
    peak_mib: float
    placed: int


def run(engine, workload, budget=math.inf):
    """Play the stream. Gives None once its commands have cost more than `budget` seconds."""
    output = workload.folder / "answers"
    spent, commands = Counter(), Counter()
    with Console(engine.command(workload), workload.folder, output) as console:
        load_seconds = console.play([""])
        for phase, lines in workload.phases:
            try:
                spent[phase] += console.play(lines, budget - spent.total())
            except OverBudget:
                log(f"  {engine}: stopped, slower than the best")
                return None
            commands[phase] += len(lines)
        peak_mib = console.peak_mib()
        # Read before the console ends, so that an answer still in a buffer counts as missing.
        with output.open() as lines:
            starts = engine.starts(lines, workload)
        with output.open() as lines:
            cores = sum(map(cores_in_r, lines))
    phases = ", ".join(f"{phase} {1000 * spent[phase] / commands[phase]:.3f}" for phase in spent)
    log(
        f"  {engine}: {1000 * spent.total() / workload.commands:.3f} ms ({phases}); "
        f"load {load_seconds:.2f} s; {peak_mib:.0f} MiB; placed {len(starts)}, "
        f"mean start {sum(starts) / len(starts) / 3600:.1f} h"
        + (f", {cores:,} cores" if cores else "")
    )
    return Run(engine, load_seconds, spent.total(), peak_mib, len(starts))


def cores_in_r(line):
    def size(idset):
        runs = (run.split("-") for run in idset.split(","))
        return sum(int(run[-1]) - int(run[0]) + 1 for run in runs)

    entries = re.findall(r'"rank": ?"(.*?)", ?"children": ?{"core": ?"(.*?)"', line)
    return sum(size(ranks) * size(cores) for ranks, cores in entries)


def fastest(runs):
    return min(runs, key=lambda each: each.seconds)


def compare(workload, tenures, fluxions, repeats):
    """Tenure's runs by setting, and Fluxion's finished runs. The sides take turns to repeat."""
    ours, theirs = {tenure: [] for tenure in tenures}, []
    for fluxion in fluxions:
        if finished := run(fluxion, workload, fastest(theirs).seconds if theirs else math.inf):
            theirs.append(finished)
    for repeat in range(repeats):
        if theirs and repeat:
            theirs.append(run(fastest(theirs).engine, workload))
        for tenure in tenures:
            ours[tenure].append(run(tenure, workload))
    return list(ours.values()), theirs


def speed_row(stream, nodes, commands, ours, theirs):
    best = fastest(ours)
    row = {"Stream": stream, "Nodes": f"{nodes:,}"}
    row["Tenure, ms"] = f"{1000 * best.seconds / commands:.3f}"
    if not theirs:
        return row | {"Placed": f"{best.placed:,}"}
    rival, most_placed = fastest(theirs), max(each.placed for each in theirs)
    return row | {
        "Fluxion, ms": f"{1000 * rival.seconds / commands:.3f}",
        "Ratio (target)": verdict(rival.seconds / best.seconds, target_ratio(stream, nodes)),
        "Tenure placed": f"{best.placed:,}" + (" **fewer**" if best.placed < most_placed else ""),
        "Fluxion placed": f"{most_placed:,}",
        "Fluxion's fastest": str(rival.engine),
    }


def other_settings_row(stream, nodes, commands, others, theirs):
    row = {"Stream": stream, "Nodes": f"{nodes:,}"}
    for best in map(fastest, others):
        ratio = f" ({verdict(fastest(theirs).seconds / best.seconds, None)})" if theirs else ""
        row[f"{best.engine}, ms"] = f"{1000 * best.seconds / commands:.3f}{ratio}"
    return row


def load_row(stream, nodes, ours, theirs):
    row = {"Stream": stream, "Nodes": f"{nodes:,}"}
    for name, figure, spelling, target in (
        ("load, s", lambda each: each.load_seconds, ".2f", TARGET_LOAD_RATIO),
        ("peak, MiB", lambda each: each.peak_mib, ",.0f", TARGET_MEMORY_RATIO),
    ):
        our_least = min(map(figure, ours))
        row[f"Tenure {name}"] = format(our_least, spelling)
        if theirs:
            their_least = min(map(figure, theirs))
            row[f"Fluxion {name}"] = format(their_least, spelling)
            ratio = verdict(their_least / our_least, target if nodes >= LARGE else None)
            row[f"{name.partition(',')[0].title()} ratio"] = ratio
    return row


def verdict(ratio, target):
    # Rounded down, so that a near miss never reads as the target.
    shown = f"{math.floor(10 * ratio) / 10:.1f}"
    if target is None:
        return shown
    return f"{shown} ({target})" + (" **missed**" if ratio < target else "")


def table(rows):
    lines = [rows[0].keys(), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def log(line):
    print(line, file=sys.stderr, flush=True)


def parse_arguments():
    parser = argparse.ArgumentParser(
        "python -m benchmarks.placement",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    option = parser.add_argument
    option("--fluxion", type=Path, metavar="PATH", help="a resource-query program")
    option("--streams", nargs="+", choices=STREAMS, default=list(STREAMS))
    option("--nodes", nargs="+", type=int, default=[256, 1024, LARGE])
    option("--jobs", type=int, help="default: fill, one a node; reserve, 500; release, 1,000")
    option("--repeats", type=int, default=3, help="runs of each side, of which the least counts")
    option("--settings", type=int, metavar="N", help="try only Fluxion's N likeliest settings")
    option("--quick", action="store_true", help="try only each side's first setting")
    arguments = parser.parse_args()
    if min(arguments.nodes) < LARGE_JOBS:
        parser.error(f"--nodes must be at least {LARGE_JOBS}")
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    if arguments.fluxion and not arguments.fluxion.is_file():
        parser.error(f"--fluxion: there is no file {arguments.fluxion}")
    return arguments


def main():
    arguments = parse_arguments()
    tenures, fluxions = [Tenure(*setting) for setting in TENURE_SETTINGS], []
    if arguments.fluxion:
        settings = FLUXION_SETTINGS[: arguments.settings]
        fluxions = [Fluxion(arguments.fluxion.absolute(), *setting) for setting in settings]
    if arguments.quick:
        tenures, fluxions = tenures[:1], fluxions[:1]
    speeds, loads, extras = [], [], []
    for stream in arguments.streams:
        for nodes in arguments.nodes:
            jobs = arguments.jobs or {"fill": nodes, "reserve": 500, "release": 1000}[stream]
            with tempfile.TemporaryDirectory() as folder:
                workload = write_workload(Path(folder), stream, nodes, jobs)
                log(f"{stream}, {nodes:,} nodes, {workload.commands:,} commands")
                (ours, *others), theirs = compare(workload, tenures, fluxions, arguments.repeats)
            speeds.append(speed_row(stream, nodes, workload.commands, ours, theirs))
            loads.append(load_row(stream, nodes, ours, theirs))
            if others:
                extras.append(other_settings_row(stream, nodes, workload.commands, others, theirs))
    print(*map(table, filter(None, (speeds, loads, extras))), sep="\n\n")


if __name__ == "__main__":
    main()
