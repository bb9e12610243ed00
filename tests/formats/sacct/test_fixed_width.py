from tests.formats.sacct.reading import read, summary

HEADING = (
    "JobID           JobName  Partition    Account  AllocCPUS    Elapsed TimelimitR      State ",
    "------------ ---------- ---------- ---------- ---------- ---------- ---------- ---------- ",
)


def test_spaces_blanks_and_cut_states_are_read_by_position():
    [run] = read(
        *HEADING,
        "41             my job 2    compute    climate         40 1-00:00:01         90 OUT_OF_ME+",
        "41.batch          batch               climate         40 1-00:00:01            CANCELLED+",
        "12345678_10+      batch               climate         40 1-00:00:01             COMPLETED",
        *HEADING,
    )
    assert (run.id, run.partition, run.state) == ("41", "compute", "OUT_OF_MEMORY")
    assert (run.amounts, run.seconds, run.time_limit) == ({"cpu": 40_000}, 86401, 5400)


def test_a_name_that_is_not_ascii_may_be_padded_by_bytes_or_by_characters():
    rows = read(
        *HEADING,
        "41               été    compute    climate          1   00:00:05         90  COMPLETED",
        "42                  été    compute    climate          1   00:00:06         90  COMPLETED",
    )
    assert summary(rows) == [("41", "climate", 5), ("42", "climate", 6)]


def test_a_cut_value_that_the_charge_depends_on_is_reported_with_the_fix():
    account, id_ = read(
        *HEADING,
        "41                    x    compute climate-m+          1   00:00:05         90  COMPLETED",
        "12345678_10+          x    compute    climate          1   00:00:05         90  COMPLETED",
    )
    assert "Account is cut short: 'climate-m+'" in account.problem
    assert "JobID%80" in id_.problem


def test_a_cut_partition_is_dropped_only_if_the_caller_can_do_without_it():
    row = (
        "41                    x compute-h+    climate          1   00:00:05         90  COMPLETED"
    )
    assert summary(read(*HEADING, row)) == [3]
    assert read(*HEADING, row, dispensable=["partition"])[0].partition == ""


def test_a_row_whose_spaces_were_squeezed_is_reported():
    [bad] = read(*HEADING, "41 x compute climate 1 00:00:05 90 COMPLETED")
    assert bad == (3, "The row does not line up with the header.")
