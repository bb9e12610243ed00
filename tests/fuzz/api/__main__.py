"""A longer run of Schemathesis over every route: python -m tests.fuzz.api"""

import argparse
import sys

from tests.fuzz.api.requests import routes
from tests.fuzz.api.run import Run
from tests.fuzz.databases import new_databases

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--examples", type=int, default=5, help="valid, and invalid, for each route")
parser.add_argument("--crossings", type=int, default=15, help="for each field of each route")
parser.add_argument("--postgres", action="store_true")
options = parser.parse_args()

with new_databases(options.postgres) as (new_location, folder):
    every, run = routes(options.seed, options.examples), Run(options.seed, new_location, folder)
    try:
        run.send_all(every, options.crossings)
    finally:
        never = sorted({route.operation.label for route in every} - run.succeeded)
        print(f"{run.statuses.total():,} requests to {len(every)} routes:", dict(run.statuses))
        print("Never succeeded:", *never, sep="\n  ")
        print(run.findings or "Nothing was found.")
sys.exit(bool(run.findings))
