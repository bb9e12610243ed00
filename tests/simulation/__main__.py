"""Run seeds of the simulation: `python -m tests.simulation FIRST [LAST]`."""

import argparse
import gc
import sys
import time
import traceback
from collections import Counter

from tests.simulation.simulation import Simulation, Violation
from tests.simulation.store import temporary_store


def main():
    parser = argparse.ArgumentParser("python -m tests.simulation")
    parser.add_argument("first", type=int)
    parser.add_argument("last", type=int, nargs="?")
    parser.add_argument("--trace", action="store_true", help="print all that happens")
    parser.add_argument("--digests", action="store_true", help="print a hash of each seed's trace")
    options = parser.parse_args()
    seeds = range(options.first, (options.last or options.first) + 1)
    failed, faults, transitions, rounds = [], Counter(), Counter(), Counter()
    gc.freeze()
    with temporary_store() as store:
        for seed in seeds:
            simulation, failure = Simulation(store, seed), None
            try:
                simulation.run()
            except Violation as violation:
                failure = "\n".join([str(violation), *getattr(violation, "__notes__", ())])
            except Exception:
                failure = traceback.format_exc()
            if options.trace:
                print(*simulation.trace, sep="\n")
            if options.digests:
                print(seed, simulation.digest)
            if failure:
                failed.append(seed)
                print(failure, flush=True)
            faults += simulation.faults.counts
            transitions += simulation.auditor.transitions
            rounds[simulation.rounds] += 1
    print(
        *(f"{count:8,}  {fault}" for fault, count in faults.most_common()),
        *(f"{n:8,}  {a or 'new'} to {b}" for (a, b), n in transitions.most_common() if a != b),
        f"The slowest seed converged in {max(rounds)} rounds.",
        f"{len(seeds) - len(failed):,} of {len(seeds):,} seeds passed, "
        f"in {time.process_time():.0f} s of CPU. {f'Failed: {failed}' if failed else ''}",
        sep="\n",
        file=sys.stderr,
    )
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
