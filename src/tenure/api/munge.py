"""Checking a MUNGE credential with the munged on this host."""

import pwd
import re
import subprocess
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

from tenure.api.errors import before_a_stranger
from tenure.authority import Authority
from tenure.authority.access import Vouched
from tenure.authority.munge import Decoded, trusts_by_socket, vouch
from tenure.core.refusal import Refusal, Unreachable

_TIMEOUT_SECONDS = 10
_CREDENTIAL = re.compile(r"MUNGE:[A-Za-z0-9+/=]{1,2000}:")
_DECODED = re.compile(r"ENCODE_TIME:.*\((\d+)\)\nUID:.*\((\d+)\)\n(?:\n((?s:.*)))?")
# The exit statuses of unmunge that speak of munged, and not of the credential.
_FAULTS = range(1, 8)

# Apart from all other work, so that strangers' credentials delay only each other.
_checkers = ThreadPoolExecutor(4, "tenure-munge")


def verify(authority: Authority, credential: str) -> Future[Vouched]:
    if not _CREDENTIAL.fullmatch(credential):
        raise Refusal("unauthenticated", "This is not a MUNGE credential.")
    return _checkers.submit(_verify, authority, credential)


def _verify(authority: Authority, credential: str) -> Vouched:
    failure: Exception = Refusal(
        "unauthenticated", "This site does not take MUNGE. Run `tenure login`, or set TENURE_TOKEN."
    )
    with before_a_stranger():
        by_socket = authority.read(trusts_by_socket)
    for socket, trusts in by_socket.items():
        try:
            decoded = _decode(credential, socket)
        except (Refusal, Unreachable) as error:
            failure = error
        else:
            return authority.write(partial(vouch, trusts=trusts, credential=decoded))
    raise failure


def _decode(credential: str, socket: str | None) -> Decoded:
    command = ["unmunge", "--keys=ENCODE_TIME,UID", *([f"--socket={socket}"] if socket else [])]
    try:
        done = subprocess.run(
            command,
            input=credential,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_TIMEOUT_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Unreachable(f"The server cannot run unmunge: {error}.") from None
    said = done.stderr.strip().rpartition("Error: ")[2]
    if done.returncode in _FAULTS:
        raise Unreachable(f"The server cannot reach munged: {said}.")
    if done.returncode or not (fields := _DECODED.fullmatch(done.stdout)):
        why = said or "it has expired, has been used, or is not genuine"
        raise Refusal("unauthenticated", f"MUNGE does not accept this credential: {why}.")
    return Decoded(_login_of(int(fields[2])), int(fields[1]), fields[3] or "")


def _login_of(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        raise Refusal("unauthenticated", f"The server's host has no user with uid {uid}.") from None
