"""What commands print that is no operation's reply, and so is not in tests/surface.txt.

It is promised all the same: add fields here, and never remove one.
"""

import csv
from pathlib import Path

FIGURES = "jobs cpu_seconds utilization mean_wait_s median_wait_s p95_wait_s max_wait_s"
PROMISED = {
    "--version": "version",
    "init": "database user token",
    "": "user balances leases pending",
    "whoami": "user admin timezone now database",
    "logout": "forgotten",
    "backup copy.db": "database file rows",
    "quota test steps.json": "ok steps",
    "simulate one.swf --cpus 1": (
        f"{FIGURES} skipped cpus makespan_s evictions lost_cpu_seconds groups warnings"
    ),
}


def test_each_command_prints_the_fields_that_were_promised(shell):
    Path("steps.json").write_text('{"trees": {"org": {"name": "root"}}, "steps": [{"advance": 1}]}')
    Path("one.swf").write_text("1 0 0 60 1 -1 -1 1 60 -1 1 1 1 1 1 1 -1 -1\n")
    printed = {line: shell.json(line) for line in PROMISED}
    for line, fields in PROMISED.items():
        assert printed[line].keys() == set(fields.split()), line
    assert printed["simulate one.swf --cpus 1"]["groups"][0].keys() == {"group", *FIGURES.split()}


def test_a_list_of_jobs_has_nodes_and_amounts_in_a_cell_as_slurm_writes_them(shell):
    shell("init")
    shell.apply()
    Path("jobs.txt").write_text(
        "JobID|Account|User|ElapsedRaw|AllocTRES|NodeList\n1|main|ana|60|cpu=8,gres/gpu=1|n[1-2]\n"
    )
    shell("usage import hpc jobs.txt")
    (row,) = csv.DictReader(shell("usage jobs --csv").splitlines())
    assert (row["nodes"], row["amounts"]) == ("n[1-2]", "cpu=8,gpu=1")
