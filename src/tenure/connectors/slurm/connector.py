"""A pass over a Slurm cluster: usage in, then limits and reservations out."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import partial

from tenure.authority import Authority
from tenure.authority.connectors.accounts import hand_back, keep_limits, names_on, settle_accounts
from tenure.authority.connectors.entitlements import Entitlements, entitlements_on
from tenure.authority.connectors.replaced import keep_replaced
from tenure.authority.leases.confirming import store_foreign_use
from tenure.authority.reading import Caller, Record
from tenure.authority.writing import Writing
from tenure.connectors.claims import Claim
from tenure.connectors.slurm import diff, doctor, leasing, outages, reservations, survey, why
from tenure.connectors.slurm.acting import Actor
from tenure.connectors.slurm.charging import charge, distrust_latest_poll
from tenure.connectors.slurm.commands import Slurm
from tenure.connectors.slurm.observing import observe, observe_accounting
from tenure.connectors.slurm.reporting import reported
from tenure.connectors.slurm.values import AssociationChange, Change, Observation
from tenure.contract.connectors import (
    BackEndChange,
    Finding,
    JobExplanation,
    PassReport,
    SlurmSettings,
)
from tenure.core.refusal import Unreachable

Outcomes = list[tuple[Change, str | None]]

# Enough for a lease to be moved as often as it may be, and then failed.
_MOST_ROUNDS = 5
_SECONDS_WHILE_CLEARING = 5
_OBSERVING = "The connector only observes."
_NOT_HANDED_OVER = "The account is not under `manage`, so it is only observed."


@dataclass
class _Progress:
    """How far a pass has come."""

    seen: Observation
    records: Entitlements
    difference: diff.Difference
    outcomes: Outcomes = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class SlurmConnector:
    def __init__(self, authority: Authority, cluster: Record) -> None:
        self._authority, self._cluster = authority, cluster
        self._settings = SlurmSettings.parse(cluster.connector)
        self._is_observing = self._settings.mode == "observe"
        self._slurm = Slurm(self._settings.cluster or cluster.name, self._settings.token_env)

    def plan(self) -> PassReport:
        if (seen := observe(self._slurm)).outage:
            raise Unreachable(seen.outage)
        progress = self._compare(seen)
        self._list_untried(progress, None)
        return self._report(progress, None if self._is_observing else _NOT_HANDED_OVER)

    def run_pass(self, claim: Claim, *, force: bool) -> PassReport:
        try:
            return self._pass(claim, force=force)
        except Unreachable:
            claim.write(lambda tx: distrust_latest_poll(tx, self._cluster.id))
            raise

    def diagnose(self) -> list[Finding]:
        return doctor.diagnose(self._cluster.name, self._slurm, self._settings, self._records())

    def explain(self, job: str, caller: Caller) -> JobExplanation:
        return why.explain(self._authority, self._cluster, self._slurm, job, caller)

    def _pass(self, claim: Claim, *, force: bool) -> PassReport:
        if (seen := self._follow_and_observe(claim)).outage:
            # Reservations need only slurmctld.
            if not self._is_observing:
                self._apply_leases(claim, self._compare(seen), force=False)
            raise Unreachable(seen.outage)
        live = {job.id: job.account for job in seen.jobs if job.holds_nodes}
        charged = charge(self._authority, self._slurm, claim, self._cluster, live.keys())
        uncharged = {account for id_, account in live.items() if id_ not in charged.reported}
        progress = self._compare(seen, uncharged, force=force)
        self._apply_limits(claim, progress)
        if progress.difference.handed_back:
            # At once, so that whatever is changed by hand from now on is seen as a change.
            survey.follow(self._authority, self._slurm, claim, self._cluster)
        if self._is_observing:
            uses = reservations.foreign_use(seen, (), progress.records.now)
            claim.write(lambda tx: store_foreign_use(tx, self._cluster, uses))
            self._list_untried(progress, _OBSERVING)
        else:
            self._apply_leases(claim, progress, force=force)
        report = self._report(
            progress, _OBSERVING if self._is_observing else _NOT_HANDED_OVER, charged.errors
        )
        return report.model_copy(update={"jobs": charged.jobs})

    def _follow_and_observe(self, claim: Claim) -> Observation:
        """In this order, so that all that the records have taken in is seen."""
        try:
            survey.follow(self._authority, self._slurm, claim, self._cluster)
        except Unreachable as error:
            return observe(self._slurm)._replace(outage=str(error))
        return observe(self._slurm)

    def _records(self) -> Entitlements:
        return self._authority.read(lambda tx: entitlements_on(tx, self._cluster.id))

    def _compare(
        self, seen: Observation, uncharged: Collection[str] = (), *, force: bool = False
    ) -> _Progress:
        id_ = self._cluster.id
        records, names = self._authority.read(
            lambda tx: (entitlements_on(tx, id_), names_on(tx, id_))
        )
        comparison = diff.Comparison(seen, records, names, self._settings, uncharged)
        return _Progress(seen, records, comparison.difference(force=force))

    def _list_untried(self, progress: _Progress, why: str | None) -> None:
        plan = self._plan_leases(progress)
        changes = [*progress.difference.changes, *plan.changes]
        progress.outcomes += [*((change, why) for change in changes), *self._strays(plan)]

    def _apply_limits(self, claim: Claim, progress: _Progress) -> None:
        difference, changes = progress.difference, progress.difference.changes
        replaced = list(self._replaced(progress))
        if difference.unsettled or difference.handed_back or difference.kept or replaced:
            # Stored first, so that nothing is lost however the pass ends.
            claim.write(partial(self._store, difference=difference, replaced=replaced))
        if not changes:
            return
        actor = Actor(self._slurm, claim.check)
        actor.apply(changes)
        after = observe_accounting(self._slurm)
        progress.seen = progress.seen._replace(accounting=after)
        progress.outcomes += [
            (c, None if diff.is_done(c, after) else actor.complaints.get(c[0], leasing.NO_EFFECT))
            for c in changes
        ]

    def _replaced(self, progress: _Progress) -> Iterator[tuple[BackEndChange, str | None]]:
        """With the id of each one's allocation."""
        changes = [change for change in progress.difference.changes if change.before is not None]
        others = self._slurm.other_settings() if any(c.after is None for c in changes) else {}
        owners = {name: id_ for id_, name in progress.difference.accounts.items()}
        for change in changes:
            shown = reported(change, progress.records.zone)
            if not isinstance(change, AssociationChange):
                yield shown, None
                continue
            if change.after is None:
                shown.before |= others.get(change.key, {})
            yield shown, owners.get(change.key.account)

    def _store(
        self,
        tx: Writing,
        difference: diff.Difference,
        replaced: Collection[tuple[BackEndChange, str | None]],
    ) -> None:
        if difference.unsettled:
            settle_accounts(tx, self._cluster, difference.unsettled)
        if difference.handed_back:
            hand_back(tx, self._cluster, difference.handed_back)
        keep_limits(tx, self._cluster, difference.kept)
        if replaced:
            keep_replaced(tx, self._cluster, replaced)

    def _apply_leases(self, claim: Claim, progress: _Progress, *, force: bool) -> None:
        if outages.needs_repair(records := progress.records, seen := progress.seen):
            progress.notes += claim.write(
                lambda tx: outages.repair(tx, self._cluster, records, seen)
            )
            self._read_leases_again(progress)
        outcomes: dict[str, tuple[Change, str | None]] = {}
        for _ in range(_MOST_ROUNDS):
            plan = self._plan_leases(progress)
            if force:
                plan = plan._replace(changes=plan.strays + plan.changes, strays=[])
            round_ = leasing.Round(self._slurm, claim, self._cluster, plan)
            progress.seen = round_.act(progress.seen)
            claim.write(partial(round_.settle, seen=progress.seen))
            now = self._authority.read(lambda tx: tx.now)
            outcomes |= {c.name: (c, error) for c, error in round_.outcomes(progress.seen, now)}
            progress.notes += round_.notes
            if not round_.has_moved_leases:
                break
            self._read_leases_again(progress)
        progress.outcomes += [*outcomes.values(), *self._strays(plan)]
        over = (lease for lease in progress.records.leases if lease.is_over)
        if not all(reservations.is_cleared(lease, progress.seen, now) for lease in over):
            claim.more_in = _SECONDS_WHILE_CLEARING

    def _plan_leases(self, progress: _Progress) -> leasing.Plan:
        accounts = progress.difference.accounts
        return leasing.plan(
            self._authority, self._cluster, progress.records, accounts, progress.seen
        )

    def _read_leases_again(self, progress: _Progress) -> None:
        """A lease of an allocation that is newer than this pass waits for the next."""
        fresh, ids = self._records(), {lease.id for lease in progress.records.leases}
        progress.records = fresh._replace(leases=[x for x in fresh.leases if x.id in ids])

    def _strays(self, plan: leasing.Plan) -> Outcomes:
        return [(change, self._asking(leasing.UNKNOWN_RESERVATION)) for change in plan.strays]

    def _asking(self, objection: str) -> str:
        return f"{objection} To go ahead, run `tenure slurm apply {self._cluster.name} --force`."

    def _report(
        self, progress: _Progress, why_observed: str | None, errors: Collection[str] = ()
    ) -> PassReport:
        difference, records = progress.difference, progress.records
        errors = [*errors, *difference.errors]
        outcomes = [*progress.outcomes, *((c, self._asking(w)) for c, w in difference.held_back)]
        ok = not errors and (self._is_observing or not any(error for _, error in outcomes))
        outcomes += [(change, why_observed) for change in difference.observed]
        stale = survey.stale_hardware(self._cluster, progress.seen.nodes)
        return PassReport(
            cluster=self._cluster.name,
            ok=ok,
            changes=[reported(change, records.zone, error) for change, error in outcomes],
            errors=errors,
            not_enforced=[
                *doctor.unenforced(progress.seen.config),
                *outages.shortfalls(records),
                *(stale if records.imported else ()),
                *difference.not_enforced,
            ],
            notes=progress.notes,
            jobs=0,
        )
