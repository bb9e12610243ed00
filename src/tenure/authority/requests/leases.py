"""Leases that are large enough to need an administrator's approval."""

from tenure.authority.handlers import handler
from tenure.authority.leases.creating import drafted, grant_lease, quote
from tenure.authority.reading import Record
from tenure.authority.requests.asking import add_request
from tenure.authority.requests.showing import reply_for
from tenure.authority.writing import Writing
from tenure.contract import requests as contract
from tenure.contract.leases import CreateLease, LeaseFields
from tenure.core.leases.lease import Lease
from tenure.core.ledger.money import show_su
from tenure.core.times import iso, show_duration
from tenure.formats.places import located
from tenure.store.tables import allocations, clusters

_APPROVAL = "approval_above"


@handler
def request_lease(tx: Writing, request: contract.RequestLease) -> contract.Request:
    """Every other limit is tried now, so that nobody waits for an approval that cannot help."""
    fields = request.model_dump(include=set(LeaseFields.model_fields), exclude_unset=True)
    lease, want, term = drafted(tx, CreateLease(**fields), (_APPROVAL,))
    price = lease.granted(quote(tx, lease, want, term).holding, 0).price
    start = "now" if term.start == tx.now else iso(term.start)
    # What the words meant when they were typed, but for a start that waits for the approval.
    fields |= {
        "allocation": lease.allocation_id,
        "user": lease.user_id,
        "cluster": lease.cluster_id,
        "start": "earliest" if term.or_later else start,
        "duration": f"{term.duration}s",
        "end": None,
    }
    begins = fields["start"] if term.start == tx.now else tx.show(term.start)
    what = f"{want} of {tx.get(clusters, lease.cluster_id).name} for {lease.policy.user}"
    row = add_request(
        tx,
        kind="lease",
        project_id=tx.get(allocations, lease.allocation_id).project_id,
        allocation_id=lease.allocation_id,
        title=f"{what}, {show_duration(term.duration)} from {begins}, {show_su(price)}",
        lease=fields,
    )
    return reply_for(tx, row.id)


def grant_requested(tx: Writing, row: Record) -> Lease:
    """The notice was given when it was asked for."""
    with located(f"{row.id} cannot be granted now"):
        return grant_lease(tx, *drafted(tx, CreateLease(**row.lease), (_APPROVAL, "notice")))
