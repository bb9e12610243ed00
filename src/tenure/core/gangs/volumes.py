"""What a pod's volume claims mean for where and when it can be bound."""

from collections.abc import Container, Iterator

from tenure.core.gangs.selectors import Affinity, only_node
from tenure.core.gangs.world import Pod, VolumeClaim, World
from tenure.core.refusal import Refusal

CLAIM, VOLUME, STORAGE_CLASS = "PersistentVolumeClaim", "PersistentVolume", "StorageClass"


def affinities_of(pod: Pod, world: World, in_use: Container[str]) -> tuple[Affinity, ...] | Refusal:
    found = []
    for name in pod.claims:
        affinity = _affinity(f"{pod.namespace}/{name}", world, in_use)
        if isinstance(affinity, str):
            kinds = (CLAIM, VOLUME, STORAGE_CLASS)
            unread = "".join(f" {world.unread[k].message}" for k in kinds if k in world.unread)
            return Refusal("conflict", f"spec.volumes: The claim {name} {affinity}.{unread}")
        if affinity:
            found.append(affinity)
    return tuple(found)


def unbound_claims(pod: Pod, world: World) -> Iterator[tuple[str, VolumeClaim]]:
    for name in pod.claims:
        if not (claim := world.claims[f"{pod.namespace}/{name}"]).volume:
            yield name, claim


def _affinity(key: str, world: World, in_use: Container[str]) -> Affinity | str:
    """Or else what is wrong with the claim."""
    if not (claim := world.claims.get(key)):
        return "was not found"
    if claim.is_going:
        return "is being deleted"
    if claim.is_for_one_pod and key in in_use:
        return "is ReadWriteOncePod, and another pod has it"
    if claim.volume:
        return world.volumes.get(claim.volume, f"has a volume {claim.volume} that was not found")
    storage_class = world.storage_classes.get(claim.storage_class)
    if not (storage_class and storage_class.waits_for_node):
        return "is not bound, and its class does not make a volume for a selected node"
    return only_node(claim.selected_node) if claim.selected_node else storage_class.affinity
