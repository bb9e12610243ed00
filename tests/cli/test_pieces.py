import pytest

from tenure.cli.pieces import Cutter
from tenure.core.ledger.jobs import JobRun


def run(id_, account, label=None):
    return tuple(JobRun(id_, label or id_, 0, 0, 60, 60, account=account))


def test_an_accounts_runs_are_sent_together_and_each_piece_is_in_the_files_order():
    runs = [run(str(n), account) for n, account in enumerate("dbcadb")]
    pieces = list(Cutter(6).pieces_of(runs))
    assert [[fields[0] for fields in piece] for piece in pieces] == [list("135"), list("024")]


@pytest.mark.parametrize("again", [run("1", "a"), run("7_0", "a"), run("1", "Z")])
def test_the_reports_of_a_job_that_moves_to_another_account_stay_in_order(again):
    runs = [run("1", "z", label="7_0"), run("2", "y"), again, run("3", "b")]
    assert list(Cutter(4).pieces_of(runs)) == [runs[:2], runs[2:]]


def test_an_empty_batch_is_one_piece():
    assert list(Cutter(4).pieces_of([])) == [[]]
