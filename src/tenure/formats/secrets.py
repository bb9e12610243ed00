"""A secret that the site file names, by the variable or the file that has it."""

import os
from pathlib import Path

from tenure.core.refusal import invalid
from tenure.formats.files import read_text


def read_secret(variable: str | None, file: str | None) -> str | None:
    """Read at each use, so that a file can be rotated under a running server."""
    if not variable and not file:
        return None
    secret = (read_text(Path(file)) if file else os.environ.get(str(variable), "")).strip("\r\n")
    if not secret:
        raise invalid(f"{file} is empty." if file else f"The server has no variable {variable}.")
    return secret
