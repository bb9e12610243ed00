"""What every kind of connector offers, and one turn at running it."""

from collections.abc import Callable
from typing import Protocol

from tenure.authority import Authority
from tenure.authority.connectors import passes
from tenure.authority.reading import Record
from tenure.connectors.claims import Claim
from tenure.connectors.handlers.connector import HandlerConnector
from tenure.connectors.kubernetes.connector import KubernetesConnector
from tenure.connectors.slurm.connector import SlurmConnector
from tenure.contract.connectors import Finding, PassReport
from tenure.core.refusal import Unreachable


class Connector(Protocol):
    def run_pass(self, claim: Claim, *, force: bool) -> PassReport: ...

    def diagnose(self) -> list[Finding]: ...


_KINDS: dict[str, Callable[[Authority, Record], Connector]] = {
    "slurm": SlurmConnector,
    "kubernetes": KubernetesConnector,
    "handler": HandlerConnector,
}


def connector_of(authority: Authority, cluster: Record) -> Connector:
    return _KINDS[cluster.connector["kind"]](authority, cluster)


def take_turn(claim: Claim, connector: Connector, *, force: bool = False) -> PassReport:
    """Run a pass, and give up the claim."""
    with claim:
        return run_and_report(claim, connector, force=force)


def run_and_report(claim: Claim, connector: Connector, *, force: bool = False) -> PassReport:
    """Run a pass, and leave word of how it went."""
    try:
        report = connector.run_pass(claim, force=force)
    except Unreachable as error:
        message = str(error)
        claim.write(lambda tx: passes.store_failure(tx, claim.cluster_id, message))
        raise
    claim.write(lambda tx: passes.store_report(tx, claim.cluster_id, report))
    return report
