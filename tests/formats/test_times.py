from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tenure.core.refusal import Refusal
from tenure.core.times import iso, show_duration, show_time
from tenure.formats.times import parse_duration, parse_time, parse_zone

HOUR = 3600
CHICAGO = ZoneInfo("America/Chicago")
seeded = settings(derandomize=True, deadline=None, max_examples=50)


def utc(text):
    return int(datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp())


# Monday 1 March, 09:00 in Chicago.
NOW = utc("2027-03-01 15:00")


def read(text, now=NOW, zone=CHICAGO, end=False):
    return parse_time(text, now, zone, end=end)


def refusal_of(parse, text, **options):
    with pytest.raises(Refusal) as caught:
        parse(text, **options)
    assert caught.value.code == "invalid"
    return caught.value


@pytest.mark.parametrize(
    "text",
    [
        "2027-03-04 09:00",
        "2027-03-04T09:00:00",
        " 2027/3/4 9:00 ",
        "2027-03-04T15:00:00Z",
        "2027-03-04T15:00:00.999Z",
        "2027-03-04 15:00 UTC",
        "2027-03-04T20:30+05:30",
        "20270304T150000Z",
        "2027-03-04 09:00 CST",
        "thu 09:00",
        "Thursday 9:00",
        "+3d",
    ],
)
def test_spellings_of_one_time(text):
    assert read(text) == utc("2027-03-04 15:00")


def test_a_bare_time_or_weekday_means_the_next_such():
    assert read("09:00") == read("mon 09:00") == read("now") == NOW
    assert read("08:59") == utc("2027-03-02 14:59")
    assert read("mon 08:59") == utc("2027-03-08 14:59")


def test_tomorrow_is_the_sites_tomorrow():
    evening = utc("2027-03-02 03:00")
    assert read("tomorrow 09:00", now=evening) == utc("2027-03-02 15:00")


def test_a_bare_end_date_includes_that_day():
    assert read("2027-12-31") == utc("2027-12-31 06:00")
    assert read("2027-12-31", end=True) == utc("2028-01-01 06:00")
    assert read("2027-12-31 00:00", end=True) == utc("2027-12-31 06:00")
    assert read("today", end=True) == read("mon", end=True) == utc("2027-03-02 06:00")


@pytest.mark.parametrize(
    ("zone", "day", "hours"),
    [
        ("America/Chicago", "2027-03-14", 23),
        ("America/Chicago", "2027-11-07", 25),
        ("Australia/Lord_Howe", "2023-10-01", 23.5),
        pytest.param("America/Havana", "2023-03-12", 23, id="midnight is skipped"),
        pytest.param("America/Havana", "2023-11-05", 25, id="midnight comes twice"),
    ],
)
def test_a_day_on_which_the_clocks_change_is_whole(zone, day, hours):
    zone = ZoneInfo(zone)
    start, end = read(day, zone=zone), read(day, zone=zone, end=True)
    assert end - start == hours * HOUR
    edges = (start - 1, start, end - 1, end)
    assert [show_time(time, zone).startswith(day) for time in edges] == [False, True, True, False]


@pytest.mark.parametrize(
    ("text", "complaint", "meanings"),
    [
        ("2027-03-14 02:30", "does not exist", {"2027-03-14 07:30", "2027-03-14 08:30"}),
        ("2027-11-07 01:30", "happens twice", {"2027-11-07 06:30", "2027-11-07 07:30"}),
    ],
)
def test_a_skipped_or_repeated_time_is_refused_with_both_choices(text, complaint, meanings):
    refusal = refusal_of(read, text)
    choices = refusal.details["choices"]
    assert all(words in refusal.message for words in (complaint, *choices))
    assert set(map(read, choices)) == set(map(utc, meanings))


def test_a_weekday_is_refused_too_when_its_time_is_skipped():
    assert "does not exist" in refusal_of(read, "sun 02:30", now=utc("2027-03-12 12:00")).message


def test_across_a_change_of_the_clocks_a_day_is_24_hours_and_tomorrow_is_not():
    noon = read("2027-03-13 12:00")
    assert read("+1d", now=noon) - noon == 24 * HOUR
    assert read("tomorrow 12:00", now=noon) - noon == 23 * HOUR


def test_a_date_with_the_year_last_is_refused_as_ambiguous():
    assert "either way round" in refusal_of(read, "03/04/2027").message


@pytest.mark.parametrize(
    "text", ["", "soon", "2027-02-29", "2027-03-01 25:00", "24:00", "1969-12-30", "+", "+2"]
)
def test_what_is_not_a_time_is_refused(text):
    refusal_of(read, text)


def test_the_last_day_that_can_be_written_can_be_shown_in_any_zone():
    last = read("9999-12-31", end=True)
    assert show_time(last, ZoneInfo("Pacific/Kiritimati")).startswith("9999-12-")


@seeded
@given(st.integers(0, utc("9000-01-01 00:00")))
def test_a_time_in_json_reads_back(time):
    assert read(iso(time)) == read(iso(time), end=True) == time


@seeded
@given(
    st.sampled_from(["", "+", "thu ", "0001-01-01 ", "2027-11-07 ", "9999-12-31T", "20270301T"]),
    st.lists(st.sampled_from(["0", "01", "23", "23:59", ":", ".", "+", "-", "Z", "h", "\u0663"])),
)
def test_any_text_is_a_time_or_a_refusal(beginning, rest):
    try:
        time = read(beginning + "".join(rest), end=True)
    except Refusal:
        return
    assert read(iso(time)) == time


@pytest.mark.parametrize(
    "text", ["36h", "1.5d", "1d12h", "1 day 12 Hours", "2160m", "1-12:00:00", "1-12", "36:00:00"]
)
def test_spellings_of_one_duration(text):
    assert parse_duration(text) == 36 * HOUR


def test_a_decimal_duration_is_exact():
    assert parse_duration("4.1h") == 14_760


@pytest.mark.parametrize("text", ["", "4", "12:30", "-1h", "0s", "0.5s", "1h30", "2y", "3661d"])
def test_an_unclear_empty_or_endless_duration_is_refused(text):
    refusal_of(parse_duration, text)


@seeded
@given(st.integers(1, 3660 * 24 * HOUR))
def test_a_duration_that_is_shown_reads_back(seconds):
    assert parse_duration(show_duration(seconds)) == seconds


def test_a_misspelt_zone_gets_a_suggestion():
    assert "America/Chicago" in refusal_of(parse_zone, "america/chicgo").message


@pytest.mark.parametrize("name", ["", "America", "../UTC", "UTC\0"])
def test_what_is_not_a_zone_is_refused(name):
    refusal_of(parse_zone, name)


@pytest.mark.parametrize("zone", ["America/Chicago", "Europe/London", "Asia/Kathmandu", "UTC"])
def test_a_time_can_be_typed_back_as_it_is_shown_even_in_a_repeated_hour(zone):
    for text in ("2027-11-07 06:30", "2027-11-07 07:30:15", "2027-10-31 00:30", "2027-10-31 01:30"):
        assert read(show_time(utc(text), ZoneInfo(zone)), zone=ZoneInfo(zone)) == utc(text)


def test_an_abbreviation_that_is_not_in_force_is_refused():
    assert "is on CDT at" in refusal_of(read, "2027-07-01 09:00 CST").message
