"""What is to be written to an account that was imported and handed over. It needs no Slurm."""

import pytest

from tenure.authority.connectors.accounts import names_on
from tenure.authority.connectors.entitlements import entitlements_on
from tenure.authority.records import find
from tenure.connectors.slurm.diff import Comparison
from tenure.connectors.slurm.values import Accounting, Counters, Key, Limits, Observation
from tenure.contract.allocations import ChangeAllocation
from tenure.contract.connectors import SlurmSettings
from tenure.contract.money import RefundJobs
from tenure.contract.resources import AddResource
from tenure.store.tables import clusters
from tests.authority.adoption.centre import hand_over, importing
from tests.jobs import report, run

TIDES = Key("tides")


def adopt(site, tres, minutes=6000):
    dump = f"Account - tides:GrpTRESMins={tres}={minutes}\nParent - tides\nUser - ana"
    conf = "PriorityDecayHalfLife=0\nNodeName=n1 CPUs=8\nPartitionName=main Nodes=n1"
    site.call(importing(dump, conf))
    site.apply("clusters: [{name: hpc, connector: {kind: slurm}, booking: {open: true}}]")
    hand_over(site, "tides")


def difference(site, tres, counted, minutes=6000):
    """From a Slurm that still has the imported limit, and has counted so many minutes."""
    present = {TIDES: Limits(minutes={tres: minutes}), Key("tides", "ana"): Limits()}
    accounting = Accounting(present, {"root": "", "tides": "root"}, {}, {"ana": "tides"})
    config = {"AccountingStorageTRES": "cpu,mem,billing"}
    counters = {TIDES: Counters({tres: counted})}
    seen = Observation(accounting, config, frozenset(), counters, {}, {}, [])

    def compare(tx):
        id_ = find(tx, clusters, "hpc").id
        records = (entitlements_on(tx, id_), names_on(tx, id_))
        return Comparison(seen, *records, SlurmSettings(kind="slurm")).difference(force=False)

    return site.authority.read(compare)


def limit(site, tres, counted, minutes=6000):
    changes = difference(site, tres, counted, minutes).changes
    assert [change.key for change in changes] in ([], [TIDES])
    return changes[0].after.minutes[tres] if changes else minutes


@pytest.fixture(params=["billing", "cpu"])
def tres(request, blank_site):
    """A budget of 100 SU, of which a job has used 60."""
    adopt(blank_site, request.param)
    report(blank_site, run(cpus=60))
    return request.param


def test_the_limit_stays_while_only_jobs_are_charged_and_a_gap_is_pointed_out(blank_site, tres):
    assert difference(blank_site, tres, counted=3590).not_enforced == []
    found = difference(blank_site, tres, counted=5400)
    assert found.changes == []
    assert "Slurm has counted 90 SU against its limit, and the ledger has 60" in str(
        found.not_enforced
    )


def test_what_is_refunded_can_be_used_again(blank_site, tres):
    blank_site.call(RefundJobs(cluster="hpc", jobs=["1"], reason="Outage"))
    assert limit(blank_site, tres, counted=3600) == 3600 + 6000


def test_what_a_lease_cost_cannot_be_used_again(blank_site, tres):
    blank_site.lease(nodes=1, duration="5h")
    assert limit(blank_site, tres, counted=3600) == 6000
    blank_site.apply("clusters: [{name: hpc, connector: {kind: slurm, mode: observe}}]")
    blank_site.advance(hours=2)
    assert limit(blank_site, tres, counted=3600) == 6000 - 2 * 8 * 60


def test_a_new_term_does_not_pay_for_what_slurm_counted_before_it(blank_site, tres):
    blank_site.call(ChangeAllocation(allocation="tides", start="2027-03-01", service_units=200))
    assert limit(blank_site, tres, counted=900_000) == 900_000 + 140 * 60


def test_an_account_that_was_shut_by_a_limit_of_0_stays_as_it_is_until_a_top_up(blank_site):
    adopt(blank_site, "billing", minutes=0)
    assert difference(blank_site, "billing", counted=500, minutes=0).changes == []
    blank_site.call(ChangeAllocation(allocation="tides", service_units=10))
    assert limit(blank_site, "billing", counted=0, minutes=0) == 600


def test_a_new_rate_that_would_shut_everyone_out_stops_and_asks(blank_site):
    adopt(blank_site, "billing")
    blank_site.call(AddResource(cluster="hpc", name="memory", type="memory", rate=1))
    found = difference(blank_site, "billing", counted=0)
    assert found.changes == []
    assert "mem has a rate and is not granted" in found.held_back[0][1]
