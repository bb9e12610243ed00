"""Tries each limit in a child process with capped memory and CPU: python -m tests.fuzz.limits"""

import argparse
import os
import resource
import sys
import traceback
from contextlib import chdir, suppress
from functools import partial
from tempfile import TemporaryDirectory

from tenure.core.amounts import GIB
from tenure.core.refusal import Refusal
from tests.fuzz.limits.bombs import BOMBS
from tests.fuzz.limits.table import LIMITS

# Bytes of address space, and seconds of CPU.
_CAPS, _CAPS_IF_LARGE = (GIB, 10), (3 * GIB, 90)


def at_limit(limit):
    limit.attempt(limit.most)


def past_limit(limit):
    try:
        limit.attempt(limit.most + 1)
    except Refusal as refusal:
        message, code = refusal.message, refusal.code
    else:
        raise AssertionError("It was not refused.")
    assert code == "invalid", message
    assert limit.spell(limit.most).replace(",", "") in message.replace(",", ""), message


def answered(bomb):
    with suppress(Refusal):
        bomb()


def passes(name, trial, caps):
    with TemporaryDirectory() as folder, chdir(folder):
        if not (child := os.fork()):
            _in_child(trial, caps)
        _, status, used = os.wait4(child, 0)
    outcome = f"FAILED ({os.waitstatus_to_exitcode(status)})" if status else "ok"
    seconds, mebibytes = used.ru_utime + used.ru_stime, used.ru_maxrss >> 10
    print(f"{name:58}{seconds:6.1f} s {mebibytes:6,} MiB  {outcome}", flush=True)
    return not status


def _in_child(trial, caps):
    try:
        for kind, cap in zip((resource.RLIMIT_AS, resource.RLIMIT_CPU), caps, strict=True):
            resource.setrlimit(kind, (cap, cap))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        trial()
    except BaseException:
        print(traceback.format_exc(-3)[-1000:], flush=True)
        os._exit(1)
    os._exit(0)


arguments = argparse.ArgumentParser(description=__doc__)
arguments.add_argument("words", nargs="*", help="only the trials with one of these in their names")
arguments.add_argument("--quick", action="store_true", help="leave out the large limits")
options = arguments.parse_args()

trials = [(name, partial(answered, bomb), _CAPS) for name, bomb in BOMBS.items()]
for name, limit in LIMITS.items():
    if not (options.quick and limit.is_large):
        caps = _CAPS_IF_LARGE if limit.is_large else _CAPS
        trials.append((f"at {name}", partial(at_limit, limit), caps))
        trials.append((f"past {name}", partial(past_limit, limit), caps))
chosen = [trial for trial in trials if any(word in trial[0] for word in options.words or [""])]
failed = [trial[0] for trial in chosen if not passes(*trial)]
print(f"{len(chosen) - len(failed)} of {len(chosen)} trials passed.", *failed, sep="\n")
sys.exit(bool(failed))
