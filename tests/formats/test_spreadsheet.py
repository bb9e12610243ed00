import csv
import io
from decimal import Decimal

from tenure.formats.spreadsheet import write_csv


def written(*cells):
    stream = io.StringIO(newline="")
    write_csv(stream, [cells])
    [row] = csv.reader(io.StringIO(stream.getvalue(), newline=""))
    return row


def test_cells_that_begin_like_a_formula_stay_text():
    cells = ["=1+1", "+1", "-1+A1", "@SUM(A1)", "  =1", "\t1", "\uff1d1"]
    assert written(*cells) == [f"'{cell}" for cell in cells]


def test_numbers_stay_numbers():
    assert written(-3, -1.5, Decimal("-1E+3"), "-12.5") == ["-3", "-1.5", "-1000", "-12.5"]


def test_other_text_is_unchanged_and_nothing_is_an_empty_cell():
    assert written('a,"b"', "x\r=1", "a=b", None) == ['a,"b"', "x\r=1", "a=b", ""]
