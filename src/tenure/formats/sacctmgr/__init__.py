"""A cluster's associations, from `sacctmgr dump` or from `sacctmgr show associations`."""

from tenure.core.refusal import invalid, quoted
from tenure.formats.sacctmgr import dump, listing
from tenure.formats.sacctmgr.associations import ROOT, Association, Lines, Report, report_of
from tenure.formats.sacctmgr.listing import FIELDS

__all__ = ["FIELDS", "ROOT", "Association", "Report", "read_report"]

MAX_LINES = 1_000_000
MAX_LINE_LENGTH = 100_000


def read_report(text: str, cluster: str) -> Report:
    """Of the only cluster in the text, or else of the one that Slurm calls `cluster`."""
    if "\0" in text:
        raise invalid("This is not UTF-8 text. Save it as UTF-8 and try again.")
    lines = _lines(text)
    warnings: list[str] = []
    by_cluster = dump.read(lines) if dump.is_dump(text) else listing.read(lines, warnings)
    if not by_cluster:
        raise invalid("It has no associations.")
    name = next(iter(by_cluster)) if len(by_cluster) == 1 else cluster.lower()
    if name not in by_cluster:
        listed = quoted(", ".join(by_cluster), 200)
        raise invalid(f"It has the clusters {listed}, and none of them is {quoted(name)}.")
    return report_of(name, by_cluster[name], warnings)


def _lines(text: str) -> Lines:
    lines = text.split("\n", MAX_LINES)
    if len(lines) > MAX_LINES or max(map(len, lines)) > MAX_LINE_LENGTH:
        raise invalid(f"The limit is {MAX_LINES:,} lines of {MAX_LINE_LENGTH:,} characters.")
    return [(f"line {number}", line.rstrip("\r")) for number, line in enumerate(lines, 1)]
