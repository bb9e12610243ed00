"""A pass over a Slurm cluster: usage in, then limits and reservations out."""

from collections.abc import Collection, Mapping
from functools import partial
from typing import NamedTuple

from tenure.authority import Authority
from tenure.authority.connectors import passes
from tenure.authority.connectors.accounts import Names, names_on, settle_accounts
from tenure.authority.connectors.entitlements import Entitlements, entitlements_on
from tenure.authority.leases.confirming import store_foreign_use
from tenure.authority.reading import Caller, Record
from tenure.connectors.claims import Claim
from tenure.connectors.slurm import diff, doctor, leasing, reservations, why
from tenure.connectors.slurm.acting import Actor
from tenure.connectors.slurm.charging import charge
from tenure.connectors.slurm.commands import Slurm
from tenure.connectors.slurm.observing import observe, observe_accounting
from tenure.connectors.slurm.reporting import reported
from tenure.connectors.slurm.values import Change, Observation
from tenure.contract.connectors import Finding, JobExplanation, PassReport, SlurmSettings

Outcomes = list[tuple[Change, str | None]]

# Enough for a lease to be moved as often as it may be, and then failed.
_MOST_ROUNDS = 5


class _Compared(NamedTuple):
    records: Entitlements
    names: Names
    accounts: Mapping[str, str]
    difference: diff.Difference


class SlurmConnector:
    def __init__(self, authority: Authority, cluster: Record) -> None:
        self._authority, self._cluster = authority, cluster
        self._settings = SlurmSettings.parse(cluster.connector)
        self._slurm = Slurm(self._settings.cluster or cluster.name, self._settings.token_env)

    def plan(self) -> PassReport:
        seen = observe(self._slurm)
        compared = self._compare(seen)
        return self._report(seen, compared, self._untried(seen, compared))

    def run_pass(self, claim: Claim, *, force: bool) -> PassReport:
        seen = observe(self._slurm)
        cursor = self._authority.read(lambda tx: passes.cursor_of(tx, self._cluster.id))
        charged = charge(self._slurm, claim, self._cluster, cursor)
        uncharged = {j.account for j in seen.jobs if j.holds_nodes and j.id not in charged.reported}
        compared = self._compare(seen, uncharged, force=force)
        if self._settings.mode == "observe":
            uses = reservations.foreign_use(seen, (), compared.records.now)
            claim.write(lambda tx: store_foreign_use(tx, self._cluster, uses))
            outcomes: Outcomes = [
                (change, "The connector only observes.")
                for change, _ in self._untried(seen, compared)
            ]
        else:
            seen, outcomes = self._apply_limits(claim, seen, compared)
            outcomes += self._apply_leases(claim, seen, compared, force=force)
        report = self._report(seen, compared, outcomes, charged.errors)
        return report.model_copy(update={"jobs": charged.jobs})

    def diagnose(self) -> list[Finding]:
        return doctor.diagnose(self._cluster.name, self._slurm, self._settings, self._records())

    def explain(self, job: str, caller: Caller) -> JobExplanation:
        return why.explain(self._authority, self._cluster, self._slurm, job, caller)

    def _records(self) -> Entitlements:
        return self._authority.read(lambda tx: entitlements_on(tx, self._cluster.id))

    def _compare(
        self, seen: Observation, uncharged: Collection[str] = (), *, force: bool = False
    ) -> _Compared:
        id_ = self._cluster.id
        records, names = self._authority.read(
            lambda tx: (entitlements_on(tx, id_), names_on(tx, id_))
        )
        accounts, errors = diff.accounts_of(records, names, seen.accounting, self._settings.parent)
        comparison = diff.Comparison(seen, self._settings, uncharged)
        difference = comparison.against(records, accounts, names.managed.keys(), force=force)
        return _Compared(
            records, names, accounts, difference._replace(errors=errors + difference.errors)
        )

    def _untried(self, seen: Observation, compared: _Compared) -> Outcomes:
        plan = leasing.plan(
            self._authority, self._cluster, compared.records, compared.accounts, seen
        )
        changes = [*compared.difference.changes, *plan.changes]
        return [
            *((change, None) for change in changes),
            *self._held_back(compared),
            *self._strays(plan),
        ]

    def _apply_limits(
        self, claim: Claim, seen: Observation, compared: _Compared
    ) -> tuple[Observation, Outcomes]:
        # Stored first, so that an account is known to be Tenure's however the pass ends.
        if unsettled := compared.names.unsettled(compared.accounts):
            claim.write(lambda tx: settle_accounts(tx, self._cluster, unsettled))
        if not (changes := compared.difference.changes):
            return seen, self._held_back(compared)
        actor = Actor(self._slurm, claim.check)
        actor.apply(changes)
        after = observe_accounting(self._slurm)
        outcomes: Outcomes = [
            (c, None if diff.is_done(c, after) else actor.complaints.get(c[0], leasing.NO_EFFECT))
            for c in changes
        ]
        return seen._replace(accounting=after), outcomes + self._held_back(compared)

    def _apply_leases(
        self, claim: Claim, seen: Observation, compared: _Compared, *, force: bool
    ) -> Outcomes:
        records = compared.records
        outcomes: dict[str, tuple[Change, str | None]] = {}
        for _ in range(_MOST_ROUNDS):
            plan = leasing.plan(self._authority, self._cluster, records, compared.accounts, seen)
            if force:
                plan = plan._replace(changes=plan.strays + plan.changes, strays=[])
            round_ = leasing.Round(self._slurm, claim, self._cluster, plan)
            seen = round_.act(seen)
            claim.write(partial(round_.settle, seen=seen))
            now = self._authority.read(lambda tx: tx.now)
            outcomes |= {
                change.name: (change, error) for change, error in round_.outcomes(seen, now)
            }
            if not round_.has_moved_leases:
                break
            # A lease of an allocation that is newer than this pass waits for the next.
            fresh = self._records()
            ids = {lease.id for lease in records.leases}
            records = fresh._replace(leases=[lease for lease in fresh.leases if lease.id in ids])
        return [*outcomes.values(), *self._strays(plan)]

    def _held_back(self, compared: _Compared) -> Outcomes:
        return [(change, self._asking(why)) for change, why in compared.difference.held_back]

    def _strays(self, plan: leasing.Plan) -> Outcomes:
        return [(change, self._asking(leasing.UNKNOWN_RESERVATION)) for change in plan.strays]

    def _asking(self, objection: str) -> str:
        return f"{objection} To go ahead, run `tenure slurm apply {self._cluster.name} --force`."

    def _report(
        self,
        seen: Observation,
        compared: _Compared,
        outcomes: Outcomes,
        errors: Collection[str] = (),
    ) -> PassReport:
        records, _, _, difference = compared
        is_observing = self._settings.mode == "observe"
        errors = [*errors, *(() if is_observing else difference.errors)]
        return PassReport(
            cluster=self._cluster.name,
            ok=not errors and (is_observing or not any(error for _, error in outcomes)),
            changes=[reported(change, records.zone, error) for change, error in outcomes],
            errors=errors,
            not_enforced=[*doctor.unenforced(seen.config), *difference.not_enforced],
            jobs=0,
        )
