"""Importing a live cluster, and following it afterwards. Both need only the right to read."""

from collections import Counter
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor

from tenure.authority import Authority
from tenure.authority.adoption.following import has_changed, take_in
from tenure.authority.adoption.importing import Target, import_survey
from tenure.authority.adoption.snapshots import is_imported
from tenure.authority.adoption.surveys import Survey
from tenure.authority.reading import Record
from tenure.authority.writing import Writing
from tenure.connectors.claims import Claim
from tenure.connectors.slurm.commands import Slurm
from tenure.connectors.slurm.values import Node
from tenure.contract.adoption import ImportSlurm, SlurmImport
from tenure.core.refusal import Refusal, Unreachable, invalid
from tenure.formats import sacctmgr, scontrol
from tenure.formats.slurm_partitions import policy_of


def import_cluster(authority: Authority, request: ImportSlurm, target: Target) -> SlurmImport:
    survey = _survey(_slurm_of(target), with_nodes=True)

    def decide(tx: Writing) -> SlurmImport:
        tx.caller, tx.reason = target.caller, request.reason
        reply = import_survey(tx, request, survey)
        if request.dry_run:
            tx.undo_request()
        return reply

    return authority.write(decide)


def follow(authority: Authority, slurm: Slurm, claim: Claim, cluster: Record) -> None:
    """Take in what was changed outside, if the cluster was imported."""
    if authority.read(lambda tx: is_imported(tx, cluster.id)):
        survey = _survey(slurm, with_nodes=False)
        if authority.read(lambda tx: has_changed(tx, cluster, survey)):
            claim.write(lambda tx: take_in(tx, cluster.id, survey))


def stale_hardware(cluster: Record, nodes: Mapping[str, Node]) -> Iterator[str]:
    """A pass leaves hardware alone, since a change to it can move leases."""
    ours = cluster.totals["partitions"]
    theirs = Counter(name for node in nodes.values() for name in node.partitions)
    if names := sorted(name for name in {*ours, *theirs} if ours.get(name, 0) != theirs[name]):
        yield (
            f"The rates and rules of the partitions {', '.join(names)}: Slurm has other nodes "
            f"there than Tenure. Run `tenure slurm import {cluster.name}`."
        )


def _slurm_of(target: Target) -> Slurm:
    """Where Slurm has one cluster, Tenure may call it anything."""
    named = Slurm(target.name, target.token_env)
    if named.cluster in (names := named.clusters()):
        return named
    if len(names) == 1 and not target.is_settled:
        return Slurm(names[0], target.token_env)
    raise invalid(f"Slurm has no cluster {named.cluster}. It has: {', '.join(names) or 'none'}.")


def _survey(slurm: Slurm, *, with_nodes: bool) -> Survey:
    with ThreadPoolExecutor(3) as pool:
        listing = pool.submit(slurm.listing, "assoc", sacctmgr.FIELDS)
        described, config = pool.submit(slurm.described, "partitions"), pool.submit(slurm.config)
        nodes = slurm.described("nodes") if with_nodes else None
    partitions = scontrol.read_partitions(described.result())
    default = next((name for name, own in partitions.items() if own.get("default") == "YES"), None)
    try:
        report = sacctmgr.read_report(listing.result(), slurm.cluster)
        policy = policy_of(partitions, config.result())
        graph = None if nodes is None else scontrol.read_graph(nodes, default)
    except Refusal as refusal:
        raise Unreachable(f"Slurm's answer could not be read: {refusal.message}") from None
    if not report.is_whole or not partitions:
        raise Unreachable(
            "Slurm showed no root account, or no partition. With PrivateData, only an operator "
            "sees them."
        )
    return Survey(report, policy, graph)
