"""Giving accounts' allocations the projects, PIs, terms and budgets of the old records."""

from collections import defaultdict
from collections.abc import Sequence

from tenure.authority import records
from tenure.authority.allocations import changing
from tenure.authority.allocations.showing import present_allocations
from tenure.authority.handlers import handler
from tenure.authority.old_records.matching import Match, Stated, match
from tenure.authority.old_records.people import People
from tenure.authority.old_records.projects import Projects, is_stand_in
from tenure.authority.usage.terms import take_back_before_start
from tenure.authority.writing import Writing
from tenure.contract import old_records as contract
from tenure.contract.operation import gives
from tenure.core.batches import batched
from tenure.core.ledger.money import decimal_su, parse_su
from tenure.core.refusal import invalid, quoted
from tenure.core.wording import some_of
from tenure.formats.places import located, parsed
from tenure.store.tables import allocations, clusters, projects, users

_MOST_NAMED = 10
_AT_ONCE = 1000


@handler
def import_projects(tx: Writing, request: contract.ImportProjects) -> contract.ImportedProjects:
    cluster = records.find(tx, clusters, request.cluster) if request.cluster else None
    matches, unknown = match(tx, request.rows, cluster)
    first_rows = {listed.account: listed.row for listed in unknown[::-1]}
    missing = sorted(first_rows, key=first_rows.__getitem__)
    if missing and not (request.skip_unknown and matches):
        named = some_of(missing, _MOST_NAMED, lambda a: f"{quoted(a)} (row {first_rows[a]})")
        advice = "--skip-unknown leaves them out" if matches else "Run `tenure slurm import` first"
        raise invalid(
            f"No allocation has the account {named}. {advice}. Nothing was changed.",
            unknown_accounts=missing,
        )
    work = _Import(tx)
    for found in matches:
        with located(f"Row {found.listed.row}"):
            work.read(found)
    accounts = work.carry_out()
    return contract.ImportedProjects(
        accounts=accounts,
        unknown_accounts=missing,
        new_users=work.people.added,
        changed_users=list(work.people.changed),
        warnings=[f"Row {row}: {warning}" for warning, row in work.people.warnings.items()],
        dry_run=request.dry_run,
    )


class _Import:
    """Every row is read before any allocation changes, so their order makes no difference."""

    def __init__(self, tx: Writing) -> None:
        self._tx = tx
        self.people, self._projects = People(tx), Projects(tx)
        self._of_allocation: dict[str, Stated] = {}
        self._rows: defaultdict[str, list[Match]] = defaultdict(list)
        self._changed: set[str] = set()
        self._taken_back: dict[str, int] = {}

    def read(self, found: Match) -> None:
        listed, tx = found.listed, self._tx
        stated = self._of_allocation.setdefault(
            found.allocation_id, Stated(listed.account, listed.row)
        )
        self._rows[found.allocation_id].append(found)
        if listed.project:
            stated.take(listed.row, project=self._key_of(listed.project))
        if listed.start:
            stated.take(listed.row, start=tx.time(listed.start, "start"))
        if listed.end:
            stated.take(listed.row, end=tx.time(listed.end, "end", end=True))
        if gives(listed, "service_units"):
            text = listed.service_units
            stated.take(
                listed.row, budget=None if text is None else parsed("budget", parse_su, text)
            )

    def carry_out(self) -> list[contract.ImportedAccount]:
        by_project = defaultdict(list)
        for id_, stated in self._of_allocation.items():
            present = (True, self._tx.get(allocations, id_).project_id)
            by_project[stated.values.get("project", present)].append(id_)
        for ids in by_project.values():
            self._settle_project(ids)
        self._projects.remove_stand_ins()
        # Only now, since a member of one project may be the new PI of a later one.
        for found in (found for rows in self._rows.values() for found in rows):
            if member := found.listed.member:
                row = found.listed.row
                with located(f"Row {row}"):
                    self.people.describe(member, found.cluster_id, row)
        for id_, stated in self._of_allocation.items():
            with located(f"Row {stated.row}"):
                self._settle_allocation(id_, stated)
        batches = batched(list(self._of_allocation), _AT_ONCE)
        return [account for ids in batches for account in self._present(ids)]

    def _key_of(self, project: str) -> tuple[bool, str]:
        """Whether it exists, and then its id."""
        id_ = self._projects.find(project)
        return (True, id_) if id_ else (False, project.lower())

    def _settle_project(self, allocation_ids: Sequence[str]) -> None:
        tx = self._tx
        rows = [found for id_ in allocation_ids for found in self._rows[id_]]
        former = tx.get(projects, tx.get(allocations, allocation_ids[0]).project_id)
        ref = next((found.listed.project for found in rows if found.listed.project), former.name)
        stated = Stated(f"the project {ref}", rows[0].listed.row)
        managers: dict[str, None] = {}
        for found in rows:
            with located(f"Row {found.listed.row}"):
                self._read_project(found, stated, managers)
        before = tx.next_seq
        project_id = parsed(
            f"Row {stated.row}", self._projects.settle, ref, stated, managers, former
        )
        has_changed = tx.next_seq > before
        for id_ in allocation_ids:
            allocation = tx.get(allocations, id_)
            if has_changed or allocation.project_id != project_id:
                self._changed.add(id_)
            self._projects.move(allocation, project_id)
        if is_stand_in(tx.get(users, tx.get(projects, project_id).pi_id)):
            self.people.warnings[f"The project {ref} has no PI."] = stated.row

    def _read_project(self, found: Match, stated: Stated, managers: dict[str, None]) -> None:
        listed, where = found.listed, (found.cluster_id, found.listed.row)
        if listed.title:
            stated.take(listed.row, title=listed.title)
        if listed.pi:
            stated.take(listed.row, PI=self.people.settle(listed.pi, *where).id)
        for login in listed.managers:
            managers[self.people.settle(contract.NamedPerson(login=login), *where).id] = None

    def _settle_allocation(self, id_: str, stated: Stated) -> None:
        tx, before = self._tx, self._tx.next_seq
        allocation = tx.get(allocations, id_)
        values = {key: stated.values.get(key, getattr(allocation, key)) for key in ("start", "end")}
        records.check_order(tx, values["start"], values["end"])
        # As with a site file, a budget that is stated again does not undo later deposits.
        budget = stated.values.get("budget", allocation.service_units)
        if budget != allocation.service_units:
            values["service_units"] = budget
            if allocation.service_units is None:
                changing.post_first_budget(tx, allocation, budget, values["start"])
        changing.update(tx, allocation, values)
        # Without a term it paid for the whole history. Under a term, what was charged stands.
        if allocation.start is None and values["start"] is not None:
            self._taken_back[id_] = take_back_before_start(tx, tx.get(allocations, id_))
        if tx.next_seq > before:
            self._changed.add(id_)

    def _present(self, ids: Sequence[str]) -> list[contract.ImportedAccount]:
        tx = self._tx
        rows = [tx.get(allocations, id_) for id_ in ids]
        return [
            contract.ImportedAccount(
                row=self._of_allocation[row.id].row,
                account=self._of_allocation[row.id].subject,
                allocation=allocation,
                pi=tx.get(users, tx.get(projects, row.project_id).pi_id).name,
                changed=row.id in self._changed,
                taken_back=decimal_su(self._taken_back.get(row.id, 0)),
            )
            for row, allocation in zip(rows, present_allocations(tx, rows), strict=True)
        ]
