import ast
import re
import sys
from pathlib import Path

import pytest

import tenure
from tenure.core.refusal import invalid
from tests.fuzz.findings import Findings
from tests.fuzz.parsers import run
from tests.fuzz.parsers.table import PARSERS, Parser

SOURCE = Path(tenure.__file__).parent
READER = re.compile(r"(read|parse|load|decode)(_\w+)?|[a-z]\w*_(of|in)")
WRITERS = {"spreadsheet.py", "rv1_writer.py"}


@pytest.fixture(autouse=True)
def folder(tmp_path):
    with run.working_in(tmp_path):
        yield


def test_damaged_samples_are_read_or_refused():
    findings = Findings()
    for name in PARSERS:
        run.fuzz(name, 0, 25, findings)
    assert not findings, str(findings)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("time zone", "a/" * 500 + "a"),
        ("time zone", "__init__/a"),
        ("quota scenario", '{"trees": {"t": {"name": "a", "weight": "nan"}}, "steps": []}'),
        ("slurm reservations", "ReservationName=r StartTime=1 EndTime=2"),
    ],
    ids=range(4),
)
def test_what_longer_runs_have_found_is_refused(name, text):
    with pytest.raises(PARSERS[name].refusals):
        run.read(name, text.encode())


def test_every_sample_is_valid_and_together_they_reach_every_reader():
    called = set()
    forget_cached_answers()
    earlier = sys.gettrace()
    sys.settrace(lambda frame, *_: called.add((frame.f_code.co_filename, frame.f_code.co_name)))
    try:
        for name in PARSERS:
            run.read_samples(name)
    finally:
        sys.settrace(earlier)

    missing = []
    for file in [*SOURCE.glob("formats/**/*.py"), SOURCE / "connectors/slurm/output.py"]:
        body = ast.parse(file.read_text()).body
        functions = [node.name for node in body if isinstance(node, ast.FunctionDef)]
        reached = {name for place, name in called if place == str(file)} - {"<module>"}
        missing += [(file.name, n) for n in functions if READER.fullmatch(n) and n not in reached]
        if functions and not reached and file.name not in WRITERS:
            missing.append(file.name)
    assert missing == []


def forget_cached_answers():
    for name, module in list(sys.modules.items()):
        if name.startswith("tenure.formats"):
            for value in vars(module).values():
                getattr(value, "cache_clear", bool)()


def test_a_crash_and_a_hang_are_found_and_a_refusal_is_not(monkeypatch):
    def refuse(path):
        raise invalid("No.")

    monkeypatch.setattr(run, "_MOST_CPU_SECONDS", 0.01)
    findings = Findings()
    for read in (refuse, lambda path: {}[path], lambda path: re.match("(a+)+b", "a" * 99)):
        monkeypatch.setitem(PARSERS, "planted", Parser(read, [b"x"]))
        run.fuzz("planted", 0, 1, findings)
    assert [kind.split()[0] for kind in findings] == ["KeyError", "Hung"]


def test_a_file_outside_the_folder_cannot_be_opened(tmp_path):
    with pytest.raises(PermissionError, match="fence"):
        (tmp_path.parent / "another").write_text("")
