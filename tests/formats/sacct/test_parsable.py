import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tenure.core.refusal import Refusal
from tenure.formats.sacct.rows import MAX_ROW_LENGTH
from tests.formats.sacct.reading import read, summary

HEADER = "JobID|JobName|Account|NCPUS|ElapsedRaw|Comment|State"
COLUMNS = ["jobid", "Account%30", "NCPUS", "ElapsedRaw"]


@pytest.mark.parametrize("delimiter", ["|", ",", ";", "\t", "^|^", " | "])
def test_columns_come_in_any_order_and_case_with_any_delimiter(delimiter):
    lines = ["ELAPSEDRAW|account|ncpus|Job ID", "60|a|2|1"]
    assert summary(read(*(line.replace("|", delimiter) for line in lines))) == [("1", "a", 60)]


def test_the_shells_echo_blank_rows_and_repeated_headers_are_passed_over():
    header = "JobID|Account|NCPUS|ElapsedRaw|"
    echo = "$ sacct -p -o JobID,Account,NCPUS,ElapsedRaw"
    rows = read(echo, "", header, "1|a|1|5|", "||||", header, "2|a|1|6|")
    assert summary(rows) == [("1", "a", 5), ("2", "a", 6)]


def test_a_spreadsheets_quotes_keep_tres_together():
    [run] = read("JobID,Account,AllocTRES,ElapsedRaw", '1,a,"cpu=2,gres/gpu=1",5')
    assert run.amounts == {"cpu": 2000, "gpu": 1}


def test_tres_split_by_commas_is_not_mistaken_for_a_job_name():
    rows = read("JobID,Account,ElapsedRaw,AllocTRES,JobName", "1,a,5,cpu=2,gres/gpu=1,x")
    assert summary(rows) == [2]


@pytest.mark.parametrize("ending", ["", "|"])
def test_columns_name_the_fields_of_a_file_without_a_header(ending):
    assert summary(read(f"1|a|2|60{ending}", columns=COLUMNS)) == [("1", "a", 60)]


def test_without_a_header_the_columns_must_be_named_and_must_fit():
    with pytest.raises(Refusal, match="Name them with --columns"):
        read("1|a|2|60")
    with pytest.raises(Refusal, match="names 4 columns, but no row"):
        read("1|a|2", columns=COLUMNS)
    assert read(columns=COLUMNS) == []


def test_pipes_in_two_columns_of_free_text_shift_nothing():
    assert summary(read(HEADER, "1|x|y|a|2|60|ls | wc|FAILED")) == [("1", "a", 60)]


def test_a_script_of_several_lines_is_one_row_and_later_lines_keep_their_numbers():
    rows = read(HEADER, "1|x|a|2|60|if true", "", "then ls | wc", "fi|FAILED", "nonsense")
    assert summary(rows) == [("1", "a", 60), 6]


def test_a_job_name_that_imitates_other_columns_is_reported_and_not_believed():
    [bad] = read(HEADER, "1|x|other|1|1|a|64|9000||FAILED")
    assert (bad.line, "more than one way" in bad.problem) == (2, True)


def test_a_row_that_is_cut_short_does_not_swallow_the_next():
    rows = read(HEADER, "1|x|a", "2|y|b|2|60||FAILED", "3|z")
    assert summary(rows) == [2, ("2", "b", 60), 4]


def test_an_endless_line_is_refused():
    with pytest.raises(Refusal, match="line 2: The line is over the limit"):
        read(HEADER, "x" * (MAX_ROW_LENGTH + 1))


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.text('x|\n"', max_size=6), st.text('x|\n"', max_size=6)), max_size=4))
def test_whatever_free_text_holds_each_job_is_read_rightly_or_reported(texts):
    lines = [f"{n}|{name}|a|2|60|{comment}|FAILED" for n, (name, comment) in enumerate(texts)]
    rows = summary(read(HEADER, *lines))
    line = 2
    for n, text in enumerate(lines):
        assert (str(n), "a", 60) in rows or line in rows
        line += text.count("\n") + 1
    assert all(isinstance(row, int) or row[1:] == ("a", 60) for row in rows)
