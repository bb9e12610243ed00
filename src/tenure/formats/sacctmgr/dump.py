"""The file that `sacctmgr dump` writes and `sacctmgr load` reads."""

import re
from collections.abc import Iterator

from tenure.core.refusal import invalid, quoted
from tenure.formats.places import located
from tenure.formats.sacctmgr.associations import ROOT, Association, Lines, association

_START = r"[ \t]*(cluster|parent|account|user|qos)[ \t]*-"
_ANY_LINE = re.compile(rf"^{_START}(?!.*\|.*\|)", re.IGNORECASE | re.MULTILINE)
_LINE = re.compile(rf"{_START}(.*)", re.IGNORECASE)
_PART = re.compile(r"""((?:'[^']*+'|"[^"]*+"|[^:#'"])*+)(:|#|$)""")
_SETTING = re.compile(r"(\w+)\s*([-+]?)=(.*)")
# A dump leaves out whatever is not set.
_UNSET = dict.fromkeys(("grptres", "grptresmins", "grpsubmitjobs", "qos"), "")


def is_dump(text: str) -> bool:
    return bool(_ANY_LINE.search(text))


def read(lines: Lines) -> dict[str, list[Association]]:
    """By cluster."""
    found: dict[str, list[Association]] = {}
    cluster, parent = "", ROOT
    for place, line in lines:
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        with located(place):
            kind, name, said = _split(line)
            if kind == "cluster":
                cluster, parent = name.lower(), ROOT
                one = association(ROOT, "", "", said)
            elif kind == "account":
                above = "" if name.lower() == ROOT else parent
                one = association(name, "", "", said | {"parent": above})
            elif kind == "user":
                one = association(parent, name, said.get("partition", ""), said)
            else:
                parent = association(name, "", "", {}).account if kind == "parent" else parent
                continue
        found.setdefault(cluster, []).append(one)
    return found


def _split(line: str) -> tuple[str, str, dict[str, str]]:
    if not (match := _LINE.fullmatch(line)):
        raise invalid(
            f"Expected Cluster, Parent, Account or User and a dash, but found {quoted(line)}."
        )
    name, *settings = _parts(match[2])
    if not _unquoted(name):
        raise invalid("The name is missing.")
    said = dict(_UNSET)
    for text in filter(None, settings):
        # Only a time such as 1:00:00 leaves a part with no key, and no time is read.
        if setting := _SETTING.fullmatch(text):
            key, sign, value = setting[1].lower(), setting[2], _unquoted(setting[3])
            if key in ("qos", "qoslevel") and sign:
                value = ",".join([said["qos"], *(sign + qos for qos in value.split(",") if qos)])
            said[{"qoslevel": "qos", "grpsubmit": "grpsubmitjobs"}.get(key, key)] = value
        elif not text.isdecimal():
            raise invalid(f"Expected Key=Value, but found {quoted(text)}.")
    return match[1].lower(), _unquoted(name), said


def _parts(text: str) -> Iterator[str]:
    """Split at colons, but for those in quotes and those in a TRES such as `gres/gpu:a100=2`."""
    start = position = 0
    while match := _PART.match(text, position):
        position = match.end()
        last_item = match[1].rpartition("=")[2].rpartition(",")[2]
        if match[2] == ":" and last_item.lower().startswith("gres/"):
            continue
        yield text[start : match.end(1)].strip()
        if match[2] != ":":
            return
        start = position
    raise invalid("A quotation mark is not closed. Is the file cut short?")


def _unquoted(text: str) -> str:
    text = text.strip()
    return text[1:-1].strip() if text[:1] in ("'", '"') and text[0] == text[-1] else text
