"""The node names of one description of a cluster, whose host lists share one limit."""

import re
from collections.abc import Collection, Iterable, Sequence

from tenure.core import hostlist
from tenure.core.refusal import invalid, quoted

MAX_MENTIONS = 5 * hostlist.MAX_NAMES

_NOT_IN_NAMES = re.compile(r"[^\w\s,.:@+\[\]-]")


class NodeNames:
    def __init__(self) -> None:
        self.places: dict[str, str] = {}
        self._mentions = 0

    def define(self, host_list: str, place: str) -> list[str]:
        """The names of new nodes."""
        if odd := _NOT_IN_NAMES.search(host_list):
            raise invalid(f"A node's name cannot hold {odd[0]!r}, as {quoted(host_list)} does.")
        names = self.expand(host_list)
        if not names:
            raise invalid("No node is named.")
        if len(self.places) + len(names) > hostlist.MAX_NAMES:
            raise invalid(f"There are more than the limit of {hostlist.MAX_NAMES:,} nodes.")
        for name in names:
            if name in self.places:
                raise invalid(f"The node {name} is already defined at {self.places[name]}.")
            self.places[name] = place
        return names

    def expand(self, host_list: str) -> list[str]:
        self.count(hostlist.count(host_list))
        return hostlist.expand(host_list)

    def count(self, mentions: int) -> None:
        self._mentions += mentions
        if self._mentions > MAX_MENTIONS:
            raise invalid(f"The lists name nodes more than the limit of {MAX_MENTIONS:,} times.")

    def known(self, names: Iterable[str], owner: str) -> list[str]:
        """The distinct names, each of which must be a node's."""
        distinct = list(dict.fromkeys(names))
        check_defined(distinct, self.places, owner, "nodes")
        return distinct


def check_defined(names: Sequence[str], defined: Collection[str], owner: str, kind: str) -> None:
    if unknown := [name for name in names if name not in defined]:
        listed = quoted(hostlist.compress(unknown))
        raise invalid(f"{owner} names {listed}, but no such {kind} are defined.")
