"""Finding vanished and orphaned instances with the `status` handlers."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from threading import Lock
from typing import Any

from tenure.authority import Authority
from tenure.authority.leases.back_end import runs_handlers
from tenure.authority.provisioning import surveys
from tenure.authority.provisioning.registry import Command
from tenure.authority.reading import Record
from tenure.authority.writing import Writing
from tenure.connectors.handlers.process import execute
from tenure.connectors.handlers.questions import ask_all
from tenure.connectors.handlers.running import answer_in, carry_out, this_runner
from tenure.contract.handler_settings import HandlerSettings
from tenure.core.leases.lease import Lease
from tenure.core.refusal import quoted
from tenure.formats.times import parse_duration

# As an init script says that its program is not running. Any other failure says nothing.
NOT_THERE = 3
_LONGEST_LISTING = 4 << 20
_MOST_FINDINGS = 1000

# The operation that would mend an instance, and what is wrong with it; or None if nothing is.
_Finding = tuple[str, str] | None

# By cluster. Nothing stored says that a survey is under way, since its end might never be stored.
_under_way: defaultdict[str, Lock] = defaultdict(Lock)


class Surveyor:
    def __init__(self, authority: Authority, cluster: Record, settings: HandlerSettings) -> None:
        self._authority, self._cluster = authority, cluster
        self._parallel, self._patience = settings.parallel, parse_duration(settings.status_every)
        self._drift: list[list[str]] = []
        self._not_enforced: list[str] = []

    def survey(self, commands: dict[str, Command]) -> None:
        """Unless this process is still at the last one. Another's may overlap it, to no harm."""
        if (lock := _under_way[self._cluster.id]).acquire(blocking=False):
            try:
                self._find_drift(commands)
                self._authority.write(self._store)
            finally:
                lock.release()

    def _find_drift(self, commands: dict[str, Command]) -> None:
        checks: dict[tuple[str, str], Callable[[], _Finding]] = {}
        for type_, listed in self._listings(commands).items():
            checks |= self._checks(type_, commands[type_], listed)
        found = ask_all((self._cluster.id, "each"), checks, self._parallel, self._patience)
        for subject in checks:
            if finding := found.get(subject, ("status", "Its handler has not answered yet.")):
                self._drift.append([*subject, *finding])

    def _store(self, tx: Writing) -> None:
        survey = surveys.Survey(tx.now, self._drift[:_MOST_FINDINGS], self._not_enforced)
        surveys.store_survey(tx, self._cluster, survey)

    def _listings(self, commands: dict[str, Command]) -> dict[str, frozenset[str]]:
        questions = {type_: partial(self._list, type_, commands[type_]) for type_ in commands}
        answers = ask_all((self._cluster.id, "all"), questions, self._parallel, self._patience)
        listings = dict.fromkeys(commands, frozenset[str]())
        for type_ in commands:
            if isinstance(answer := answers.get(type_), frozenset):
                listings[type_] = answer
            else:
                self._not_enforced.append(
                    f"No orphaned {type_} can be found. The status handler was asked for all, "
                    f"and {answer or 'it has not answered yet.'}"
                )
        return listings

    def _list(self, type_: str, status: Command) -> frozenset[str] | str:
        """The ids of all that exists, or what went wrong."""
        question = {"id": None, "operation": "status", "cluster": self._cluster.name, "type": type_}
        _, error, stdout, _ = execute(status, question, _LONGEST_LISTING)
        ids = None if error else answer_in(stdout).get("leases")
        if isinstance(ids, list) and all(isinstance(i, str) and i.isprintable() for i in ids):
            return frozenset(ids)
        return error or "it printed no list of `leases`."

    def _checks(
        self, type_: str, status: Command, listed: frozenset[str]
    ) -> dict[tuple[str, str], Callable[[], _Finding]]:
        """Only what belongs to a lease that has ended here is known to be Tenure's to delete."""
        unlisted, orphans = self._authority.read(
            lambda tx: (
                surveys.expected(tx, self._cluster, type_, listed),
                surveys.orphans(tx, self._cluster.id, listed),
            )
        )
        checks: dict[tuple[str, str], Callable[[], _Finding]] = {
            (type_, lease.id): partial(self._seek, status, lease, document)
            for lease, document in unlisted
        }
        for id_, ended in orphans.items():
            if ended:
                checks[type_, id_] = partial(self._delete, ended)
            else:
                why = "It is an orphan: this cluster has never had such a lease. It is left alone."
                self._drift.append([type_, quoted(id_), "delete", why])
        return checks

    def _seek(self, status: Command, lease: Lease, document: dict[str, Any]) -> _Finding:
        """A listing may be old or partial, so only an answer about the lease itself counts."""
        answer = execute(status, document)
        if answer.status != NOT_THERE:
            return (
                ("status", f"The status handler failed: {answer.error}") if answer.error else None
            )
        if not runs_handlers(self._cluster):
            return "create", "It is not there."
        self._authority.write(partial(surveys.confirm_vanished, seen=lease))
        return None

    def _delete(self, ended: Lease) -> _Finding:
        run = self._authority.write(
            lambda tx: surveys.begin_deleting_orphan(tx, ended, this_runner())
        )
        if not run or carry_out(self._authority, run).error:
            return "delete", "It is an orphan of a lease that ended."
        return None
