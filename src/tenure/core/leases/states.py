"""The states of a lease, and why one ends."""

from enum import StrEnum


class State(StrEnum):
    WAITING = "waiting"
    RESERVED = "reserved"
    STARTING = "starting"
    ACTIVE = "active"
    ENDING = "ending"
    ENDED = "ended"


class EndReason(StrEnum):
    RELEASED = "released"
    EXPIRED = "expired"
    FINISHED = "finished"
    PREEMPTED = "preempted"
    FAILED = "failed"
    LAPSED = "lapsed"
    REVOKED = "revoked"


# Every kind of lease moves by this table. Without a connector, `starting` and `ending` are skipped.
TRANSITIONS = {
    State.WAITING: {State.RESERVED, State.STARTING, State.ACTIVE, State.ENDED},
    State.RESERVED: {State.WAITING, State.STARTING, State.ACTIVE, State.ENDING, State.ENDED},
    State.STARTING: {State.ACTIVE, State.ENDING},
    State.ACTIVE: {State.WAITING, State.ENDING, State.ENDED},
    State.ENDING: {State.WAITING, State.ENDED},
    State.ENDED: set(),
}
