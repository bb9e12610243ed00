import gzip
from datetime import UTC

import pytest

from tenure.core.amounts import GIB
from tenure.core.ledger.jobs import JobRun
from tenure.core.refusal import Refusal
from tenure.formats.sacct import COMMAND, read_jobs
from tests.formats.sacct.reading import read, summary

HEADER = "JobID|Account|AllocCPUS|Submit|Start|End|ElapsedRaw|State"


def test_the_recommended_command_gives_all_that_charging_needs():
    header = COMMAND.split()[-1].replace(",", "|")
    row = (
        "hpc|15_2|22|1800000000|1800000010|1800000070|55|CANCELLED by 0|climate|ana|gpu|high|r1|"
        "1-00:30:00|g[1-2]|billing=44,cpu=4,gres/gpu:a100=2,gres/gpu=2,mem=8G,node=2"
    )
    assert read(header, row) == [
        JobRun(
            id="22",
            label="15_2",
            submit=1800000000,
            start=1800000010,
            end=1800000070,
            elapsed=55,
            state="CANCELLED",
            cluster="hpc",
            account="climate",
            user="ana",
            partition="gpu",
            qos="high",
            reservation="r1",
            nodes="g[1-2]",
            time_limit=88200,
            amounts={"billing": 44, "cpu": 4000, "gpu": 2, "memory": 8 * GIB, "node": 2},
            models={"gpu": {"a100": 2}},
        )
    ]


def test_steps_are_left_out_and_tasks_and_components_are_not():
    ids = ["5", "5.batch", "5.0", "6_1", "6_1.extern", "7+0", "7+0.0"]
    rows = read("JobID|Account|NCPUS|Elapsed", *(f"{id_}|a|1|01:00" for id_ in ids))
    assert summary(rows) == [("5", "a", 60), ("6_1", "a", 60), ("7+0", "a", 60)]


def test_an_id_saved_as_a_decimal_is_not_dropped_as_a_step():
    rows = read("JobID|User|Account|NCPUS|ElapsedRaw", "5.0|ana|a|1|9", "1.3E+07|ana|a|1|9")
    assert summary(rows) == [2, 3]


def test_every_run_of_a_requeued_job_is_given():
    rows = read(
        HEADER,
        "9|a|1|1800000000|1800000000|1800003600|3600|REQUEUED",
        "9|a|1|1800003600|1800004000|1800011200|7200|REQUEUED",
        "9|a|1|1800011200|1800012000|1800022800|10800|COMPLETED",
    )
    assert [run.seconds for run in rows] == [3600, 7200, 10800]


def test_pending_and_running_jobs_say_so():
    pending, running = read(
        HEADER,
        "6_[2-9%2]|a|4|1800000000|Unknown|Unknown|0|PENDING",
        "6_1|a|4|1800000000|1800000000|Unknown|30|RUNNING",
    )
    assert not pending.has_started
    assert (running.is_finished, running.end, running.seconds) == (False, None, 30)


def test_a_missing_column_is_made_up_for_by_the_others():
    [no_elapsed] = read(
        "JobID|Account|NCPUS|Start|End|Suspended", "1|a|1|1800000000|1800000100|00:40"
    )
    [no_start] = read("JobID|Account|NCPUS|End|ElapsedRaw", "1|a|1|1800000100|100")
    [no_end] = read("JobID|Account|NCPUS|Start|ElapsedRaw|State", "1|a|1|1800000000|100|FAILED")
    [no_cpus] = read("JobID|Account|CPUTimeRAW|ElapsedRaw", "1|a|800|100")
    assert no_elapsed.seconds == 60
    assert no_start.start == 1800000000
    assert no_end.end == 1800000100
    assert no_cpus.amounts == {"cpu": 8000}


def test_time_limits_in_minutes_and_without_end():
    rows = read("JobID|Account|NCPUS|ElapsedRaw|TimelimitRaw", "1|a|1|1|90", "2|a|1|1|UNLIMITED")
    assert [run.time_limit for run in rows] == [5400, None]


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("x.y|a|1|1800000000|1800000000|1800000001|1|FAILED", "'x.y' is not a job id"),
        ("1|a|two|1800000000|1800000000|1800000001|1|FAILED", "AllocCPUS: 'two' is not a number"),
        ("1|a||1800000000|1800000000|1800000001|1|FAILED", "neither AllocTRES nor AllocCPUS"),
        ("1|a|1|1800000000|1800000000|1800000001|-1|FAILED", "ElapsedRaw is '-1'"),
        ("1|a|1|1800000000|1800000009|1800000001|1|FAILED", "is before Start"),
        ("1|a|1|01/02/2027 09:00|1800000000|1800000001|1|FAILED", "Submit is '01/02/2027 09:00'"),
        ("1|a\0|1|1800000000|1800000000|1800000001|1|FAILED", "Account is 'a\\x00'"),
        ("1|a|1", "Expected 8 fields, but found 3"),
    ],
    ids=["id", "cpus", "no-cpus", "elapsed", "backwards", "date", "control", "short"],
)
def test_a_bad_row_is_reported_with_its_line_and_the_rest_are_read(row, problem):
    bad, good = read(HEADER, "", row, "2|a|1|1800000000|1800000000|1800000001|1|FAILED")
    assert bad.line == 3
    assert problem in bad.problem
    assert good.id == "2"


def test_a_resize_cannot_be_charged_without_submit():
    [bad] = read("JobID|Account|NCPUS|Start|ElapsedRaw|State", "1|a|2|1800000000|5|RESIZING")
    assert "without Submit" in bad.problem


def test_a_file_that_cannot_say_who_used_how_much_is_refused_with_the_command():
    with pytest.raises(Refusal, match=r"missing: Account; AllocTRES .*sacct -a -X -D") as caught:
        read("JobID|State|Start|End")
    assert caught.value.details == {"missing": ["Account", "AllocTRES"]}


def test_a_gzipped_file_is_streamed_and_its_progress_reported(tmp_path):
    path = tmp_path / "jobs.gz"
    rows = b"".join(b"%d|a|1|%d|caf\xe9\r\n" % (n, n * n) for n in range(1, 20_000))
    path.write_bytes(gzip.compress(b"JobID|Account|NCPUS|ElapsedRaw|JobName\r\n" + rows))
    seen = []
    runs = read_jobs(path, UTC, progress=seen.append)
    assert next(runs).id == "1"
    assert 0 < seen[-1] < path.stat().st_size
    assert [run.elapsed for run in runs] == [n * n for n in range(2, 20_000)]
    assert seen[-1] == path.stat().st_size
