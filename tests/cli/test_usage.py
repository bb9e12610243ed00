import csv
import io
import multiprocessing
from pathlib import Path
from types import SimpleNamespace

import pytest

from tenure.authority.usage import accounts
from tenure.cli import importing, pieces
from tenure.core.refusal import Unreachable
from tests.cli.shell import SITE, words

HEADER = "JobID|JobName|Submit|Start|ElapsedRaw|State|Account|User|AllocTRES\n"


def row(id_, seconds=3600, state="COMPLETED", account="main", user="ana", name="sim"):
    start = "2025-01-31T21:00:00"
    return f"{id_}|{name}|{start}|{start}|{seconds}|{state}|{account}|{user}|cpu=4,node=2\n"


def write(*rows):
    Path("jobs.txt").write_text(HEADER + "".join(rows))


@pytest.fixture
def local(shell, location, monkeypatch):
    monkeypatch.setenv("TENURE_DB", location)
    shell.apply()
    return shell


def test_a_dry_run_gives_the_real_numbers_and_a_second_import_charges_nothing(tenure, monkeypatch):
    monkeypatch.setattr(importing, "BATCH", 2)
    tenure.apply()
    write(
        row(1, state="RUNNING"),
        row("1.batch", user=""),
        row(2, name="a|b"),
        row(3, account="lost"),
        row(1, 5400, "CANCELLED by 0"),
        row(4, "soon"),
        row(2),
    )
    preview = tenure.json("usage import hpc jobs.txt --dry-run")
    assert tenure.json("balance main")["charged"] == "0"
    real = tenure.json("usage import hpc jobs.txt")
    assert preview == real | {"dry_run": True}
    assert [real[key] for key in ("jobs", "new", "updated", "unmatched")] == [5, 3, 1, 1]
    assert (real["charged"], [bad["line"] for bad in real["bad_rows"]]) == ("10", [7])

    again = words(tenure("usage import hpc jobs.txt"))
    assert {"new 0", "charged 0 SU", "Unknown accounts: lost (1)."} <= set(again)
    assert again[-1].startswith("jobs.txt, line 7: ElapsedRaw is 'soon'")


def test_an_interrupted_import_is_finished_by_running_it_again(local, monkeypatch):
    send = importing._send

    def fail_at_job_3(cluster, runs, *rest):
        if runs[0][0] == "3":
            raise Unreachable("The server went away.")
        return send(cluster, runs, *rest)

    write(*map(row, range(1, 6)))
    with monkeypatch.context() as faulty:
        faulty.setattr(importing, "BATCH", 2)
        faulty.setattr(importing, "_send", fail_at_job_3)
        assert "Part of the file is recorded" in local("usage import hpc jobs.txt", status=3)
    assert local.json("usage import hpc jobs.txt")["new"] == 3
    assert local.json("balance main")["charged"] == "20"


def test_a_job_that_ends_late_on_31_january_in_new_york_is_on_januarys_statement(local):
    local.apply(SITE.replace("Asia/Tokyo", "America/New_York"))
    write(row(1))
    local("usage import hpc jobs.txt")
    assert local.json("usage jobs")[0]["end"] == "2025-02-01T03:00:00Z"
    assert local.json("statement main --month 2025-01")["charges"] == "4"
    assert local.json("statement main --start 2025-02-01 --end 2025-02-28")["charges"] == "0"


def test_times_are_read_in_the_clusters_own_zone(local):
    local.apply(SITE.replace("- name: hpc", "- name: hpc\n    timezone: Europe/Paris"))
    write(row(1))
    local("usage import hpc jobs.txt")
    assert local.json("usage jobs 1")[0]["start"] == "2025-01-31T20:00:00Z"


def test_a_file_that_cannot_be_charged_is_refused_with_the_command_that_can(local):
    Path("jobs.txt").write_text("JobID|Elapsed\n1|01:00:00\n")
    error = local.error("usage import hpc jobs.txt", 2)
    assert error["missing"] == ["Account", "AllocTRES"]
    assert "sacct -a -X -D" in error["message"]
    write(row(1, "soon"))
    assert "Line 2" in local.error("usage import hpc jobs.txt", 2)["message"]


def test_mapping_an_account_charges_all_of_its_jobs_a_batch_at_a_time(local, monkeypatch):
    monkeypatch.setattr(accounts, "JOBS_AT_ONCE", 2)
    write(*(row(n, account="old") for n in range(1, 6)))
    local("usage import hpc jobs.txt")
    assert words(local("account list --unknown"))[1] == "hpc old 5"
    assert "Charged 20 SU for 5 jobs" in local("account map hpc old --allocation main")
    assert words(local("account list"))[1] == "hpc old main"
    local("account unmap hpc old")
    assert local.json("account list") == []


def test_closing_a_month(tenure):
    tenure.apply()
    write(row(1), row(2, user="=cmd()"))
    tenure("usage import hpc jobs.txt")
    assert "Would refund 4 SU for 1 job." in tenure("ledger refund hpc 1 --reason Cut --dry-run")
    tenure("ledger refund hpc 1 --reason '+1 outage'")
    tenure("ledger correct main -0.5 --reason Goodwill")
    assert "9,896.5 SU left of 9,900 SU" in tenure("ledger deposit main -100")

    assert words(tenure("usage"))[-1] == "Total 3.5"
    assert "left 9,896.5 SU" in words(tenure("balance main"))
    assert "closing 9,896.5" in words(tenure("statement main --start 2025-01-01"))
    assert "(climate) until 2025-02-01" in tenure("statement main --end 2025-01-31")
    assert len(tenure.json("ledger list main --last 2")) == 2
    rows = list(csv.DictReader(io.StringIO(tenure("statement --start 2025-01-01 --csv"))))
    assert [(r["user"], r["charges"], r["reason"]) for r in rows if r["charges"]] == [
        ("'=cmd()", "4", ""),
        ("ana", "4", ""),
        ("ana", "-4", "'+1 outage"),
        ("", "-0.5", "Goodwill"),
    ]


def test_a_large_file_is_read_by_another_process_with_the_same_results(local, monkeypatch):
    write(row(1), row(2, "soon"), row(3, account="lost"))
    here = local.json("usage import hpc jobs.txt --dry-run")
    monkeypatch.setattr(importing, "LARGE_FILE", 0)
    Path("multiprocessing.py").write_text("raise SystemExit('Not the library, but a script here')")
    monkeypatch.setattr(importing, "BATCH", 1)
    assert local.json("usage import hpc jobs.txt") == here | {"dry_run": False}
    assert "Cannot read" in local("usage import hpc lost.txt", status=2)
    assert multiprocessing.active_children() == []


def test_batches_are_sent_in_smaller_pieces_to_a_slow_database(local, monkeypatch):
    def slowly(cluster, runs, *rest):
        sizes.append(len(runs))
        return send(cluster, runs, *rest)

    send, sizes = importing._send, []
    clock = SimpleNamespace(monotonic=lambda: 0.25 * sum(sizes))
    monkeypatch.setattr(importing, "BATCH", 6)
    monkeypatch.setattr(importing, "_send", slowly)
    monkeypatch.setattr(pieces, "time", clock)
    write(*map(row, range(1, 14)))
    assert local.json("usage import hpc jobs.txt")["new"] == 13
    assert sizes == [3, 3, 2, 2, 2, 1]
