"""How each kind of failure is told, and its exit status."""

import os
from typing import Any

import typer

from tenure.cli import invocation
from tenure.cli.terminal import note, print_json
from tenure.core.refusal import Refusal, Unreachable, invalid

REFUSED = 1
BAD_INPUT = 2
UNREACHABLE = 3
# As a shell reports a process that SIGINT or SIGPIPE ended.
INTERRUPTED = 130
BROKEN_PIPE = 141


def report(error: Exception) -> int:
    match error:
        case Refusal():
            _print_error(error.to_json())
            return BAD_INPUT if error.code == "invalid" else REFUSED
        case Unreachable():
            _print_error(error.to_json())
            return UNREACHABLE
        case typer.TyperException():
            if invocation.wants_json():
                print_json(invalid(error.format_message()).to_json())
            else:
                _print_usage_error(error)
            return BAD_INPUT
        case OSError():
            place = f"{error.filename}: " if error.filename else ""
            return report(invalid(f"{place}{error.strerror or error}."))
    if os.environ.get("TENURE_DEBUG"):
        raise error
    message = f"Tenure has a bug: {error!r}. Set TENURE_DEBUG=1 to see where."
    _print_error({"error": {"code": "internal", "message": message}})
    return REFUSED


def _print_error(document: dict[str, Any]) -> None:
    if invocation.wants_json():
        print_json(document)
    else:
        code, message = document["error"]["code"], document["error"]["message"]
        is_error = code in ("invalid", "not_found", "unreachable", "internal")
        note(f"Error: {message}" if is_error else f"Refused ({code}): {message}")


def _print_usage_error(error: typer.TyperException) -> None:
    message, context = error.format_message(), getattr(error, "ctx", None)
    if message.startswith("Usage:") or context is None:
        note(message)
    else:
        note(f"Error: {message}\nSee `{context.command_path} --help`.")
