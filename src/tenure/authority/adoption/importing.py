"""Importing a cluster: it starts out observed, and closed to booking."""

from typing import NamedTuple

from tenure.authority import booking, records
from tenure.authority.adoption.following import managed_names, take_in
from tenure.authority.adoption.people import settle_users
from tenure.authority.adoption.snapshots import Snapshot, is_imported
from tenure.authority.adoption.surveys import Survey, warnings_about
from tenure.authority.clusters.hardware import change_hardware
from tenure.authority.clusters.records import add_cluster, totals_of
from tenure.authority.connectors.settings import set_connector
from tenure.authority.handlers import handler
from tenure.authority.reading import Caller, Reading, Record
from tenure.authority.resources.changing import list_resources
from tenure.authority.writing import Writing
from tenure.contract import adoption as contract
from tenure.contract.booking import BookingFields
from tenure.contract.clusters import AddCluster, ChangeHardware
from tenure.contract.connectors import SlurmSettings
from tenure.contract.operation import MAX_PAGE
from tenure.contract.resources import ListResources
from tenure.contract.site import Change
from tenure.core.placement import Graph
from tenure.core.refusal import Refusal, invalid, quoted
from tenure.formats.places import parsed
from tenure.formats.sacctmgr import ROOT, read_report
from tenure.formats.slurm_partitions import policy_of
from tenure.store.tables import clusters

_SIZES = ("nodes", "cpus", "memory_mb", "gpus", "partitions", "components")


class Target(NamedTuple):
    """Which of Slurm's clusters is meant. Unless that is settled, it may be one of another name."""

    caller: Caller
    name: str
    is_settled: bool
    token_env: str | None


@handler
def target_of(tx: Reading, request: contract.ImportSlurm) -> Target:
    return _target(tx, request.cluster)


@handler
def import_files(tx: Writing, request: contract.ImportSlurmFiles) -> contract.SlurmImport:
    name = _target(tx, request.cluster).name
    report = parsed("associations", read_report, request.associations, name)
    graph = None if request.graph is None else parsed("graph", Graph.from_document, request.graph)
    policy = None if request.partitions is None else policy_of(request.partitions, request.settings)
    return import_survey(tx, request, Survey(report, policy, graph))


def import_survey(tx: Writing, request: contract.Importing, survey: Survey) -> contract.SlurmImport:
    target, read = _target(tx, request.cluster), survey.report.cluster
    if read and target.is_settled and read != target.name:
        raise invalid(
            f"These are the accounts of {quoted(read)}, but {request.cluster} is Slurm's "
            f"{target.name}. Import them under another name."
        )
    if not records.lookup(tx, clusters, request.cluster):
        add_cluster(tx, AddCluster.parse({"name": request.cluster}))
    cluster = records.find(tx, clusters, request.cluster)
    if survey.graph and _differs(cluster, survey.graph):
        change_hardware(tx, ChangeHardware(cluster=cluster.id), "cluster.import", survey.graph)
    _connect(tx, tx.get(clusters, cluster.id), read)
    seen = take_in(tx, cluster.id, survey)
    of_root = (one.user for one in survey.report.associations if one.account == ROOT)
    settle_users(
        tx, cluster, [login for login in of_root if login != ROOT and records.is_name(login)]
    )
    return _summary(tx, tx.get(clusters, cluster.id), survey, seen, request.dry_run)


def _target(tx: Reading, ref: str) -> Target:
    cluster = records.lookup(tx, clusters, ref)
    if not cluster or not cluster.connector:
        return Target(tx.caller, (cluster.name if cluster else ref).lower(), False, None)
    if (kind := cluster.connector["kind"]) != "slurm":
        raise Refusal("conflict", f"{cluster.name} has a {kind} connector, not a Slurm one.")
    settings = SlurmSettings.parse(cluster.connector)
    is_settled = bool(settings.cluster) or is_imported(tx, cluster.id)
    name = (settings.cluster or cluster.name).lower()
    return Target(tx.caller, name, is_settled, settings.token_env)


def _differs(cluster: Record, graph: Graph) -> bool:
    """Hardware of the same size is kept, since it may have been given with its switches."""
    totals = totals_of(graph)
    return any(totals[size] != cluster.totals[size] for size in _SIZES)


def _connect(tx: Writing, cluster: Record, name_in_slurm: str) -> None:
    if cluster.connector and (is_imported(tx, cluster.id) or managed_names(tx, cluster)):
        return
    settings = {"kind": "slurm", **(cluster.connector or {}), "mode": "observe", "manage": None}
    if name_in_slurm not in ("", cluster.name.lower()):
        settings["cluster"] = name_in_slurm
    set_connector(tx, cluster, SlurmSettings.parse(settings))
    if not cluster.booking:
        booking.set_booking(tx, tx.get(clusters, cluster.id), BookingFields(open=False))


def _summary(
    tx: Writing, cluster: Record, survey: Survey, seen: Snapshot, dry_run: bool
) -> contract.SlurmImport:
    read = survey.report.associations
    accounts = [one for one in read if not one.user and one.account != ROOT]
    of_users = [one for one in read if one.user not in ("", ROOT)]
    named = {one.partition for one in read} - {""}
    return contract.SlurmImport(
        cluster=cluster.name,
        mode=SlurmSettings.parse(cluster.connector).mode,
        nodes=cluster.totals["nodes"],
        accounts=len(accounts),
        users=len({one.user.lower() for one in of_users}),
        memberships=len({(one.account, one.user.lower()) for one in of_users}),
        user_associations=len(of_users),
        parents={one.account: one.parent for one in accounts if one.parent},
        qos=sorted({name for one in read for name in one.qos or ()}),
        partitions=len(survey.policy.partitions if survey.policy else named),
        restricted_partitions=cluster.restricted_partitions or [],
        resources=list_resources(tx, ListResources(cluster=cluster.id, limit=MAX_PAGE)).items,
        changes=[
            Change(action=entry["action"], subject=entry["subject"], details=entry["details"])
            for entry in tx.entries
        ],
        warnings=list(warnings_about(survey, seen)),
        dry_run=dry_run,
    )
