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
