import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

import tenure
from tests.fuzz.limits.table import LIMITS

PROJECT, SOURCE = Path(__file__).parents[2], Path(tenure.__file__).parent
FIGURE = re.compile(r"[0-9][0-9,]*[0-9]|[0-9]")
UNTRIED = {
    "formats.files.MAX_STREAMED_BYTES": "64 GiB; the code is that which holds MAX_BYTES",
    "formats.sizes.MAX_AMOUNT": "the range of a stored integer",
    "formats.sacct.runs.MAX_NAME_LENGTH": "longer than any name of Slurm's",
    "formats.sacctmgr.associations.MAX_NAME_LENGTH": "likewise",
    "formats.sacct.layout.MAX_HEADER_LENGTH": "how far to look, and no refusal",
    "formats.sacct.layout.MAX_LINES_BEFORE_HEADER": "likewise",
    "formats.sheets.MAX_ROWS_BEFORE_HEADER": "likewise",
    "formats.workbooks.MAX_COLUMNS": "likewise",
    "formats.kubernetes.memberships.MAX_TIMEOUT": "a setting's range",
    "core.placement.groups.MAX_NAMED_DEVICES": "more are pooled, and not refused",
    "core.placement.offers.MAX_SLOTS": "more are not offered",
    "contract.pending.MAX_EXPLAINED": "of a reply",
}


def test_every_limit_in_the_source_is_tried_or_has_a_reason_not_to_be():
    declared = {
        ".".join([*file.relative_to(SOURCE).with_suffix("").parts, name]).replace(".__init__", "")
        for layer in ("core", "formats", "contract")
        for file in (SOURCE / layer).rglob("*.py")
        for name in re.findall(r"^(MAX_\w+) =", file.read_text(), re.MULTILINE)
    }
    assert declared == {name for name in LIMITS if ".MAX_" in name} | UNTRIED.keys()


def test_the_page_of_limits_has_the_figures_of_the_source():
    expected = defaultdict(list)
    for limit in LIMITS.values():
        expected[limit.row] += FIGURE.findall(limit.spell(limit.most))
    sizes = (PROJECT / "docs/limits.md").read_text().partition("## Sizes")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| (.+?) \| (.+) \|$", sizes, re.MULTILINE)[1:]
    assert {row: FIGURE.findall(text) for row, text in rows} == expected


@pytest.mark.services
def test_limits_hold_and_costly_input_is_answered_under_caps_on_memory_and_time():
    command = [sys.executable, "-m", "tests.fuzz.limits", "--quick"]
    done = subprocess.run(command, cwd=PROJECT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
