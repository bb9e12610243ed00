"""Membership, for the scripts that keep a site's Unix or LDAP groups."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import select

from tenure.authority import records
from tenure.authority.allocations.showing import present_allocations
from tenure.authority.handlers import handler
from tenure.authority.reading import Reading, Record
from tenure.authority.reports.scope import visible_allocations
from tenure.authority.users.logins import Logins
from tenure.contract import groups as contract
from tenure.contract.operation import Page
from tenure.store.tables import allocations, clusters, members, users


@handler
def list_groups(tx: Reading, request: contract.ListMemberGroups) -> Page[contract.MemberGroup]:
    cluster_id = records.find(tx, clusters, request.cluster).id if request.cluster else None

    def present(rows: Sequence[Record]) -> list[contract.MemberGroup]:
        by_allocation = _logins(tx, cluster_id, [row.id for row in rows])
        return [
            contract.MemberGroup(
                allocation=each.name,
                project=each.project,
                state=each.state,
                # Those who have run out still need their files.
                logins=sorted(by_allocation[each.id]) if each.state in ("active", "spent") else [],
            )
            for each in present_allocations(tx, rows)
        ]

    query = visible_allocations(tx, request.project)
    return records.page(tx, request, query, allocations.c.serial, present)


def _logins(tx: Reading, cluster_id: str | None, ids: list[str]) -> defaultdict[str, list[str]]:
    query = (
        select(members.c.allocation_id, *users.c["id", "name", "name_is_login"])
        .join(users)
        .where(members.c.allocation_id.in_(ids), members.c.status == "active", users.c.active)
        .where(members.c.start.is_(None) | (members.c.start <= tx.now))
        .where(records.lasts_past(members, tx.now))
    )
    found, logins = defaultdict(list), Logins(tx, cluster_id)
    for allocation_id, *user in tx.execute(query):
        if login := logins.of(*user):
            found[allocation_id].append(login)
    return found
