"""Having MUNGE vouch for whoever runs this process, as Slurm's own commands do."""

import subprocess
from dataclasses import dataclass

from tenure.contract.munge import LIFETIME_SECONDS, SCHEME, new_payload
from tenure.core.refusal import Refusal

_TIMEOUT_SECONDS = 10


@dataclass(frozen=True)
class Munge:
    """In place of a token, on a login node. `socket` is munged's, if it is not the usual one."""

    socket: str | None = None

    def authorization(self, url: str) -> str:
        """It is good for one request to that server."""
        socket = [f"--socket={self.socket}"] if self.socket else []
        try:
            done = subprocess.run(
                ["munge", f"--ttl={LIFETIME_SECONDS}", *socket],
                input=new_payload(url),
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=_TIMEOUT_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired):
            raise _without("cannot be run") from None
        if done.returncode:
            raise _without(f"failed ({done.stderr.strip().rpartition('Error: ')[2]})")
        return f"{SCHEME} {done.stdout.strip()}"


def _without(why: str) -> Refusal:
    return Refusal(
        "unauthenticated",
        f"There is no token, and munge {why}. Run `tenure login`, or set TENURE_TOKEN.",
    )
