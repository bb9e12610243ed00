"""What can go wrong, and how often it does in one seed."""

from collections import Counter
from enum import Enum


class Fault(Enum):
    """Each has a name, and its usual chance at each opportunity."""

    CRASH_BEFORE_COMMIT = "crash before a commit", 0.01
    CRASH_AFTER_COMMIT = "crash after a commit", 0.01
    CRASH_AFTER_ACTING = "crash between a change to a back end and its record", 0.04
    FAILED_COMMIT = "commit that fails", 0.01
    UNCONFIRMED_COMMIT = "commit that succeeds and reports failure", 0.01
    INTERLEAVING = "event in the middle of a pass", 0.04
    PAUSE = "pause in a pass, while another server takes over", 0.25
    LOST_ANSWER = "answer to a client that is lost", 0.08
    LOST_REQUEST = "request to a back end that is lost", 0.08
    LOST_REPLY = "reply of a back end that is lost", 0.08
    PARTIAL_APPLICATION = "change that is partly applied", 0.12
    STALE_LISTING = "stale listing", 0.25
    BROKEN_WATCH = "broken watch", 0.05
    REFUSED_EVICTION = "eviction that is refused", 0.3
    HUNG_HANDLER = "handler that hangs", 0.05
    OUTAGE = "outage of a back end", 0.02
    HAND_EDIT = "hand edit", 0.06
    NODE_LOSS = "loss of a node", 0.025
    LATE_USAGE = "late usage", 0.05
    REPEATED_USAGE = "repeated usage", 0.2
    CLOCK_JUMP = "clock that jumps forward or back", 0.025
    LONG_SILENCE = "hours in which no server runs", 0.008

    def __str__(self):
        return self.value[0]


class Faults:
    """Each seed leaves some faults out, since one that is frequent can hide another."""

    def __init__(self, chance, note):
        self._chance, self._note = chance, note
        self.rates = {
            fault: fault.value[1] * chance.choice([0, 0, 0.5, 1, 1, 2.5]) for fault in Fault
        }
        self.counts, self.are_on = Counter(), False

    def strikes(self, fault):
        if not self.are_on or self._chance.random() >= self.rates[fault]:
            return False
        self.counts[fault] += 1
        self._note(f"! {fault}")
        return True
