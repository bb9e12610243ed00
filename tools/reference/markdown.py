"""The little Markdown that the reference needs."""

import re


def table(header, rows):
    lines = [_row(header), "|---" * len(header) + "|", *map(_row, rows)]
    return "\n".join(lines) if len(lines) > 2 else ""


def prose(text):
    """Text that was written for a terminal. Its backquotes already mean code."""
    parts = " ".join(text.split()).split("`")
    parts[::2] = [re.sub(r"[<*]", r"\\\g<0>", part) for part in parts[::2]]
    return "`".join(parts)


def link(heading, text=None):
    return f"[{text or heading}](#{anchor(heading)})"


def anchor(heading):
    """As GitHub makes them."""
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def _row(cells):
    return "| " + " | ".join(str(cell).replace("|", r"\|") for cell in cells) + " |"
