from functools import reduce
from itertools import permutations

from tenure.core.ledger.jobs import JobRun, is_same_run, merged

HOUR = 3600


def run(id="7", label=None, submit=1000, start=1000, elapsed=HOUR, state="COMPLETED", **rest):
    end = None if state == "RUNNING" or start is None else start + elapsed
    return JobRun(id, label or id, submit, start, end, elapsed, state, **rest)


def test_the_runs_of_a_resized_job_add_up_to_its_length():
    before = run(elapsed=5, state="RESIZING")
    after = run(submit=1005, elapsed=12)
    assert not is_same_run(before, after)
    assert [(r.since, r.seconds) for r in (before, after)] == [(1000, 5), (1005, 7)]


def test_waiting_in_the_queue_costs_nothing():
    waited = run(submit=100)
    assert (waited.since, waited.seconds) == (1000, HOUR)


def test_a_resize_after_a_long_pause_never_gives_negative_time():
    assert run(submit=1500, elapsed=100).seconds == 0


def test_a_job_that_never_started_has_nothing_to_record():
    assert not run(start=None, elapsed=0, state="CANCELLED").has_started
    assert run(elapsed=0, state="RUNNING").has_started


def test_a_report_without_times_has_started_but_has_no_date():
    undated = run(submit=None, start=None)
    assert (undated.has_started, undated.since, undated.seconds) == (True, None, HOUR)


def test_a_requeue_is_another_run_and_a_corrected_start_is_not():
    assert not is_same_run(run(state="REQUEUED"), run(submit=5000, start=5000))
    assert is_same_run(run(), run(start=1030))
    assert not is_same_run(run(), run(id="8"))


def test_reports_with_other_columns_find_each_other_and_keep_all_that_is_known():
    gpus = {"amounts": {"cpu": 1000, "gpu": 2}, "models": {"gpu": {"a100": 2}}}
    full = run(id="21", label="15_1", user="ana", **gpus)
    bare = run(id="15_1", submit=None, amounts={"cpu": 1000})
    assert is_same_run(full, bare)
    assert not is_same_run(full, bare._replace(start=9000))
    assert merged(full, bare) == merged(bare, full) == full


def test_a_job_seen_running_and_then_cancelled_counts_once_in_any_order():
    early = run(elapsed=60, state="RUNNING")
    later = run(elapsed=HOUR, state="RUNNING")
    cancelled = run(elapsed=HOUR * 3 // 2, state="CANCELLED")
    assert merged(later, early) == later
    for reports in permutations([early, later, cancelled, cancelled]):
        assert reduce(merged, reports) == cancelled


def test_the_true_end_corrects_a_job_that_slurm_showed_running_for_too_long():
    stale, true = run(elapsed=5 * HOUR, state="RUNNING"), run(elapsed=HOUR)
    assert merged(stale, true) == merged(true, stale) == true


def test_an_end_without_a_state_still_finishes_a_running_job():
    assert merged(run(state="RUNNING"), run(state="")).is_finished
