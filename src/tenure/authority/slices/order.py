"""Keeping a network's term within those of its machines."""

from tenure.authority.reading import Reading
from tenure.authority.records import find_lease_row
from tenure.core.leases.dependencies import following, machines_of, networks_of
from tenure.core.leases.lease import Lease
from tenure.core.refusal import Refusal
from tenure.core.times import iso
from tenure.store.lease_rows import lease_of
from tenure.store.tables import leases


def networks_following(tx: Reading, machine: Lease) -> list[Lease]:
    """Those that must change if the machine is to be as given."""
    if not machine.in_slice or machine.in_slice.machines:
        return []
    query = leases.select().filter_by(slice_id=machine.in_slice.slice_id, open=True)
    if not machine.is_over:
        query = query.where((leases.c.start < machine.start) | (leases.c.end > machine.end))
    rows = tx.execute(query.where(leases.c.machines.is_not(None)).order_by(leases.c.serial))
    networks = networks_of(machine, map(lease_of, rows))
    return [changed for network in networks if (changed := following(network, machine, tx.now))]


def check_machines_redeemed(tx: Reading, lease: Lease) -> None:
    for machine in (lease_of(find_lease_row(tx, id_)) for id_ in machines_of(lease)):
        if machine.is_ticket:
            raise Refusal(
                "conflict",
                f"A network starts after its machines, and lease {machine.id} is not redeemed. "
                "Redeem that first, or the whole slice.",
            )


def check_ends_by_its_machines(tx: Reading, lease: Lease, end: int) -> None:
    if not (ids := machines_of(lease)):
        return
    sooner = leases.select().where(leases.c.id.in_(ids), leases.c.end < end)
    if machine := tx.execute(sooner.order_by(leases.c.end, leases.c.serial)).first():
        raise Refusal(
            "term",
            f"A network ends with its first machine, and {machine.name_in_slice} (lease "
            f"{machine.id}) ends {tx.show(machine.end)}. Extend that first, or the whole slice.",
            latest_end=iso(machine.end),
        )
