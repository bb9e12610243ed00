"""sacct's default layout: a header, a rule of dashes, and values padded or cut to fit."""

import re
from collections.abc import Collection

from tenure.core.refusal import Refusal, invalid, quoted
from tenure.formats.sacct.columns import READ, column_name
from tenure.formats.sacct.rows import BadRow, Lines, Rows

RULE = re.compile(r" *+-++(?: ++-++)++ *+")

_CUT = "+"
# The charge is the same without the whole of these.
_DISPENSABLE = ("nodelist", "timelimit", "timelimitraw")


class FixedWidth:
    def __init__(self, header: str, rule: str, dispensable: Collection[str]) -> None:
        self._dispensable = {*_DISPENSABLE, *dispensable}
        self._heading = {"", header.strip(), rule.strip()}
        spans = [slice(*match.span()) for match in re.finditer("-+", rule)]
        self.names = [_name(header[span]) for span in spans]
        self._read = [(index, name) for index, name in enumerate(self.names) if name in READ]
        self._width = spans[-1].stop
        columns = (
            f"(.{{{len(part)}}})" if "-" in part else part for part in re.split("( +)", rule)
        )
        self._row = re.compile("".join(columns).rstrip() + " *", re.DOTALL)

    def rows(self, lines: Lines) -> Rows:
        for number, line in lines:
            if line.strip() in self._heading:
                continue
            try:
                fields = self._split(line)
                if _CUT not in line or self._mend(fields):
                    yield number, fields
            except Refusal as refusal:
                yield BadRow(number, refusal.message)

    def _split(self, line: str) -> list[str]:
        if not line.isascii():
            # sacct pads to a number of bytes, and an editor to a number of characters.
            as_bytes = line.encode(errors="surrogateescape").decode("ascii", "surrogateescape")
            if match := self._row.fullmatch(as_bytes.ljust(self._width)):
                encoded = (field.encode(errors="surrogateescape") for field in match.groups())
                return [field.decode(errors="surrogateescape").strip() for field in encoded]
        if match := self._row.fullmatch(line.ljust(self._width)):
            return list(map(str.strip, match.groups()))
        raise invalid("The row does not line up with the header.")

    def _mend(self, fields: list[str]) -> bool:
        """Do without the values that were cut short, if a charge can. False for a step."""
        values = {name: fields[index] for index, name in self._read}
        ids = [values[name] for name in ("jobidraw", "jobid") if name in values]
        has_whole_id = not all(id_.endswith(_CUT) for id_ in ids)
        # An id may be cut before its dot, but a step has no partition and no user.
        owner = [values[name] for name in ("partition", "user") if name in values]
        if "." in "".join(ids) or (not has_whole_id and owner and not any(owner)):
            return False
        for index, name in self._read:
            if not fields[index].endswith(_CUT) or name == "state":
                continue
            if name not in self._dispensable and not (name.startswith("jobid") and has_whole_id):
                raise invalid(
                    f"{READ[name]} is cut short: {quoted(fields[index])}. Run sacct with -P, "
                    f"or widen the column, as in {READ[name]}%80."
                )
            fields[index] = ""
        return True


def _name(title: str) -> str:
    """A title that fills its column may have been cut, as TimelimitRaw is by default."""
    name = column_name(title)
    whole = [known for known in READ if known.startswith(name)]
    return whole[0] if " " not in title and len(whole) == 1 else name
