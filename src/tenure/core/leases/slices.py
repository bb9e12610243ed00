"""A slice as a whole: its state, the order in which it is placed, and whether it is sound."""

from collections.abc import Collection, Iterable, Iterator

from tenure.core.amounts import CPU, MEMORY
from tenure.core.leases.dependencies import machines_of
from tenure.core.leases.lease import Lease
from tenure.core.leases.states import State
from tenure.core.leases.want import Want
from tenure.core.placement import FOREVER, Calendar, Graph
from tenure.core.placement.template import POOLED_TYPES


def state_of(states: Collection[State]) -> State:
    running = set(states) - {State.ENDING, State.ENDED}
    if not running:
        return State.ENDING if State.ENDING in states else State.ENDED
    return running.pop() if len(running) == 1 else State.STARTING


def turn_of(want: Want) -> tuple[int, ...]:
    """Machines before networks, and the choosiest first, so that no other takes what it needs."""
    sizes = want.per_node or {}
    return (
        not want.nodes,
        not (want.devices or any(label.value for label in want.labels)),
        len(want.names) if want.names else FOREVER,
        not want.features,
        not want.models,
        -sum(amount for type_, amount in sizes.items() if type_ not in POOLED_TYPES),
        not want.is_whole_nodes,
        -sizes.get(CPU, 0),
        -sizes.get(MEMORY, 0),
    )


def could_ever_fit(graph: Graph, wants: Iterable[Want]) -> bool:
    """Whether they would be placed, in this order, if nothing were held or down."""
    calendar = Calendar(graph.with_status(graph.down, up=True))
    for want in wants:
        if not (placement := calendar.place(want.shape(), 0, 1)):
            return False
        calendar.hold(placement, 0, 1)
    return True


def order_problems(open_leases: Collection[Lease]) -> Iterator[str]:
    running = {lease.id: lease for lease in open_leases if not lease.is_over}
    for network in running.values():
        for id_ in machines_of(network):
            machine = running.get(id_)
            if not (machine and machine.start <= network.start and network.end <= machine.end):
                yield f"the network {network.id} is not within the term of its machine {id_}"
