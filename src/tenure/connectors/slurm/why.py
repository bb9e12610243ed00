"""Why a batch job is pending: which limit is in its way, whose it is, and what would help."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from tenure.authority import Authority, access
from tenure.authority.connectors.entitlements import (
    Entitlement,
    Entitlements,
    Member,
    entitlements_on,
)
from tenure.authority.reading import Caller, Reading, Record
from tenure.authority.usage.payers import allocations_by_account, users_by_login
from tenure.connectors.slurm import reasons
from tenure.connectors.slurm.commands import Slurm
from tenure.connectors.slurm.imported import AllWishes
from tenure.connectors.slurm.observing import observe
from tenure.connectors.slurm.reasons import Cause
from tenure.connectors.slurm.values import Counters, Job, Key, Observation, tres_name
from tenure.connectors.slurm.wanted import Wanted
from tenure.contract.connectors import JobExplanation, Reason
from tenure.core.ledger.money import show_su
from tenure.core.refusal import Refusal
from tenure.core.times import moment
from tenure.store.tables import allocations
from tenure.store.tables.connectors import managed_accounts

_NO_ACCOUNTING = Cause(
    "slurm", "Its limits cannot be worked out now, as Slurm's database does not answer.", True
)


class _Known(NamedTuple):
    """The records have the job's allocation only if Tenure manages its account."""

    records: Entitlements
    is_managed: bool


def explain(
    authority: Authority, cluster: Record, slurm: Slurm, id_: str, caller: Caller
) -> JobExplanation:
    with ThreadPoolExecutor(1) as pool:
        observation = pool.submit(observe, slurm)
        job = slurm.job(id_)
    if not job:
        raise _not_found(cluster, id_)
    return explanation(authority, cluster, job._replace(id=id_), observation.result(), caller)


def explanation(
    authority: Authority, cluster: Record, job: Job, seen: Observation, caller: Caller
) -> JobExplanation:
    if not (known := authority.read(lambda tx: _known_if_visible(tx, cluster, job, caller))):
        raise _not_found(cluster, job.id)
    causes = _causes(job, seen, known) if job.is_pending else []
    return JobExplanation(
        job=job.id,
        cluster=cluster.name,
        state="pending" if job.is_pending else job.state.lower(),
        slurm_reason=job.reason or None,
        reasons=[Reason(code=c.code, message=c.message, **c.numbers) for c in causes],
        waiting_helps=all(cause.waiting_helps for cause in causes) if job.is_pending else None,
        estimated_start=moment(job.start) if job.is_pending and job.start else None,
    )


def _causes(job: Job, seen: Observation, known: _Known) -> list[Cause]:
    """Slurm names one reason, and that late. Every limit that is broken is worked out here."""
    stated = reasons.cause_of(job, seen, known.records)
    if seen.outage:
        return [stated, _NO_ACCOUNTING]
    limits = list({cause.message: cause for cause in _Limits(job, seen, known).broken()}.values())
    is_covered = limits and (not job.reason or reasons.is_group_limit(job.reason))
    return limits if is_covered else [*limits, stated]


def _not_found(cluster: Record, id_: str) -> Refusal:
    hint = "Slurm forgets a job some minutes after it ends."
    return Refusal("not_found", f"{cluster.name} has no job {id_} that you may see. {hint}")


def _known_if_visible(tx: Reading, cluster: Record, job: Job, caller: Caller) -> _Known | None:
    tx.caller = caller
    paying = allocations_by_account(tx, cluster.id, {job.account}).get(job.account)
    is_own = users_by_login(tx, cluster.id, {job.user}).get(job.user, "") == caller.user_id
    project_id = paying and tx.get(allocations, paying.allocation_id).project_id
    if not (caller.is_admin or is_own or (project_id and access.sees(tx, project_id))):
        return None
    is_managed = bool(tx.row(managed_accounts, cluster_id=cluster.id, name=job.account))
    own = paying.allocation_id if paying and is_managed else "-"
    return _Known(entitlements_on(tx, cluster.id, own), is_managed)


class _Limits:
    """The job against its own association, its account, and the accounts above that."""

    def __init__(self, job: Job, seen: Observation, known: _Known) -> None:
        self._job, self._seen = job, seen
        self._records, self._is_managed = known
        self._allocation: Entitlement | None = next(iter(self._records.allocations), None)
        self._wanted: dict[Key, Wanted] = {}
        if self._allocation:
            wishes = AllWishes(self._records, seen.accounting.associations)
            self._wanted = wishes.of(self._allocation, job.account).of_all(job.account)

    def broken(self) -> Iterator[Cause]:
        for key in self._chain():
            limits = self._seen.accounting.associations[key]
            if limits.is_suspended:
                yield self._suspended(key)
                continue
            for tres, asked in self._job.tres.items():
                if tres in limits.at_once:
                    yield from self._at_once(key, tres, asked, limits.at_once[tres])
                if tres in limits.minutes:
                    yield from self._minutes(key, tres, asked, limits.minutes[tres])

    def _chain(self) -> list[Key]:
        job, associations = self._job, self._seen.accounting.associations
        own = (Key(job.account, job.user.lower(), p.lower()) for p in (*job.partitions, ""))
        chain = [key for key in own if key in associations][:1]
        return chain + [Key(account) for account in self._seen.accounting.lineage(job.account)]

    def _tenures(self, key: Key, tres: str, *, in_minutes: bool = False) -> Entitlement | None:
        """The allocation, if the limit comes of its records and is not the site's own."""
        wanted = self._wanted.get(key, Wanted())
        return (
            self._allocation if tres in (wanted.minutes if in_minutes else wanted.at_once) else None
        )

    def _suspended(self, key: Key) -> Cause:
        allocation = self._allocation
        if not self._is_managed or key.account != self._job.account:
            return Cause("account", f"{key} is suspended in Slurm. Ask an administrator.", False)
        if not allocation:
            message = f"The allocation of {key.account} no longer has a grant on this cluster."
            return Cause("grant", f"{message} An administrator can add one.", False)
        if key.user and not self._member(key):
            message = f"{key.user} is no longer a member of {allocation.name}. Its PI can add them."
            return Cause("membership", message, False)
        if key not in self._wanted:
            return Cause(
                "grant", f"{allocation.name} no longer has a grant for this partition.", False
            )
        if cause := self._out_of_term_or_money(key):
            return cause
        if key.account in self._records.imported:
            return Cause("account", f"{key} is suspended in Slurm. Ask an administrator.", False)
        return Cause("account", f"{key} is suspended until Tenure's next pass.", True)

    def _out_of_term_or_money(self, key: Key) -> Cause | None:
        if not (allocation := self._allocation):
            return None
        if allocation.suspension:
            return Cause(*allocation.suspension)
        if (member := self._member(key)) and member.is_spent:
            message = f"{member.name} has spent their cap in {allocation.name}."
            return Cause("budget", f"{message} Its PI can raise it.", False)
        return None

    def _member(self, key: Key) -> Member | None:
        members = self._allocation.members if self._allocation else ()
        return next((member for member in members if member.login.lower() == key.user), None)

    def _at_once(self, key: Key, tres: str, asked: int, limit: int) -> Iterator[Cause]:
        in_use = sum(job.tres.get(tres, 0) for job in self._running_under(key))
        if in_use + asked <= limit:
            return
        allocation = self._tenures(key, tres)
        code, subject, who = self._owner(key, tres, allocation)
        numbers: dict[str, Any] = {"tres": tres, "in_use": in_use, "asked": asked, "limit": limit}
        unit = " MiB" if tres == "mem" else ""
        if limit == 0 and allocation and (spent := self._out_of_term_or_money(key)):
            yield spent
            return
        if limit == 0 and allocation:
            lacking = self._resources(key, tres, granted=False)
            message = f"{allocation.name} has no grant of {lacking}."
            yield Cause("grant", f"{message} An administrator can add one.", False, numbers)
            return
        remedy = (
            "It can start when other jobs end."
            if asked <= limit
            else f"It can never start: ask for at most {limit:,}{unit}, or {who} can raise it."
        )
        message = f"{subject}: {in_use:,} in use + {asked:,} asked > {limit:,}{unit}. {remedy}"
        yield Cause(code, message, asked <= limit, numbers)

    def _minutes(self, key: Key, tres: str, asked: int, limit: int) -> Iterator[Cause]:
        counters = self._seen.counters.get(key, Counters())
        running = counters.running.get(tres, 0)
        left = max(0, limit - counters.used.get(tres, 0) - running)
        needed = asked * self._job.minutes if self._job.minutes else None
        if not asked or (needed is not None and needed <= left):
            return
        allocation = self._tenures(key, tres, in_minutes=True)
        code, subject, who = self._owner(key, tres, allocation)
        cure = f"{who} can grant more minutes"
        if allocation and self._is_money(key, tres):
            available = show_su(allocation.balance.available or 0)
            code, cure = "budget", "its PI can raise the cap" if key.user else "get a top-up"
            subject = (
                f"Cap of {key}"
                if key.user
                else f"Budget of {allocation.name} ({available} available)"
            )
        longest = left // asked
        shorter = f"Give it a time limit of at most {longest:,} minutes" if longest else ""
        if needed is None:
            message = f"{subject}: the job has no time limit, and {left:,} {tres} minutes are left."
            remedy = f"{shorter}." if shorter else f"It needs one, and {cure}."
        else:
            message = f"{subject}: the job needs {needed:,} {tres} minutes, and {left:,} are left."
            remedy = f"{shorter}, or {cure}." if shorter else f"{cure[0].upper()}{cure[1:]}."
        if may_return := needed is not None and needed <= left + running:
            remedy += f" Running jobs hold {running:,} more, and return what they do not use."
        numbers = {"tres": tres, "minutes_asked": needed, "minutes_left": left}
        yield Cause(code, f"{message} {remedy}", may_return, numbers)

    def _is_money(self, key: Key, tres: str) -> bool:
        """Whether service units bind sooner than granted minutes do."""
        if not key.user and (budget := self._records.imported.get(key.account)):
            return tres == budget.tres
        bound = self._wanted[key].minutes[tres]
        bought = bound.within_cap if key.user else bound.affordable
        granted = bound.granted or bound.fixed
        return bought is not None and (granted is None or bought < granted - bound.used)

    def _owner(self, key: Key, tres: str, allocation: Entitlement | None) -> tuple[str, str, str]:
        """The code, what to call the limit, and who can raise it."""
        if allocation:
            resources = self._resources(key, tres, granted=True)
            if key.user:
                return "grant", f"{resources} limit of {key.user} in {allocation.name}", "its PI"
            return "grant", f"{resources} grant of {allocation.name}", "an administrator"
        whose = str(key) if key.account == self._job.account else f"the parent account {key}"
        return "account", f"Slurm's own {tres} limit on {whose}", "a Slurm administrator"

    def _resources(self, key: Key, tres: str, *, granted: bool) -> str:
        grants = self._allocation.grants if self._allocation else {}
        names = [
            self._records.resource_names[r.id]
            for r in self._records.resources
            if tres_name(r) == tres
            and (r.id in grants) == granted
            and (not key.user or (r.partition or "").lower() in ("", key.partition))
        ]
        return " + ".join(names) or tres

    def _running_under(self, key: Key) -> list[Job]:
        running = (job for job in self._seen.jobs if job.holds_nodes)
        if key.user:
            return [job for job in running if job.is_under(key)]
        return [job for job in running if key.account in self._seen.accounting.lineage(job.account)]
