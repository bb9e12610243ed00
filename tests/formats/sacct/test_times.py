from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tenure.formats.sacct.times import Times
from tests.formats.sacct.reading import read, utc

NEW_YORK = ZoneInfo("America/New_York")
HEADER = "JobID|Account|NCPUS|Submit|Start|End|ElapsedRaw"


@pytest.mark.parametrize(
    "text",
    [
        "2025-01-31T22:00:00",
        "2025-01-31 22:00",
        "2025/01/31 22:00:00",
        "2025-02-01T03:00:00Z",
        "2025-02-01T04:00:00+0100",
        "1738378800",
    ],
)
def test_ten_at_night_in_new_york_is_the_next_day_in_utc(text):
    assert Times(NEW_YORK).read(text, "End") == utc("2025-02-01T03:00:00")


def test_a_job_that_starts_after_the_clocks_go_back_is_not_taken_for_a_resize():
    [run] = read(
        HEADER,
        "1|a|1|2025-11-02T01:50:00|2025-11-02T01:10:00|2025-11-02T02:10:00|3600",
        zone=NEW_YORK,
    )
    assert (run.start, run.seconds) == (utc("2025-11-02T06:10:00"), 3600)


def test_a_job_may_end_earlier_by_the_clock_than_it_began():
    [run] = read(
        HEADER,
        "1|a|1|2025-11-02T01:00:00|2025-11-02T01:50:00|2025-11-02T01:10:00|1200",
        zone=NEW_YORK,
    )
    assert (run.start, run.end) == (utc("2025-11-02T05:50:00"), utc("2025-11-02T06:10:00"))


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.integers(-2 * 3600, 2 * 3600), min_size=20))
def test_remembered_hours_hold_across_a_change_of_half_an_hour(offsets):
    zone = ZoneInfo("Australia/Lord_Howe")
    times = Times(zone)
    for moment in (utc("2025-04-05T15:00:00") + offset for offset in offsets):
        earlier = times.read(f"{datetime.fromtimestamp(moment, zone):%Y-%m-%dT%H:%M:%S}", "End")
        assert moment in (earlier, times.later.get(earlier))
