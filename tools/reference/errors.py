"""Every error's code, with its HTTP status and exit status."""

from typing import get_args

from tenure.api.errors import status_of
from tenure.cli.failures import BAD_INPUT, REFUSED, UNREACHABLE
from tenure.core.refusal import Code, Refusal
from tools.reference.markdown import table

_MEANINGS = {
    "membership": "The user is not an active member of the allocation for the whole term",
    "term": "The dates do not allow it, or the allocation is not active",
    "grant": "A resource is not granted, or a grant, an override or a delegation is too small",
    "budget": "It costs more than is available, or than the member's cap leaves",
    "quota": "A [quota tree](../quota.md#the-tests) has no room",
    "policy": "A [booking rule](../booking.md#booking-rules) forbids it",
    "busy": "The hardware is not free at that time",
    "unsatisfiable": "It will never fit on this hardware",
    "conflict": "It clashes with what exists, such as a name that is taken",
    "not_found": "There is no such record or route",
    "forbidden": "The caller may not do this",
    "unauthenticated": "The token is missing, unknown, expired or revoked",
    "invalid": "Bad input. The wrong method has the status 405, and too large a body 413",
    "rate_limit": "The token is over the [rate limit](../operations.md#rate-limits). "
    "`retry_after` has the seconds to wait",
}
_NO_ANSWERS = [
    ("`unreachable`", 503, UNREACHABLE, "The server, the database or a cluster did not answer"),
    ("`internal`", 500, REFUSED, "A bug. The server logs it"),
]


def blocks():
    yield "# Error reference"
    yield (
        'As JSON, every failure is `{"error": {"code": "…", "message": "…"}}`. Branch on `code`; '
        "later releases may add codes. A refusal adds fields with its numbers, and with "
        "[what would succeed](../leases.md#what-is-checked)."
    )
    refusals = [
        (
            f"`{code}`",
            status_of(Refusal(code, "")),
            BAD_INPUT if code == "invalid" else REFUSED,
            _MEANINGS[code],
        )
        for code in get_args(Code)
    ]
    yield table(["Code", "HTTP status", "Exit status", "Meaning"], refusals + _NO_ANSWERS)
    yield "After the last two, a write may or may not have happened. Repeat it with the same key."
