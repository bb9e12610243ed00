"""Questions about connectors. One that needs a back end is only checked here."""

from collections.abc import Sequence
from typing import NamedTuple

from tenure.authority.handlers import handler
from tenure.authority.notices.status import mail_status
from tenure.authority.reading import Caller, Reading, Record
from tenure.authority.records import check_order, find, optional_moment
from tenure.contract import connectors as contract
from tenure.core.refusal import Refusal, invalid
from tenure.core.times import DAY, HOUR, MINUTE
from tenure.store.tables import clusters
from tenure.store.tables.connectors import passes

_STALE_AFTER = 15 * MINUTE
_USUAL_PERIOD = 30 * DAY


class Errand(NamedTuple):
    """For the connectors of these clusters."""

    caller: Caller
    clusters: Sequence[Record]


class Period(NamedTuple):
    cluster: Record
    start: int
    end: int


def connected_clusters(tx: Reading) -> list[Record]:
    return [cluster for cluster in tx.rows(clusters) if cluster.connector]


@handler
def show_status(tx: Reading, request: contract.ShowStatus) -> contract.Statuses:
    last = {row.cluster_id: row for row in tx.rows(passes)}
    statuses = [_status(tx, cluster, last.get(cluster.id)) for cluster in connected_clusters(tx)]
    mail = mail_status(tx)
    ok = all(status.ok for status in statuses) and (mail is None or mail.ok)
    return contract.Statuses(ok=ok, connectors=statuses, mail=mail)


@handler
def plan_slurm(tx: Reading, request: contract.PlanSlurm) -> Errand:
    return Errand(tx.caller, [_slurm_cluster(tx, request.cluster)])


@handler
def apply_slurm(tx: Reading, request: contract.ApplySlurm) -> Errand:
    return Errand(tx.caller, [_slurm_cluster(tx, request.cluster)])


@handler
def compare_usage(tx: Reading, request: contract.CompareUsage) -> Period:
    """It starts on the hour, as Slurm's reports do."""
    cluster = _slurm_cluster(tx, request.cluster)
    end = min(tx.time(request.end, "end", end=True), tx.now)
    start = tx.time(request.start, "start") if request.start else end - _USUAL_PERIOD
    check_order(tx, start, end)
    return Period(cluster, start // HOUR * HOUR, end)


@handler
def diagnose(tx: Reading, request: contract.Diagnose) -> Errand:
    named = request.cluster
    return Errand(tx.caller, [_connected(tx, named)] if named else connected_clusters(tx))


@handler
def explain_job(tx: Reading, request: contract.ExplainJob) -> Errand:
    if request.cluster:
        return Errand(tx.caller, [_slurm_cluster(tx, request.cluster)])
    choices = [c for c in connected_clusters(tx) if c.connector["kind"] == "slurm"]
    if not choices:
        raise Refusal("not_found", "No cluster here has a Slurm connector.")
    if len(choices) > 1:
        names = [cluster.name for cluster in choices]
        raise invalid(f"Name the cluster: one of {', '.join(names)}.", choices=names)
    return Errand(tx.caller, choices)


def _connected(tx: Reading, ref: str) -> Record:
    cluster = find(tx, clusters, ref)
    if not cluster.connector:
        advice = "Give it one in the site file, such as `connector: {kind: slurm}`."
        raise invalid(f"{cluster.name} has no connector. {advice}")
    return cluster


def _slurm_cluster(tx: Reading, ref: str) -> Record:
    cluster = _connected(tx, ref)
    if (kind := cluster.connector["kind"]) != "slurm":
        raise invalid(f"{cluster.name} has a {kind} connector, not a Slurm one.")
    return cluster


def _status(tx: Reading, cluster: Record, last: Record | None) -> contract.ConnectorStatus:
    report = (last and last.report) or {"drift": 0, "errors": [], "not_enforced": []}
    at = last.last_at if last else None
    if at is None or at < tx.now - _STALE_AFTER:
        since = "yet" if at is None else f"since {tx.show(at)}"
        report["errors"].append(f"There has been no pass {since}. Is `tenure serve` running?")
    return contract.ConnectorStatus(
        cluster=cluster.name,
        kind=cluster.connector["kind"],
        mode=cluster.connector.get("mode", "manage"),
        ok=not report["errors"],
        last_pass=optional_moment(at),
        last_good_pass=optional_moment(last.last_good_at if last else None),
        **report,
    )
