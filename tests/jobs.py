"""Reports of batch jobs, for tests to tell stories with."""

from tenure.authority.records import find
from tenure.authority.usage.recording import record_runs
from tenure.contract.usage import RecordJobs
from tenure.core.ledger.jobs import JobRun
from tenure.core.times import HOUR, seconds_of
from tenure.store.tables import clusters
from tests.site import at


def run(id_="1", *, hours=1, cpus=1, start=None, state="COMPLETED", more=None, **fields):
    """Ana's, in tides, submitted and begun at midnight, unless the fields say otherwise."""
    began, elapsed = seconds_of(start or at(0)), int(hours * HOUR)
    end = None if state == "RUNNING" else began + elapsed
    usual = JobRun(id_, id_, began, began, end, elapsed, state, "", "tides", "ana", models={})
    return usual._replace(amounts={"cpu": cpus * 1000, **(more or {})}, **fields)


def report(site, *runs):
    """As a file would."""
    return site.call(RecordJobs(cluster="hpc", runs=runs))


def poll(site, *runs):
    """As a connector would."""
    return site.authority.write(
        lambda tx: record_runs(tx, find(tx, clusters, "hpc"), runs, hold=True)
    )
