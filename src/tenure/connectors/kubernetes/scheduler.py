"""One pass: observe, plan on a copy, commit, and only then act."""

from collections.abc import Mapping
from functools import partial

from msgspec.structs import replace

from tenure.authority.connectors import passes
from tenure.authority.gangs import keeping
from tenure.authority.gangs.admitting import admit, adopt
from tenure.authority.gangs.explaining import why_waiting
from tenure.authority.gangs.rules import rules_of
from tenure.authority.leases.confirming import store_foreign_use
from tenure.authority.reading import Record
from tenure.authority.writing import Writing
from tenure.connectors.claims import Claim
from tenure.connectors.kubernetes.acting import RETRY_SECONDS, Actor
from tenure.connectors.kubernetes.api import Api
from tenure.connectors.kubernetes.mirror import Mirror
from tenure.connectors.kubernetes.reporting import report_of
from tenure.connectors.kubernetes.telling import Teller
from tenure.contract.connectors import PassReport
from tenure.contract.kubernetes import KubernetesSettings
from tenure.core.batches import batched
from tenure.core.gangs import hardware
from tenure.core.gangs.acts import Dispatch, evictions
from tenure.core.gangs.adopting import adopt_the_rest
from tenure.core.gangs.arrivals import Arrivals
from tenure.core.gangs.plan import Plan
from tenure.core.gangs.scene import Past, Scene
from tenure.core.gangs.upkeep import review_leases
from tenure.core.gangs.world import World
from tenure.core.leases.foreign import ForeignUse
from tenure.core.leases.lease import Lease
from tenure.core.leases.states import EndReason
from tenure.store.tables import clusters

# So many are decided in one transaction, while those before them are being bound.
BATCH = 100


class Superseded(Exception):
    """The connector's settings have changed, so this scheduler must make way for another."""


class Scheduler:
    def __init__(self, cluster: Record, api: Api, mirror: Mirror) -> None:
        self._cluster, self._mirror = cluster, mirror
        self._actor = Actor(api)
        self._teller = Teller(self._actor)
        self._stored: tuple[hardware.Inventory | None, list[ForeignUse] | None] = (None, None)
        self._outline: object = None
        self._has_looked = False
        #: The time of the last pass that was completed.
        self.looked_at: int | None = None

    def close(self) -> None:
        self._actor.close()

    def run_pass(self, claim: Claim) -> PassReport:
        was_watched, self._has_looked = self._has_looked and self._mirror.is_following, False
        world = self._mirror.world()
        world = replace(world, pods=self._actor.corrected(world.pods))
        scene = claim.write(partial(self._scene, world, was_watched))
        plan = Plan()
        review_leases(scene, plan)
        adopt_the_rest(scene, plan)
        Arrivals(scene, plan).apply()
        try:
            has_changed = self._carry_out(claim, scene, plan)
        finally:
            self._actor.finish()
        self.looked_at, self._has_looked = scene.now, True
        claim.more_in = 0 if has_changed else max(plan.due - scene.now, 0)
        if self._actor.failed:
            claim.more_in = min(claim.more_in, RETRY_SECONDS)
        return report_of(self._cluster.name, scene, self._actor, self._mirror)

    def _scene(self, world: World, was_watched: bool, tx: Writing) -> Scene:
        cluster = tx.row(clusters, id=self._cluster.id)
        if not cluster or cluster.connector != self._cluster.connector:
            raise Superseded
        leases = dict(keeping.leases_on(tx, cluster.id))
        if keeping.outline_of(tx, cluster.id) != self._outline:
            self._stored = (None, None)
        rules = tx.derived(
            ("kubernetes", cluster.id),
            lambda: rules_of(tx, KubernetesSettings.model_validate(cluster.connector)),
        )
        looked_at = self.looked_at or passes.cursor_of(tx, cluster.id)
        past = Past(
            looked_at if isinstance(looked_at, int) else 0, was_watched, self._actor.unevictable
        )
        return Scene(world, rules, leases, tx.forest, tx.now, past)

    def _carry_out(self, claim: Claim, scene: Scene, plan: Plan) -> bool:
        """Whether any record changed. Facts go first, so that nothing is admitted in ignorance."""
        actor, dispatch, id_ = self._actor, Dispatch(scene, plan), self._cluster.id
        self._store_facts(claim, scene, plan)
        leases = self._keep_up(claim, scene, plan)
        has_changed = leases is not scene.leases and leases != scene.leases
        for pod, lease in evictions(scene):
            if lease.id in leases and scene.must_go(leases[lease.id]):
                actor.evict(pod, _why_evicted(lease))
        if scene.pending:
            for lease in leases.values():
                actor.bind(dispatch.of_lease(lease), scene.now)
            actor.bind(dispatch.of_guests(), scene.now)
        for batch in batched(plan.applications, BATCH):
            for lease in claim.write(partial(admit, cluster_id=id_, applications=batch)):
                actor.bind(dispatch.of_lease(lease), max(scene.now, lease.start))
                has_changed = True
        for selection in dispatch.selections:
            actor.select_node(selection)
        if self._teller.tell(scene, plan, lambda ids: claim.write(partial(why_waiting, ids=ids))):
            plan.wake_at(scene.now + 1)
        waiting = (scene.world.pods[uid] for uid in plan.reasons)
        self._mirror.look_again_for(pod.membership.kind for pod in waiting if pod.membership)
        return has_changed or bool(plan.adoptions)

    def _store_facts(self, claim: Claim, scene: Scene, plan: Plan) -> None:
        nodes, cluster = scene.world.nodes, self._cluster
        inventory = hardware.inventory_of(nodes, scene.foreign)
        foreign = hardware.foreign_use_of(nodes, scene.foreign)
        if (inventory, foreign) == self._stored and not plan.adoptions:
            return
        graph = None if inventory == self._stored[0] else hardware.graph_of(inventory)

        def store(tx: Writing) -> None:
            if graph:
                keeping.store_hardware(tx, cluster.id, graph)
                self._outline = keeping.outline_of(tx, cluster.id)
            store_foreign_use(tx, cluster, foreign)
            for adoption in plan.adoptions:
                adopt(tx, cluster.id, adoption)

        claim.write(store)
        self._stored = inventory, foreign

    def _keep_up(self, claim: Claim, scene: Scene, plan: Plan) -> Mapping[str, Lease]:
        id_ = self._cluster.id
        cut_short = [
            lease.id
            for lease in scene.leases.values()
            if lease.gang and lease.policy.eviction and not scene.is_leaving(lease)
        ]
        if not (plan.changes or plan.refits or cut_short):
            return scene.leases
        for batch in batched(plan.changes, 10 * BATCH):
            claim.write(partial(keeping.commit, cluster_id=id_, changes=batch))

        def mend(tx: Writing) -> dict[str, Lease]:
            plan.reasons |= keeping.refit(tx, id_, plan.refits, scene.world.nodes)
            keeping.reprieve(tx, id_, cut_short)
            return dict(keeping.leases_on(tx, id_))

        return claim.write(mend)


def _why_evicted(lease: Lease) -> str:
    if lease.policy.eviction and lease.end_reason in (None, EndReason.PREEMPTED) and lease.notes:
        return f"Lease {lease.id}: {lease.notes[-1]}"
    return f"Lease {lease.id} has ended ({lease.end_reason})."
