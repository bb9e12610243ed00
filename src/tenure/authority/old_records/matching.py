"""Finding the allocation that each row is about, and what its rows say together."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tenure.authority.reading import Reading, Record
from tenure.contract.old_records import ListedAccount
from tenure.core.refusal import invalid, quoted
from tenure.store.tables import allocations
from tenure.store.tables.usage import accounts


class Match(NamedTuple):
    listed: ListedAccount
    allocation_id: str
    # Whose logins the row gives, if that is known.
    cluster_id: str | None


@dataclass
class Stated:
    """What the rows say of one allocation or project."""

    subject: str
    row: int
    values: dict[str, Any] = field(default_factory=dict)
    _rows: dict[str, int] = field(default_factory=dict)

    def take(self, row: int, **values: Any) -> None:
        for name, value in values.items():
            first = self._rows.setdefault(name, row)
            if self.values.setdefault(name, value) != value:
                raise invalid(f"Row {first} gives {self.subject} another {name}.")


def match(
    tx: Reading, rows: Iterable[ListedAccount], cluster: Record | None
) -> tuple[list[Match], list[ListedAccount]]:
    """An account's allocation is the one that it is mapped to, or else the one of its name."""
    mapped = defaultdict(list)
    for mapping in tx.execute(accounts.select()):
        if cluster is None or mapping.cluster_id == cluster.id:
            mapped[mapping.name].append(mapping)
    named = {row.lower_name: row.id for row in tx.rows(allocations)}
    matches, unknown = [], []
    for listed in rows:
        name = listed.account.lower()
        if mappings := mapped.get(name):
            matches.append(_of_mapped(listed, mappings))
        elif name in named:
            matches.append(Match(listed, named[name], cluster.id if cluster else None))
        else:
            unknown.append(listed)
    return matches, unknown


def _of_mapped(listed: ListedAccount, mappings: Sequence[Record]) -> Match:
    if len({mapping.allocation_id for mapping in mappings}) > 1:
        raise invalid(
            f"Row {listed.row}: Several clusters have an account {quoted(listed.account)}. "
            "Choose one with --cluster."
        )
    return Match(listed, mappings[0].allocation_id, mappings[0].cluster_id)
