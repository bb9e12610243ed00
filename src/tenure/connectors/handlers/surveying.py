"""Finding vanished and orphaned instances with the `status` handlers, one question at a time."""

from functools import partial

from tenure.authority import Authority
from tenure.authority.leases.back_end import runs_handlers
from tenure.authority.provisioning import surveys
from tenure.authority.provisioning.registry import Command
from tenure.authority.reading import Record
from tenure.connectors.handlers.process import execute
from tenure.connectors.handlers.running import answer_in, carry_out, this_runner
from tenure.core.leases.states import State
from tenure.core.refusal import quoted

# As an init script says that its program is not running. Any other failure says nothing.
NOT_THERE = 3
_LONGEST_LISTING = 4 << 20
_MOST_FINDINGS = 1000


class Surveyor:
    def __init__(self, authority: Authority, cluster: Record) -> None:
        self._authority, self._cluster = authority, cluster
        self._drift: list[list[str]] = []
        self._not_enforced: list[str] = []

    def survey(self, commands: dict[str, Command]) -> None:
        try:
            for type_, status in commands.items():
                listed = self._listed(type_, status)
                self._seek_vanished(type_, status, listed)
                for id_ in sorted(listed):
                    self._account_for(type_, id_)
        finally:
            found = (self._drift[:_MOST_FINDINGS], self._not_enforced)
            self._authority.write(
                lambda tx: surveys.store_survey(
                    tx, self._cluster, surveys.Survey(tx.now, None, *found)
                )
            )

    def _listed(self, type_: str, status: Command) -> frozenset[str]:
        question = {"id": None, "operation": "status", "cluster": self._cluster.name, "type": type_}
        _, error, stdout, _ = execute(status, question, _LONGEST_LISTING)
        ids = None if error else answer_in(stdout).get("leases")
        if isinstance(ids, list) and all(isinstance(i, str) and i.isprintable() for i in ids):
            return frozenset(ids)
        why = error or "it printed no list of `leases`."
        self._not_enforced.append(
            f"No orphaned {type_} can be found. The status handler was asked for all, and {why}"
        )
        return frozenset()

    def _seek_vanished(self, type_: str, status: Command, listed: frozenset[str]) -> None:
        """A listing may be old or partial, so only an answer about the lease itself counts."""
        unlisted = self._authority.read(
            lambda tx: surveys.expected(tx, self._cluster, type_, listed)
        )
        for lease, document in unlisted:
            answer = execute(status, document)
            if answer.status == NOT_THERE and runs_handlers(self._cluster):
                self._authority.write(partial(surveys.confirm_vanished, seen=lease))
            elif answer.status == NOT_THERE:
                self._drift.append([type_, lease.id, "create", "It is not there."])
            elif answer.error:
                why = f"The status handler failed: {answer.error}"
                self._drift.append([type_, lease.id, "status", why])

    def _account_for(self, type_: str, id_: str) -> None:
        """Only what belongs to a lease that has ended here is known to be Tenure's to delete."""
        lease = self._authority.read(lambda tx: surveys.lease_named(tx, self._cluster.id, id_))
        if not lease:
            why = "It is an orphan: this cluster has never had such a lease. It is left alone."
            self._drift.append([type_, quoted(id_), "delete", why])
        elif lease.state in (State.ENDED, State.WAITING):
            run = self._authority.write(
                lambda tx: surveys.begin_deleting_orphan(tx, lease, this_runner())
            )
            if not run or carry_out(self._authority, run).error:
                self._drift.append([type_, id_, "delete", "It is an orphan of a lease that ended."])
