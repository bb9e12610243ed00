"""How fast sacct output is read, and in how much memory: `python -m benchmarks.sacct [JOBS]`."""

import random
import resource
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from tenure.formats.sacct import COMMAND, BadRow, read_jobs


def write_jobs(path: Path, jobs: int, *, epoch: bool, first: int = 1_800_000_000) -> None:
    """A seeded year of jobs from 2,000 users in 200 accounts, in the recommended columns."""

    def spell(moment: int) -> str:
        return str(moment) if epoch else f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%dT%H:%M:%S}"

    pick = random.Random(1).randrange
    with path.open("w") as file:
        print(COMMAND.split()[-1].replace(",", "|"), file=file)
        for job in range(1, jobs + 1):
            submit = first + job * 365 * 86400 // jobs
            start, elapsed, user, cpus = submit + pick(7200), pick(86400), pick(2000), 1 + pick(64)
            print(
                f"hpc|{job}|{job}|{spell(submit)}|{spell(start)}|{spell(start + elapsed)}|"
                f"{elapsed}|COMPLETED|account{user % 200}|user{user}|main|normal||1-00:00:00|"
                f"n{pick(1000)}|billing={cpus},cpu={cpus},mem={cpus * (1 + pick(8))}G,node=1",
                file=file,
            )


def main() -> None:
    jobs = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    for times in ("epoch", "local"):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "jobs.txt")
            write_jobs(path, jobs, epoch=times == "epoch")
            began = time.process_time()
            read = sum(not isinstance(row, BadRow) for row in read_jobs(path, ZoneInfo("UTC")))
            rate = read / (time.process_time() - began)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        print(f"{times} times: {read:,} of {jobs:,} jobs, {rate:,.0f} a CPU-second, {peak} MiB")


if __name__ == "__main__":
    main()
