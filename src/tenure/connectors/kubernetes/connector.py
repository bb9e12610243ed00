"""The Kubernetes connector."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tenure.authority import Authority
from tenure.authority.connectors import passes
from tenure.authority.gangs.rules import rules_of
from tenure.authority.reading import Record
from tenure.connectors.claims import Claim
from tenure.connectors.kubernetes import doctor
from tenure.connectors.kubernetes.api import Api
from tenure.connectors.kubernetes.credentials import Credentials
from tenure.connectors.kubernetes.mirror import Mirror
from tenure.connectors.kubernetes.scheduler import Scheduler
from tenure.contract.connectors import Finding, PassReport
from tenure.contract.kubernetes import KubernetesSettings
from tenure.core.refusal import Unreachable

_STOP_SECONDS = 2


class KubernetesConnector:
    def __init__(self, authority: Authority, cluster: Record) -> None:
        self._authority, self._cluster = authority, cluster
        self._settings = KubernetesSettings.model_validate(cluster.connector)

    def run_pass(self, claim: Claim, *, force: bool) -> PassReport:
        """One pass on a fresh listing. A server keeps a `scheduler` instead."""
        with self.scheduler() as scheduler:
            report = scheduler.run_pass(claim)
        claim.write(lambda tx: passes.store_cursor(tx, claim.cluster_id, scheduler.looked_at))
        return report

    def diagnose(self) -> list[Finding]:
        rules, found = self._authority.read(lambda tx: rules_of(tx, self._settings)), []
        try:
            with self._api() as api:
                for check in doctor.checks(api, rules):
                    found.append(check)
        except Unreachable as error:
            found.append(doctor.Check("listing" if found else "connection", "problem", str(error)))
        return [Finding(cluster=self._cluster.name, **check._asdict()) for check in found]

    @contextmanager
    def scheduler(self, on_change: Callable[[], None] | None = None) -> Iterator[Scheduler]:
        """With `on_change`, it watches the cluster for as long as the block lasts."""
        with self._api() as api:
            mirror = Mirror(api, on_change) if on_change else Mirror(api)
            scheduler = Scheduler(self._cluster, api, mirror)
            try:
                if on_change:
                    mirror.follow()
                yield scheduler
            finally:
                mirror.stop()
                api.close()
                scheduler.close()
                mirror.join(_STOP_SECONDS)

    @contextmanager
    def _api(self) -> Iterator[Api]:
        api = Api(Credentials(self._settings.kubeconfig))
        try:
            yield api
        finally:
            api.release()
