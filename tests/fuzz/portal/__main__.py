"""A longer run of odd requests to every page and form: python -m tests.fuzz.portal"""

import argparse
import sys

from tests.fuzz.databases import new_databases
from tests.fuzz.portal.requests import targets
from tests.fuzz.portal.run import Run

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--times", type=int, default=40, help="for each page, form and visitor")
parser.add_argument("--postgres", action="store_true")
options = parser.parse_args()

with new_databases(options.postgres) as (new_location, folder):
    every, run = targets(), Run(options.seed, new_location, folder)
    run.send_all(every, options.times)
print(f"{run.statuses.total():,} requests to {len(every)} pages and forms:", dict(run.statuses))
print("Never succeeded:", *sorted(map(str, set(every) - run.succeeded)), sep="\n  ")
print(run.findings or "Nothing was found.")
sys.exit(bool(run.findings))
