"""A longer fuzz run over every parser: python -m tests.fuzz.parsers"""

import argparse
import resource
import sys
import time
from collections import Counter
from tempfile import TemporaryDirectory

from tests.fuzz.findings import Findings
from tests.fuzz.parsers.run import fuzz, working_in
from tests.fuzz.parsers.table import PARSERS

arguments = argparse.ArgumentParser(description=__doc__)
arguments.add_argument("names", nargs="*", metavar="PARSER", help="all by default")
arguments.add_argument("--seed", type=int, default=1)
arguments.add_argument("--inputs", type=int, default=2000, help="for each parser")
options = arguments.parse_args()

resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
findings, total = Findings(), Counter()
with TemporaryDirectory() as folder, working_in(folder):
    for name in options.names or PARSERS:
        began = time.process_time()
        total += (outcomes := fuzz(name, options.seed, options.inputs, findings))
        print(f"{name}: {dict(outcomes)} in {time.process_time() - began:.1f} s", flush=True)
print(f"In all: {dict(total)}", findings or "Nothing was found.", sep="\n")
sys.exit(bool(findings))
