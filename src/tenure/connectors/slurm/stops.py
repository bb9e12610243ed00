"""Which accounts Tenure may write to, and which changes wait for an administrator's word."""

from collections.abc import Iterator, Mapping, Sequence, Set

from tenure.connectors.removals import Access, objection_to_removing
from tenure.connectors.slurm.values import OF_EVERY_JOB, Accounting, AssociationChange, Key, Limits
from tenure.contract.connectors import SlurmSettings
from tenure.core.amounts import CPU

_UNKNOWN = "Tenure made this account, but this database has no record of it."
_FIRST = "Taking an account over would take access from some who have it."


class Scope:
    """The accounts that have been handed over."""

    def __init__(self, settings: SlurmSettings, seen: Accounting) -> None:
        self._seen, self._parent = seen, settings.parent
        tops = ["root"] if settings.manage is None else settings.manage
        self._tops = set() if settings.mode == "observe" else {name.lower() for name in tops}

    def __contains__(self, account: str) -> bool:
        """An account that Slurm lacks is judged by where it would be made."""
        lineage = self._seen.lineage(account) or [account, *self._seen.lineage(self._parent)]
        if lineage == [account] != ["root"]:
            lineage += [self._parent, "root"]
        return not self._tops.isdisjoint(lineage)

    def errors(self) -> Iterator[str]:
        for name in sorted(self._tops - self._seen.parents.keys() - {self._parent}):
            yield f"`manage` names the account {name}, which Slurm does not have."


def objections(
    changes: Sequence[AssociationChange],
    own: Mapping[Key, Limits],
    *,
    strays: Set[str],
    taken_over: Set[str],
    removal_limit: int,
) -> dict[Key, str]:
    """`own` has the associations in Tenure's accounts, and `taken_over` those new to it."""
    by_account = dict.fromkeys(strays, _UNKNOWN)
    by_account |= {
        c.key.account: _FIRST for c in changes if c.key.account in taken_over and _cuts_off(c)
    }
    found = {c.key: by_account[c.key.account] for c in changes if c.key.account in by_account}
    found = {c.key: why for c in changes if (why := _lacking_grant(c))} | found
    rest = [change for change in changes if change.key not in found]
    before, after = _with_access(own), _with_access({**own, **{c.key: c.after for c in rest}})
    if objection := objection_to_removing(before - after, len(before), removal_limit):
        found |= {change.key: objection for change in rest if _cuts_off(change)}
    return found


def _lacking_grant(change: AssociationChange) -> str | None:
    """A new rate for memory, say, is seldom meant to shut out all who have no grant of it."""
    at_once = change.after.at_once if change.after and _cuts_off(change) else {}
    closed = [tres for tres in OF_EVERY_JOB if at_once.get(tres) == 0]
    if not closed or CPU in closed:
        return None
    return f"No job could start, since {closed[0]} has a rate and is not granted. Add that grant."


def _cuts_off(change: AssociationChange) -> bool:
    if change.before is None:
        return False
    return change.after is None or change.after.stops_all_jobs > change.before.stops_all_jobs


def _with_access(associations: Mapping[Key, Limits | None]) -> set[Access]:
    open_ = {key for key, limits in associations.items() if limits and not limits.stops_all_jobs}
    return {(key.account, key.user) for key in open_ if key.user and Key(key.account) in open_}
