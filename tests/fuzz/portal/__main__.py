"""A longer run of odd requests to every page and form: python -m tests.fuzz.portal"""

import argparse
import sys
from contextlib import ExitStack
from itertools import count
from tempfile import TemporaryDirectory

from tenure.authority import Authority
from tests.fuzz.portal.requests import targets
from tests.fuzz.portal.run import Run
from tests.labs.postgres import postgres_server

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--times", type=int, default=40, help="for each page, form and visitor")
parser.add_argument("--postgres", action="store_true")
options = parser.parse_args()

with ExitStack() as stack:
    folder, numbers = stack.enter_context(TemporaryDirectory()), count()
    server = options.postgres and stack.enter_context(postgres_server())

    def new_location():
        location = server.new_database() if server else f"{folder}/{next(numbers)}.db"
        Authority.create(location, lambda: 0)
        return location

    every, run = targets(), Run(options.seed, new_location, folder)
    run.send_all(every, options.times)
print(f"{run.statuses.total():,} requests to {len(every)} pages and forms:", dict(run.statuses))
print("Never succeeded:", *sorted(map(str, set(every) - run.succeeded)), sep="\n  ")
print(run.findings or "Nothing was found.")
sys.exit(bool(run.findings))
