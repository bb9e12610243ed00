"""What to ask a `status` handler, and what its answers mean."""

from typing import Any, NamedTuple

from tenure.authority.clusters.graphs import graph_of
from tenure.authority.connectors import passes
from tenure.authority.leases.back_end import runs_handlers
from tenure.authority.leases.confirming import open_leases
from tenure.authority.leases.saving import save_lease
from tenure.authority.provisioning import runs
from tenure.authority.provisioning.documents import Documents
from tenure.authority.provisioning.runs import Run, Runner, Step
from tenure.authority.provisioning.starting import Starter
from tenure.authority.reading import Reading, Record
from tenure.authority.records import find_lease_row, rows_among
from tenure.authority.writing import Writing
from tenure.core.leases.dependencies import resource_type
from tenure.core.leases.instance import Phase
from tenure.core.leases.lease import Lease
from tenure.core.leases.states import State
from tenure.store.lease_rows import lease_of
from tenure.store.tables import clusters, leases


class Survey(NamedTuple):
    """The last survey's findings. It is the connector's cursor."""

    # When a survey last began or ended.
    at: int = 0
    # Each a resource type, a lease's id, the operation that would mend it, and what is wrong.
    drift: list[list[str]] = []  # noqa: RUF012
    not_enforced: list[str] = []  # noqa: RUF012


def survey_of(tx: Reading, cluster_id: str) -> Survey:
    cursor = passes.cursor_of(tx, cluster_id)
    # A connector of another kind may have left its own.
    return (
        Survey(*cursor["survey"]) if isinstance(cursor, dict) and "survey" in cursor else Survey()
    )


def store_survey(tx: Writing, cluster: Record, survey: Survey) -> None:
    before = survey_of(tx, cluster.id)
    passes.store_cursor(tx, cluster.id, {"survey": survey})
    if (survey.drift, survey.not_enforced) != (before.drift, before.not_enforced):
        details = {"drift": len(survey.drift)}
        tx.record("handler.survey", cluster.name, details, cluster_id=cluster.id)


def expected(
    tx: Reading, cluster: Record, type_: str, listed: frozenset[str]
) -> list[tuple[Lease, dict[str, Any]]]:
    """Each lease that should have an instance and is not listed, and how to ask after it."""
    own = {lease.id: lease for lease in open_leases(tx, cluster.id)}
    documents = Documents(tx, graph_of(tx, cluster.id), own)
    return [
        (lease, documents.of(lease, "status", lease.placement))
        for lease in own.values()
        if lease.id not in listed and resource_type(lease) == type_ and not lease.is_emptied
        if lease.state is State.ACTIVE and not lease.pending
        if lease.instance.may_exist or not runs_handlers(cluster)
    ]


def confirm_vanished(tx: Writing, seen: Lease) -> None:
    """It is created again. A lease that has changed since the question waits for the next."""
    lease = lease_of(find_lease_row(tx, seen.id))
    if lease.version == seen.version:
        lease = lease.noting(f"It was found missing at {tx.show(tx.now)}, and is created again.")
        save_lease(tx, lease.with_instance(phase=Phase.CREATING, outputs={}), "lease.vanish")


def orphans(tx: Reading, cluster_id: str, listed: frozenset[str]) -> dict[str, Lease | None]:
    """What is listed and holds nothing, each with its lease if the cluster has ever had one."""
    own = {r.id: r for r in rows_among(tx, leases.c.id, list(listed)) if r.cluster_id == cluster_id}
    return {
        id_: lease_of(own[id_]) if id_ in own else None
        for id_ in sorted(listed)
        if id_ not in own or own[id_].state in (State.ENDED, State.WAITING)
    }


def begin_deleting_orphan(tx: Writing, seen: Lease, runner: Runner) -> Run | None:
    cluster = tx.get(clusters, seen.cluster_id)
    is_busy = any(row.lease_id == seen.id for row in runs.unfinished(tx, cluster.id))
    if is_busy or not runs_handlers(cluster) or lease_of(find_lease_row(tx, seen.id)) != seen:
        return None
    return Starter(tx, cluster, runner).begin(seen, Step("delete"))
