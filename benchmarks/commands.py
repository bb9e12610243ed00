"""How long local commands take, from start to exit.

Usage: python -m benchmarks.commands [--leases N] [--runs N]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from os import environ
from pathlib import Path
from statistics import median

from benchmarks.sites import create_site
from tenure.authority import LOCAL, Authority
from tenure.contract.leases import CreateLease

TENURE = str(Path(sys.executable).with_name("tenure"))
NODES = 16_384


def fill(location, leases):
    """The worst case: all of them running, and all on the allocation that is shown."""
    with Authority(location) as authority:
        for first in range(0, leases, 1000):
            requests = (
                CreateLease(allocation="allocation0", cpus="1", duration=f"{24 + n % 100}h")
                for n in range(first, min(first + 1000, leases))
            )
            for answer in [authority.submit(request, LOCAL) for request in requests]:
                answer.result()


def seconds_taken(command, location):
    variables = {**environ, "TENURE_URL": "", "TENURE_DB": location}
    began = time.perf_counter()
    subprocess.run(command, env=variables, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--leases", type=int, default=50_000)
    parser.add_argument("--runs", type=int, default=9)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        empty, full = f"{folder}/empty.db", f"{folder}/full.db"
        create_site(empty, NODES)
        create_site(full, NODES)
        fill(full, options.leases)
        show = [TENURE, "allocation", "show", "allocation0"]
        cases = {
            'python -c "import typer"': ([sys.executable, "-c", "import typer"], empty),
            "tenure --help": ([TENURE, "--help"], empty),
            "allocation show, no leases": (show, empty),
            f"allocation show, {options.leases:,} open leases": (show, full),
        }
        runs = [[seconds_taken(*case) for case in cases.values()] for _ in range(options.runs)]
    seconds = [median(column) for column in zip(*runs, strict=True)]
    ratios = (
        "",
        f"{seconds[1] / seconds[0]:.1f} (target 3)",
        "",
        f"{seconds[3] / seconds[2]:.1f} (target 2)",
    )
    print("| Command | Seconds | Times the row above |\n|---|--:|--:|")
    for name, taken, ratio in zip(cases, seconds, ratios, strict=True):
        print(f"| {name} | {taken:.2f} | {ratio} |")


if __name__ == "__main__":
    main()
