"""The table that `sacctmgr show associations` prints: parsable, in columns, or saved as CSV."""

import csv
import re
from collections.abc import Callable

from tenure.core.refusal import invalid, quoted
from tenure.formats.places import located
from tenure.formats.sacctmgr.associations import Association, Lines, association

FIELDS = (
    *("Cluster", "Account", "User", "Partition", "ParentName"),
    *("GrpTRES", "GrpTRESMins", "GrpSubmitJobs", "QOS"),
)
COMMAND = f"sacctmgr -P show associations format={','.join(FIELDS)}"

_MOST_LINES_BEFORE_HEADER = 20
_SPELLINGS = {"parname": "parent", "parentname": "parent", "grpsubmit": "grpsubmitjobs"}
_NAMING = ("cluster", "account", "user", "partition")
_READ = (*_NAMING, "parent", "grptres", "grptresmins", "grpsubmitjobs", "qos")
_RULE = re.compile(r"\s*-+(?: +-+){1,99}\s*")

Split = Callable[[str], list[str]]


def read(lines: Lines, warnings: list[str]) -> dict[str, list[Association]]:
    """By cluster."""
    names, split, rest = _header(lines)
    rows = []
    for place, line in rest:
        with located(place):
            cells = [cell.strip() for cell in split(line)]
        if any(cells) and not line.startswith("#") and not _is_header(cells):
            rows.append((place, cells))
    columns = {name: names.index(name) for name in _READ if name in names}
    width = len(names)
    if _is_out_of_step(names, rows):
        width = len(rows[0][1])
        columns = {name: columns[name] for name in _NAMING if name in columns}
        warnings.append(
            f"The header has {len(names)} fields and the rows have {width}, so limits and QOS "
            f"were not read. Use `{COMMAND}`."
        )
    elif not {"grptres", "grptresmins"} <= columns.keys():
        warnings.append(f"Without GrpTRES and GrpTRESMins, limits are missing. Use `{COMMAND}`.")
    found: dict[str, list[Association]] = {}
    for place, cells in rows:
        with located(place):
            if len(cells) != width:
                raise invalid(f"It has {len(cells)} fields, and the header has {width}.")
            said = {name: cells[column] for name, column in columns.items()}
            # A user or an account that has no association is listed too.
            if said["account"] or said.get("cluster"):
                one = association(said["account"], said["user"], said.get("partition", ""), said)
                found.setdefault(said.get("cluster", "").lower(), []).append(one)
    return found


def _header(lines: Lines) -> tuple[list[str], Split, Lines]:
    for number, (_, line) in enumerate(lines[:_MOST_LINES_BEFORE_HEADER], 1):
        if "sacctmgr " in line:
            continue
        rule = lines[number][1] if number < len(lines) else ""
        if _RULE.fullmatch(rule):
            splits, rest = [_in_columns(rule)], lines[number + 1 :]
        else:
            splits, rest = [_at(delimiter) for delimiter in "|\t;,"], lines[number:]
        for split in splits:
            if _is_header(titles := split(line)):
                return list(map(_column_name, titles)), split, rest
    raise invalid(
        "This is not a `sacctmgr dump`, nor a listing with the columns Account and User. "
        f"Make one with `{COMMAND}`."
    )


def _column_name(title: str) -> str:
    name = re.sub(r"[\s_]", "", title).lower()
    return _SPELLINGS.get(name, name)


def _is_header(cells: list[str]) -> bool:
    return {"account", "user"} <= {cell.strip().lower() for cell in cells}


def _is_out_of_step(names: list[str], rows: list[tuple[str, list[str]]]) -> bool:
    """Slurm's releases differ in their columns, but all begin with those that name a row."""
    widths = {len(cells) for _, cells in rows}
    naming = [name for name in names if name in _NAMING]
    is_one_out = widths in ({len(names) - 1}, {len(names) + 1})
    return is_one_out and names[: len(naming)] == naming and min(widths) > len(naming)


def _at(delimiter: str) -> Split:
    def split(line: str) -> list[str]:
        try:
            return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
        except csv.Error as error:
            raise invalid(f"It cannot be read: {error}.") from None

    return split


def _in_columns(rule: str) -> Split:
    spans = [match.span() for match in re.finditer("-+", rule)]

    def split(line: str) -> list[str]:
        cells = [line[start:end].strip() for start, end in spans]
        if not _is_header(cells) and (cut := next((c for c in cells if c.endswith("+")), None)):
            raise invalid(f"sacctmgr cut {quoted(cut)} short. Use `{COMMAND}`.")
        return cells

    return split
