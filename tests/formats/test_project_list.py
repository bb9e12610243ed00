from datetime import datetime

import openpyxl
import pytest

from tenure.core.refusal import Refusal
from tenure.formats.project_list import parse_project_list, read_project_list


def column(title, field, *cells, separator=";"):
    lines = [f'a{n}{separator}"{cell}"' for n, cell in enumerate(cells)]
    text = "\n".join([f"Account{separator}{title}", *lines])
    return [row.get(field, "") for row in parse_project_list(text.encode()).rows]


def ends(*cells):
    return column("End date", "end", *cells)


def budgets(*cells, **options):
    return column("Budget (SU)", "service_units", *cells, **options)


def test_a_list_reads_with_title_rows_other_columns_and_a_total():
    text = (
        "Allocations 2027\r\n\r\nSlurm account;Notes;PI;E-mail;Managers\r\n"
        "tides;call back;ana;ana@example.org;ben, cho\r\n;Total\r\n"
    )
    listed = parse_project_list(text.encode("utf-8-sig"))
    pi = {"login": "ana", "email": "ana@example.org", "name": None}
    assert listed.rows == [{"row": 4, "account": "tides", "pi": pi, "managers": ["ben", "cho"]}]
    assert (listed.skipped, listed.unread_columns) == ([5], ["Notes"])


@pytest.mark.parametrize("last", ["Total,,30", 'Grand total:,,"1,030 SU"', "TOTALS", "```"])
def test_a_total_or_a_markdown_fence_is_no_account(last):
    text = f"```csv\nAccount,PI,Budget\ntides,,10\ntotal,ana,20\n{last}\n"
    listed = parse_project_list(text.encode())
    assert ([row["account"] for row in listed.rows], listed.skipped) == (["tides", "total"], [5])


def test_a_workbooks_dates_are_whole_days(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Account", "End", "Budget"])
    book.active.append(["tides", datetime.fromisoformat("2027-06-30"), 1.125])
    book.save(tmp_path / "list.xlsx")
    (row,) = read_project_list(tmp_path / "list.xlsx").rows
    assert (row["end"], row["service_units"]) == ("2027-06-30", "1.125")


def test_one_date_shows_whether_all_have_the_day_first():
    assert ends("01/02/2027", "30/06/27") == ["2027-02-01", "2027-06-30"]
    assert ends("1/2/2027", "6/30/2027 0:00") == ["2027-01-02", "2027-06-30"]
    assert ends("01.02.2027") == ends("1-Feb-27") == ends("February 1, 2027") == ["2027-02-01"]


@pytest.mark.parametrize("others", [[], ["13/01/2027", "01/13/2027"]])
def test_a_date_that_could_be_either_way_round_is_refused(others):
    with pytest.raises(Refusal, match=r"row 2: .*'01/02/2027' has the day or the month first"):
        ends("01/02/2027", *others)


@pytest.mark.parametrize("cell", ["tomorrow", "46568", "2027-02-30", "1 Smarch 2027"])
def test_what_is_no_date_is_refused(cell):
    with pytest.raises(Refusal, match="is not a date"):
        ends(cell)


def test_one_amount_shows_the_decimal_mark_of_all():
    assert budgets("100.000", "2,5", "1 000 SU") == ["100000", "2.5", "1000"]
    assert budgets("100,000", "1,500,000") == ["100000", "1500000"]
    assert budgets("100,000", separator=",") == ["100000"]
    assert budgets("Unlimited", "", "0") == [None, "", "0"]


def test_an_amount_that_could_be_either_is_refused():
    with pytest.raises(Refusal, match=r"row 2: '100\.000' could be 100\.000 or 100000"):
        budgets("100.000")


def test_every_wrong_row_is_named():
    with pytest.raises(Refusal, match=r"row 2: '-5' is not an amount.* row 4: '\$9' is not"):
        budgets("-5", "5", "$9")


def test_a_pi_with_only_a_name_is_refused():
    with pytest.raises(Refusal, match="'Ana Example' is only a name"):
        column("PI", "pi", "Ana Example")
