from datetime import UTC

import pytest

from tenure.core.refusal import Refusal
from tenure.core.simulation import Job
from tenure.formats.traces import Trace, read_trace

ROW = "1 10 -1 60.0 4 -1 -1 8 -1 -1 1 7 2 -1 -1 -1 -1 -1"


@pytest.fixture
def read(tmp_path):
    def from_text(text):
        (tmp_path / "trace").write_bytes(text.encode())
        return read_trace(tmp_path / "trace", UTC)

    return from_text


def test_a_trace_saved_on_windows_with_blank_lines_and_tabs(read):
    text = f"\ufeff; MaxProcs: 64\r\n\r\n{ROW.replace(' ', chr(9))} ; slow\r\n"
    assert read(text) == Trace([Job(10, 60, 4, "7", "2")], 64)


def test_a_trace_needs_no_header(read):
    assert read(ROW) == Trace([Job(10, 60, 4, "7", "2")], None)


def test_a_row_that_is_cut_short_or_not_numbers_is_named(read):
    with pytest.raises(Refusal, match="line 2: A job has 18 numbers"):
        read(f"{ROW}\n2 20 -1 60")
    with pytest.raises(Refusal, match="line 2: The run time is '1e999'"):
        read(f"{ROW}\n{ROW.replace('60.0', '1e999')}")


def test_sacct_accounts_are_groups(read):
    text = (
        "JobID|Account|User|Submit|Start|End|Elapsed|AllocCPUS|State\n"
        "5|tides|ana|1970-01-02T00:00:00|1970-01-02T01:00:00|1970-01-02T01:10:00|00:10:00|4|COMPLETED"
    )
    assert read(text).jobs == [Job(86400, 600, 4, "ana", "tides")]
