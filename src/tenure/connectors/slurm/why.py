"""Why a batch job is pending: which limit is in its way, whose it is, and what would help."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from tenure.authority import Authority, access
from tenure.authority.connectors.accounts import names_on
from tenure.authority.connectors.entitlements import Entitlement, Entitlements, entitlements_on
from tenure.authority.reading import Caller, Reading, Record
from tenure.authority.usage.payers import allocations_by_account, users_by_login
from tenure.connectors.slurm import reasons
from tenure.connectors.slurm.commands import Slurm
from tenure.connectors.slurm.observing import observe
from tenure.connectors.slurm.reasons import Cause
from tenure.connectors.slurm.values import Counters, Job, Key, Observation, tres_name
from tenure.connectors.slurm.wanted import Minutes, Wishes
from tenure.contract.connectors import JobExplanation, Reason
from tenure.core.ledger.money import show_su
from tenure.core.refusal import Refusal
from tenure.core.times import moment


def explain(
    authority: Authority, cluster: Record, slurm: Slurm, id_: str, caller: Caller
) -> JobExplanation:
    with ThreadPoolExecutor(1) as pool:
        observation = pool.submit(observe, slurm)
        job = slurm.job(id_)
    records = job and authority.read(lambda tx: _records_if_visible(tx, cluster, job, caller))
    if not job or not records:
        hint = "Slurm forgets a job some minutes after it ends."
        raise Refusal("not_found", f"{cluster.name} has no job {id_} that you may see. {hint}")
    is_pending = job.state == "PENDING"
    causes = causes_of(job, observation.result(), records) if is_pending else []
    return JobExplanation(
        job=id_,
        cluster=cluster.name,
        state=job.state.lower(),
        slurm_reason=job.reason or None,
        reasons=[Reason(code=c.code, message=c.message, **c.numbers) for c in causes],
        waiting_helps=all(cause.waiting_helps for cause in causes) if is_pending else None,
        estimated_start=moment(job.start) if is_pending and job.start else None,
    )


def causes_of(job: Job, seen: Observation, records: Entitlements) -> list[Cause]:
    """Slurm names one reason, and that late. Every limit that is broken is worked out here."""
    limits = list(_Limits(job, seen, records).broken())
    stated = reasons.cause_of(job, seen, records)
    is_covered = limits and (not job.reason or reasons.is_group_limit(job.reason))
    return limits if is_covered else [*limits, stated]


def _records_if_visible(
    tx: Reading, cluster: Record, job: Job, caller: Caller
) -> Entitlements | None:
    """They have the job's allocation only if Tenure manages its account."""
    tx.caller = caller
    paying = allocations_by_account(tx, cluster.id, {job.account}).get(job.account)
    records = entitlements_on(tx, cluster.id, paying.allocation_id if paying else "-")
    is_own = users_by_login(tx, cluster.id, {job.user}).get(job.user, "") == caller.user_id
    is_colleagues = any(access.sees(tx, a.project_id) for a in records.allocations)
    if not (caller.is_admin or is_own or is_colleagues):
        return None
    is_managed = job.account in names_on(tx, cluster.id).managed
    return records if is_managed else records._replace(allocations=[])


class _Limits:
    """The job against its own association, its account, and the accounts above that."""

    def __init__(self, job: Job, seen: Observation, records: Entitlements) -> None:
        self._job, self._seen, self._records = job, seen, records
        self._allocation: Entitlement | None = next(iter(records.allocations), None)
        self._wishes = Wishes(records)

    def broken(self) -> Iterator[Cause]:
        for key in self._chain():
            limits = self._seen.accounting.associations[key]
            if limits.is_suspended:
                yield self._suspended(key)
                continue
            for tres, asked in self._job.tres.items():
                if tres in limits.at_once:
                    yield from self._at_once(key, tres, asked, limits.at_once[tres])
                if tres in limits.minutes and self._job.minutes:
                    needed = asked * self._job.minutes
                    yield from self._minutes(key, tres, needed, limits.minutes[tres])

    def _chain(self) -> list[Key]:
        job, associations = self._job, self._seen.accounting.associations
        own = (Key(job.account, job.user.lower(), p.lower()) for p in (*job.partitions, ""))
        chain = [key for key in own if key in associations][:1]
        return chain + [Key(account) for account in self._lineage(job.account)]

    def _lineage(self, account: str) -> list[str]:
        parents = self._seen.accounting.parents
        return [account, *self._lineage(parents[account])] if account in parents else []

    def _tenures(self, key: Key) -> Entitlement | None:
        return self._allocation if key.account == self._job.account else None

    def _suspended(self, key: Key) -> Cause:
        if not (allocation := self._tenures(key)):
            return Cause("account", f"{key} is suspended in Slurm. Ask an administrator.", False)
        if not key.user and allocation.suspension:
            return Cause(*allocation.suspension)
        member = next((m for m in allocation.members if m.login.lower() == key.user), None)
        if key.user and not member:
            message = f"{key.user} is no longer a member of {allocation.name}. Its PI can add them."
            return Cause("membership", message, False)
        if member and member.may_spend is not None and member.may_spend <= 0:
            message = (
                f"{member.name} has spent their cap in {allocation.name}. Its PI can raise it."
            )
            return Cause("budget", message, False)
        if key.user and key not in self._wishes.of_members(allocation, key.account):
            return Cause(
                "grant", f"{allocation.name} no longer has a grant for this partition.", False
            )
        return Cause("account", f"{key} is suspended until Tenure's next pass.", True)

    def _at_once(self, key: Key, tres: str, asked: int, limit: int) -> Iterator[Cause]:
        in_use = sum(job.tres.get(tres, 0) for job in self._running_under(key))
        if in_use + asked <= limit:
            return
        code, subject, who = self._owner(key, tres)
        numbers: dict[str, Any] = {"tres": tres, "in_use": in_use, "asked": asked, "limit": limit}
        unit = " MiB" if tres == "mem" else ""
        if limit == 0 and (allocation := self._tenures(key)):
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

    def _minutes(self, key: Key, tres: str, needed: int, limit: int) -> Iterator[Cause]:
        counters = self._seen.counters.get(key, Counters())
        running = counters.running.get(tres, 0)
        left = max(0, limit - counters.used.get(tres, 0) - running)
        if needed <= left:
            return
        code, subject, who = self._owner(key, tres)
        cure = f"{who} can grant more minutes"
        if (allocation := self._tenures(key)) and self._is_money(allocation, key, tres):
            available = show_su(allocation.balance.available or 0)
            code, cure = "budget", "its PI can raise the cap" if key.user else "get a top-up"
            subject = (
                f"Cap of {key}"
                if key.user
                else f"Budget of {allocation.name} ({available} available)"
            )
        longest = left // self._job.tres[tres]
        shorter = f"Give it a time limit of at most {longest:,} minutes, or " if longest else ""
        remedy = f"{shorter}{cure}." if shorter else f"{cure[0].upper()}{cure[1:]}."
        may_return = needed <= left + running
        if may_return:
            remedy += f" Running jobs hold {running:,} more, and return what they do not use."
        message = f"{subject}: the job needs {needed:,} {tres} minutes, and {left:,} are left."
        numbers = {"tres": tres, "minutes_asked": needed, "minutes_left": left}
        yield Cause(code, f"{message} {remedy}", may_return, numbers)

    def _is_money(self, allocation: Entitlement, key: Key, tres: str) -> bool:
        """Whether service units bind sooner than granted minutes do."""
        wishes = self._wishes
        wanted = (
            wishes.of_members(allocation, key.account).get(key)
            if key.user
            else wishes.of_account(allocation)
        )
        bound = wanted.minutes.get(tres, Minutes()) if wanted else Minutes()
        bought = bound.within_cap if key.user else bound.affordable
        return bought is not None and (bound.granted is None or bought < bound.granted - bound.used)

    def _owner(self, key: Key, tres: str) -> tuple[str, str, str]:
        """The code, what to call the limit, and who can raise it."""
        if allocation := self._tenures(key):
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
        return [job for job in running if key.account in self._lineage(job.account)]
