"""Changes as people read them."""

from datetime import tzinfo

from tenure.connectors.slurm.values import (
    AssociationChange,
    Change,
    DefaultChange,
    Limits,
    Reservation,
    action_of,
    written,
)
from tenure.contract.connectors import BackEndChange
from tenure.core import hostlist
from tenure.core.times import show_time


def reported(change: Change, zone: tzinfo, error: str | None = None) -> BackEndChange:
    if isinstance(change, AssociationChange):
        kind = "association" if change.key.user else "account"
        before, after = _limits(change.before), _limits(change.after)
        if change.before is None:
            after |= {"Parent": change.parent, "QOS": ",".join(change.qos)}
        elif change.former_parent:
            before["Parent"], after["Parent"] = change.former_parent, change.parent
    elif isinstance(change, DefaultChange):
        kind = "user"
        before, after = {"DefaultAccount": change.before}, {"DefaultAccount": change.after}
    else:
        kind = "reservation"
        before, after = _terms(change.before, zone), _terms(change.after, zone)
    return BackEndChange(
        action=action_of(change),
        kind=kind,
        name=str(change[0]),
        before={key: value for key, value in before.items() if value and value != after.get(key)},
        after={key: value for key, value in after.items() if value and value != before.get(key)},
        error=error,
    )


def _limits(limits: Limits | None) -> dict[str, str]:
    at_once, minutes, submissions = limits or Limits()
    return {
        "GrpTRES": written(at_once),
        "GrpTRESMins": written(minutes),
        "GrpSubmitJobs": "" if submissions is None else str(submissions),
    }


def _terms(reservation: Reservation | None, zone: tzinfo) -> dict[str, str]:
    if not reservation:
        return {}
    return {
        "Nodes": hostlist.compress(sorted(reservation.nodes)),
        "StartTime": show_time(reservation.start, zone),
        "EndTime": show_time(reservation.end, zone),
        "Users": reservation.users,
        "Accounts": reservation.accounts,
        "Flags": ",".join(sorted(reservation.flags)),
    }
