from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from tenure.cli.chart import MAX_ROWS, draw
from tenure.contract.clusters import Busy, Calendar
from tenure.core import hostlist

MONDAY = datetime(2027, 3, 1, tzinfo=UTC)


def at(hours):
    return MONDAY + timedelta(hours=hours)


def busy(nodes, start, end, allocation=None, whole=True):
    return Busy(
        nodes=hostlist.expand(nodes),
        start=at(start),
        end=at(end),
        kind="lease",
        what=None,
        whole=whole,
        lease=None,
        allocation=allocation,
        user=None,
    )


def chart(nodes, stretches, hours=48, down=(), zone=UTC):
    calendar = Calendar(
        cluster="hpc",
        start=at(0),
        end=at(hours),
        nodes=hostlist.expand(nodes),
        down=list(down),
        busy=stretches,
    )
    return list(draw(calendar, zone, 80))


def test_nodes_that_look_the_same_share_a_row_and_the_legend_explains_each_mark():
    stretches = [
        busy("n[1-4]", -5, 12, "climate"),
        busy("n[3-4]", 24, 99),
        busy("n5", 6, 9, "vision", whole=False),
    ]
    assert chart("n[1-8]", stretches, down=["n8"]) == [
        "hpc, 2027-03-01 00:00 UTC to 2027-03-03 00:00 UTC",
        "",
        "                   |Mon 01     |12:00      |Tue 02     |12:00",
        "n[3-4]           2 AAAAAAAAAAAA............########################",
        "n[1-2]           2 AAAAAAAAAAAA....................................",
        "n5               1 ......bbb.......................................",
        "n[6-7]           2 ................................................",
        "n8               1 !!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!",
        "tenths idle        333333222333888888888888666666666666666666666666",
        "",
        "A=climate  B=vision  #=others  !=down  .=idle  Lower case is a part of a node.",
        "A column is 1h.",
    ]


def test_a_lease_shorter_than_a_column_still_shows():
    assert chart("n1", [busy("n1", 2.2, 2.3)])[3].endswith(" ..#" + "." * 45)


def test_days_begin_at_the_sites_midnight():
    ticks, row = chart("n1", [busy("n1", 6, 7)], zone=ZoneInfo("America/Chicago"))[2:4]
    assert ticks.index("|Mon 01") == row.index("#")


def test_a_fragmented_machine_of_16384_nodes_fits_the_screen_and_counts_every_node():
    stretches = [
        busy(",".join(f"n{n:05}" for n in range(first, 16384, 512)), first % 40, first % 47 + 41)
        for first in range(512)
    ]
    lines = chart("n[00000-16383]", stretches, hours=168)
    assert max(map(len, lines)) <= 80
    assert len(lines) <= MAX_ROWS + 8
    counts = [line.split()[1] for line in lines if line.startswith("n")]
    counts += [line.split()[2] for line in lines if line.startswith("... and")]
    assert sum(int(count.replace(",", "")) for count in counts) == 16384


def test_ten_years_fit_too():
    lines = chart("n1", [busy("n1", 0, 24 * 365)], hours=24 * 3650)
    assert max(map(len, lines)) <= 80
    assert 0.09 < lines[3].count("#") / (lines[3].count("#") + lines[3].count(".")) < 0.13
