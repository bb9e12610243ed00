"""Gives parsers damaged samples, and notes whatever is neither an answer nor a refusal."""

import json
import signal
from collections import Counter
from contextlib import chdir, contextmanager
from pathlib import Path
from random import Random

from tenure.core.refusal import Refusal
from tests.fuzz.fence import fence
from tests.fuzz.findings import Findings
from tests.fuzz.mutations import mutated
from tests.fuzz.parsers.table import NEIGHBOURS, PARSERS

_MOST_CPU_SECONDS = 10
_INPUT = Path("input")


class Hung(BaseException):
    """No `except Exception` in a parser can swallow it."""


@contextmanager
def working_in(folder):
    """A path that damage leads out of the folder cannot be opened."""
    with chdir(folder), fence(folder):
        for name, content in NEIGHBOURS.items():
            Path(name).write_bytes(content)
        yield


def read_samples(name):
    for sample in PARSERS[name].samples:
        read(name, sample if isinstance(sample, bytes) else json.dumps(sample).encode())


def fuzz(name, seed, inputs, findings: Findings):
    """Gives how many were read, and how many refused."""
    parser, outcomes = PARSERS[name], Counter()
    random = Random(f"{seed} {name}")
    for number in range(inputs):
        data = mutated(random.choice(parser.samples), random)
        about = f"{name}, seed {seed}, input {number}: {data!r}"
        try:
            read(name, data)
            outcomes["read"] += 1
        except parser.refusals as refusal:
            outcomes["refused"] += 1
            if isinstance(refusal, Refusal) and refusal.code not in ("invalid", "not_found"):
                findings.add(f"{name} refuses with {refusal.code}", f"{refusal}\n  {about}")
        except (Exception, Hung) as error:
            findings.add_exception(error, about)
    return outcomes


def read(name, data):
    def hung(*_):
        raise Hung

    _INPUT.unlink(missing_ok=True)  # Some file systems flush a file that is rewritten.
    _INPUT.write_bytes(data)
    earlier = signal.signal(signal.SIGPROF, hung)
    signal.setitimer(signal.ITIMER_PROF, _MOST_CPU_SECONDS)
    try:
        PARSERS[name].read(_INPUT)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, earlier)
