"""The operations that need a back end, once the authority has checked them."""

from typing import Any

from tenure.authority import Authority
from tenure.authority.connectors.asking import Errand
from tenure.connectors.claims import Claim
from tenure.connectors.connector import connector_of, take_turn
from tenure.connectors.slurm.comparing import compare_usage
from tenure.connectors.slurm.connector import SlurmConnector
from tenure.connectors.slurm.pending import explain_pending
from tenure.connectors.slurm.survey import import_cluster
from tenure.contract import connectors as contract
from tenure.contract.adoption import ImportSlurm
from tenure.contract.operation import Operation, Reply
from tenure.contract.pending import ExplainPendingJobs
from tenure.core.refusal import Refusal

_PATIENCE_SECONDS = 45


def carry_out(authority: Authority, request: Operation[Any], errand: Any) -> Reply:
    """`errand` is what the operation's handler returned."""
    if isinstance(request, ImportSlurm):
        return import_cluster(authority, request, errand)
    if isinstance(request, ExplainPendingJobs):
        return explain_pending(authority, errand)
    if isinstance(request, contract.CompareUsage):
        return compare_usage(authority, request.type, errand)
    return _ask_connectors(authority, request, errand)


def _ask_connectors(authority: Authority, request: Operation[Any], errand: Errand) -> Reply:
    if isinstance(request, contract.Diagnose):
        checks = [f for c in errand.clusters for f in connector_of(authority, c).diagnose()]
        return contract.Diagnosis(ok=all(c.result != "problem" for c in checks), checks=checks)
    (cluster,) = errand.clusters
    connector = SlurmConnector(authority, cluster)
    if isinstance(request, contract.ExplainJob):
        return connector.explain(request.job, errand.caller)
    if not isinstance(request, contract.ApplySlurm):
        return connector.plan()
    if not (claim := Claim.take(authority, cluster.id, _PATIENCE_SECONDS)):
        raise Refusal("conflict", f"Another process is still in a pass over {cluster.name}.")
    return take_turn(claim, connector, force=request.force)
