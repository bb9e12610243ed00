"""Where the caller may have batch jobs, and under which login."""

from typing import NamedTuple

from tenure.authority.handlers import handler
from tenure.authority.reading import Caller, Reading, Record
from tenure.authority.usage.payers import users_by_login
from tenure.contract.pending import ExplainPendingJobs
from tenure.store.tables import clusters, logins


class Whereabouts(NamedTuple):
    caller: Caller
    logins: list[tuple[Record, str]]


@handler
def whereabouts(tx: Reading, request: ExplainPendingJobs) -> Whereabouts:
    user_id, found = tx.caller.user_id, []
    for cluster in tx.rows(clusters) if user_id else ():
        if cluster.connector and cluster.connector["kind"] == "slurm":
            own = tx.row(logins, cluster_id=cluster.id, user_id=user_id)
            login = own.login if own else tx.caller.name
            if users_by_login(tx, cluster.id, {login})[login] == user_id:
                found.append((cluster, login))
    return Whereabouts(tx.caller, found)
