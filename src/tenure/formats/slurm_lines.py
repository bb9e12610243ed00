"""The syntax that slurm.conf and topology.conf share: `Key=Value` lines, comments and `Include`."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tenure.core.refusal import invalid, quoted
from tenure.formats import files
from tenure.formats.places import located

MAX_LINES = 2_000_000
MAX_INCLUDES = 1000
MAX_INCLUDE_DEPTH = 20

_BEFORE_COMMENT = re.compile(r"(?:[^#\\]++|\\.?)*+")
_SETTING = re.compile(r'\s*([\w.]+)\s*[-+*/]?=\s*(?:"([^"]*)"(?!\S)|(\S*))')
_INCLUDE = re.compile(r"include\s+([^\s=].*)", re.IGNORECASE)


class Line(NamedTuple):
    """One logical line. Keys are in lower case; `kind` is the first, and `name` is its value."""

    place: str
    kind: str
    name: str
    settings: dict[str, str]


def read_lines(text: str, path: Path) -> Iterator[Line]:
    """The lines of a text that came from `path`, with those of the files that it includes."""
    return _Reader().lines(text, (path,))


class _Reader:
    def __init__(self) -> None:
        self._cluster = ""
        self._lines = self._includes = 0
        self._included_size = 0

    def lines(self, text: str, chain: tuple[Path, ...]) -> Iterator[Line]:
        self._lines += text.count("\n")
        if self._lines > MAX_LINES:
            raise invalid(f"{chain[0]} has more than the limit of {MAX_LINES:,} lines.")
        for number, content in _logical_lines(text):
            place = f"{chain[-1]}, line {number}"
            if include := _INCLUDE.fullmatch(content):
                with located(place):
                    path = self._find(include[1].strip('"'), chain)
                    included = self._read(path, chain)
                yield from self.lines(included, (*chain, path))
                continue
            with located(place):
                (kind, name), *rest = _settings(content)
            if kind == "clustername":
                self._cluster = name.lower()
            yield Line(place, kind, name, dict(rest))

    def _find(self, name: str, chain: tuple[Path, ...]) -> Path:
        """Where Slurm would look, and then where a copy of the site's folder would have it."""
        written = Path(name.replace("%c", self._cluster))
        folder = chain[0].parent
        for path in (folder / written, chain[-1].parent / written, folder / written.name):
            if os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on a name too long)
                return path
        raise invalid(f"The included file {quoted(written, 200)} is missing. Put it in {folder}.")

    def _read(self, path: Path, chain: tuple[Path, ...]) -> str:
        if path.resolve() in (outer.resolve() for outer in chain):
            raise invalid(f"{path} includes itself.")
        self._includes += 1
        if self._includes > MAX_INCLUDES or len(chain) > MAX_INCLUDE_DEPTH:
            raise invalid(
                f"The limit is {MAX_INCLUDES:,} included files, nested {MAX_INCLUDE_DEPTH} deep."
            )
        text = files.read_text(path, files.MAX_BYTES - self._included_size, errors="replace")
        self._included_size += len(text)
        return text


def _logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each line that says something, joined to those that a final backslash continues it on."""
    parts: list[str] = []
    for number, line in enumerate([*text.split("\n"), ""], 1):
        parts.append(_BEFORE_COMMENT.findall(line)[0].rstrip().replace("\\#", "#"))
        if parts[-1].endswith("\\"):
            parts[-1] = parts[-1][:-1]
            continue
        if content := "".join(parts).strip():
            yield number - len(parts) + 1, content
        parts.clear()


def _settings(content: str) -> Iterator[tuple[str, str]]:
    position = 0
    while position < len(content):
        match = _SETTING.match(content, position)
        if not match:
            raise invalid(f"Expected Key=Value, but found {quoted(content[position:].strip())}.")
        position = match.end()
        yield match[1].lower(), match[2] or match[3] or ""
