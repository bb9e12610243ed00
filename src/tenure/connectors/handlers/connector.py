"""A pass over a cluster with handlers. It begins what is due, and waits for none of it."""

import os
from collections.abc import Iterator
from functools import partial
from typing import Literal

from tenure.authority import Authority
from tenure.authority.provisioning.registry import registry_of
from tenure.authority.provisioning.starting import Started, Starter, observe
from tenure.authority.provisioning.surveys import Survey, store_survey, survey_of
from tenure.authority.reading import Record
from tenure.authority.writing import Writing
from tenure.connectors.claims import Claim
from tenure.connectors.handlers import running
from tenure.connectors.handlers.process import CONFINEMENT, objection_to
from tenure.connectors.handlers.surveying import Surveyor
from tenure.contract.connectors import BackEndChange, Finding, PassReport
from tenure.contract.handler_settings import HandlerSettings
from tenure.core.leases.dependencies import resource_type
from tenure.core.refusal import Refusal
from tenure.formats.times import parse_duration
from tenure.store.tables import clusters

_ACTIONS: dict[str, Literal["add", "remove"]] = {"create": "add", "delete": "remove"}


class HandlerConnector:
    def __init__(self, authority: Authority, cluster: Record) -> None:
        self._authority, self._cluster = authority, cluster
        self._settings = HandlerSettings.parse(cluster.connector)
        self._registry = registry_of(self._settings)
        self._is_observing = self._settings.mode == "observe"
        self._status_commands = {
            type_: status
            for type_, handlers in self._registry.items()
            if (status := handlers.command("status"))
        }

    def run_pass(self, claim: Claim, *, force: bool) -> PassReport:
        started, survey, is_survey_due, claim.more_in = claim.write(self._begin)
        for run in started.runs:
            running.in_background(partial(running.carry_out, self._authority, run))
        if is_survey_due:
            surveyor = Surveyor(self._authority, self._cluster, self._settings)
            running.in_background(partial(surveyor.survey, self._status_commands))
        return self._report(started, survey)

    def diagnose(self) -> list[Finding]:
        finding = partial(Finding, cluster=self._cluster.name)
        findings = [
            finding(
                check=check,
                result="problem" if objection else "ok",
                message=f"It cannot run: {objection}" if objection else "It can be run.",
                remedy=objection and "Mend the command, or the connector's `directory`.",
            )
            for check, objection in self._objections()
        ]
        for type_ in sorted(self._registry.keys() - self._status_commands.keys()):
            message = f"No {type_} that vanishes or is orphaned will be found."
            remedy = "Add a `status` handler."
            findings.append(
                finding(check=f"{type_} status", result="warning", message=message, remedy=remedy)
            )
        if not os.environ.get(CONFINEMENT):
            message = "Any administrator can have the server run any program."
            remedy = f"To narrow that, start the server with {CONFINEMENT} set to a folder."
            findings.append(
                finding(check="confinement", result="warning", message=message, remedy=remedy)
            )
        return findings

    def _begin(self, tx: Writing) -> tuple[Started, Survey, bool, int]:
        if tx.get(clusters, self._cluster.id).connector != self._cluster.connector:
            raise Refusal("conflict", "The connector's settings changed as its pass began.")
        if self._is_observing:
            started = observe(tx, self._cluster)
        else:
            started = Starter(tx, self._cluster, running.this_runner()).start(running.is_gone)
        if not self._status_commands:
            return started, Survey(), False, started.more_at - tx.now
        survey, every = survey_of(tx, self._cluster.id), parse_duration(self._settings.status_every)
        if (due_in := survey.at + every - tx.now) <= 0:
            store_survey(tx, self._cluster, survey._replace(at=tx.now))
        more_in = min(started.more_at - tx.now, due_in if 0 < due_in < every else every)
        return started, survey, due_in <= 0, more_in

    def _objections(self) -> Iterator[tuple[str, str | None]]:
        for type_, handlers in self._registry.items():
            for operation, command in handlers.commands.items():
                if operation == "status" or not self._is_observing:
                    yield f"{type_} {operation}", objection_to(command)

    def _report(self, started: Started, survey: Survey) -> PassReport:
        troubles = [[resource_type(lease), lease.id, *rest] for lease, *rest in started.troubles]
        errors = [
            f"The {check} handler cannot run: {objection}"
            for check, objection in self._objections()
            if objection
        ]
        changes = [
            BackEndChange(
                action=_ACTIONS.get(operation, "change"),
                kind=type_,
                name=id_,
                before={},
                after={},
                error=why,
            )
            for type_, id_, operation, why in troubles + survey.drift
        ]
        only_observed = [f"{c.kind} {c.name}: {c.error}" for c in changes if self._is_observing]
        return PassReport(
            cluster=self._cluster.name,
            ok=not errors and (self._is_observing or not changes),
            changes=changes,
            errors=errors,
            not_enforced=[*survey.not_enforced, *only_observed],
            jobs=0,
        )
