"""Writing to a terminal. Whatever the text holds, it never acts as an escape sequence."""

import shutil
import sys


def say(text: str = "") -> None:
    print(_printable_lines(text))


def note(text: str) -> None:
    """Progress, hints and errors, which stay out of the way of a pipe."""
    sys.stdout.flush()
    print(_printable_lines(text), file=sys.stderr)


def print_json(value: object) -> None:
    import json

    print(json.dumps(value, indent=2 if sys.stdout.isatty() else None))


def printable(text: str) -> str:
    """The text on one line, with control characters spelled out."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def width(otherwise: int = sys.maxsize) -> int:
    """Columns of the terminal. A pipe has no edge, unless COLUMNS gives it one."""
    return shutil.get_terminal_size((otherwise, 0)).columns


def _printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))
