"""The map of a large cluster says what its calendar says."""

import random
from datetime import timedelta

import pytest

from tenure.contract.clusters import MarkDown, ShowCalendar
from tenure.contract.maintenance import AddMaintenance
from tenure.contract.money import Deposit
from tenure.contract.occupancy import ShowOccupancy
from tenure.core import hostlist

VIEW = {"cluster": "hpc", "start": "+2h", "end": "+14h"}


def test_each_step_is_the_calendar_s_mean_and_shared_nodes_count_once(site):
    draw = random.Random(1)
    site.call(Deposit(allocation="tides", amount=10_000))
    site.call(AddMaintenance(cluster="hpc", nodes="n[2-3]", start="+5h", duration="1h"))
    site.call(MarkDown(cluster="hpc", nodes="n4"))
    for _ in range(25):
        size = draw.choice([{"nodes": 1}, {"nodes": 2}, {"cpus": 2}, {"cpus": 3}])
        site.lease(**size, start="earliest", duration=f"{draw.randint(10, 200)}m")
    calendar = site.call(ShowCalendar(**VIEW))
    assert {stretch.kind for stretch in calendar.busy} == {"lease", "maintenance"}

    def mean_taken(nodes, step):
        minutes = (calendar.start + timedelta(minutes=90 * step + n) for n in range(90))
        return (
            sum(
                any(b.start <= minute < b.end and node in b.nodes for b in calendar.busy)
                for minute in minutes
                for node in nodes
            )
            / 90
        )

    bands = site.call(ShowOccupancy(**VIEW, bands=3, steps=8)).bands
    assert [(band.nodes, band.down) for band in bands] == [("n[1-2]", 0), ("n[3-4]", 1), ("g1", 0)]
    for band in bands:
        expected = [mean_taken(hostlist.expand(band.nodes), step) for step in range(8)]
        assert band.taken == pytest.approx(expected, abs=0.006)
