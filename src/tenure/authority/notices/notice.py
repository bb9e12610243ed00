"""A notice, and who may get one."""

from collections.abc import Collection
from typing import NamedTuple
from urllib.parse import quote

from tenure.authority.reading import Reading
from tenure.store.tables import managers, projects, users


class Notice(NamedTuple):
    user_ids: Collection[str]
    at: int
    # It may become a subject, so it holds names and figures, and nothing that anyone typed freely.
    summary: str
    text: str
    page: str


def page(*segments: str) -> str:
    """The path of a page of the portal."""
    return "/".join(["/portal", *(quote(segment, safe="@") for segment in segments)])


def cited(text: str | None) -> str:
    """Someone's words, marked so that no line of them passes for Tenure's own."""
    return "".join(f"\n> {line}" for line in (text or "").splitlines())


def managers_of(tx: Reading, project_id: str) -> set[str]:
    managing = {row.user_id for row in tx.rows(managers, project_id=project_id)}
    return managing | {row.pi_id for row in tx.rows(projects, id=project_id)}


def administrators(tx: Reading) -> set[str]:
    return {row.id for row in tx.rows(users, admin=True)}
