"""The projects that the old records name, and moving allocations into them."""

from collections import defaultdict
from collections.abc import Iterable

from sqlalchemy import select

from tenure.authority import records
from tenure.authority.adoption.people import NO_PI
from tenure.authority.old_records.matching import Stated
from tenure.authority.projects import add_project, change_project, remove_project
from tenure.authority.reading import Record
from tenure.authority.records import is_name
from tenure.authority.writing import Writing
from tenure.contract.projects import AddProject, ChangeProject, RemoveProject
from tenure.core.refusal import invalid, quoted
from tenure.store.tables import allocations, projects, users
from tenure.store.tables.requests import requests


class Projects:
    def __init__(self, tx: Writing) -> None:
        self._tx = tx
        self._by_name = {row.name: row.id for row in tx.rows(projects)}
        self._by_title = defaultdict(list)
        for row in tx.rows(projects):
            self._by_title[(row.title or "").lower()].append(row.id)
        # Those that allocations have left.
        self._left: dict[str, None] = {}

    def find(self, ref: str) -> str | None:
        """The id of the project with that name, or else with that title."""
        if id_ := self._by_name.get(ref) or self._by_name.get(ref.lower()):
            return str(id_)
        titled = self._by_title.get(ref.lower(), [])
        if len(titled) > 1:
            raise invalid(f"Several projects have the title {quoted(ref)}. Give a name.")
        return titled[0] if titled else None

    def settle(self, ref: str, stated: Stated, managers: Iterable[str], former: Record) -> str:
        """Gives its id. A new one without a PI gets that of its allocation's former project."""
        title, pi = stated.values.get("title"), stated.values.get("PI")
        if id_ := self.find(ref):
            fields = {"title": title, "pi": pi, "add_managers": list(managers)}
            given = {"project": id_} | {key: value for key, value in fields.items() if value}
            return change_project(self._tx, ChangeProject.parse(given)).id
        if title and not is_name(ref) and title != ref:
            raise invalid(f"{quoted(ref)} cannot be a name, and the project has another title.")
        request = AddProject(
            name=ref if is_name(ref) else None,
            title=title if is_name(ref) else ref,
            pi=pi or former.pi_id,
            managers=list(managers),
        )
        return add_project(self._tx, request).id

    def move(self, allocation: Record, project_id: str) -> None:
        tx = self._tx
        if allocation.project_id == project_id:
            return
        names = [tx.get(projects, id_).name for id_ in (allocation.project_id, project_id)]
        tx.change(allocations, allocation, {"project_id": project_id})
        its_requests = requests.update().where(requests.c.allocation_id == allocation.id)
        tx.execute(its_requests.values(project_id=project_id))
        details = records.differences({"project": (names[0], names[1])})
        moved = tx.get(allocations, allocation.id)
        tx.record("allocation.change", allocation.name, details, allocation=moved)
        self._left[allocation.project_id] = None

    def remove_stand_ins(self) -> None:
        """Those that the import of Slurm made, and that are now empty."""
        tx = self._tx
        in_use = set(tx.execute(select(allocations.c.project_id)).scalars())
        for id_ in self._left:
            if id_ not in in_use and is_stand_in(tx.get(users, tx.get(projects, id_).pi_id)):
                remove_project(tx, RemoveProject(project=id_))


def is_stand_in(pi: Record) -> bool:
    return not pi.active and pi.name.rstrip("_") == NO_PI
