"""`tenure status`."""

import typer

from tenure.cli.calls import call
from tenure.cli.invocation import wants_json
from tenure.cli.output import View, print_table, show
from tenure.contract.connectors import ConnectorStatus, ShowStatus
from tenure.contract.settings import MailStatus

app = typer.Typer()


@app.command()
def status() -> None:
    """Show each connector's last pass, drift and errors, and the mail's. Exits 1 on errors."""
    statuses = call(ShowStatus)
    if statuses.connectors and not wants_json():
        print_table([_row(connector) for connector in statuses.connectors])
    lines = [
        f"{connector.cluster}: {label}: {text}"
        for connector in statuses.connectors
        for label, texts in (("Error", connector.errors), ("Not enforced", connector.not_enforced))
        for text in texts
    ]
    if not statuses.connectors:
        lines.append("No cluster has a connector.")
    show(statuses, headline="\n".join(lines + _mail_lines(statuses.mail)))
    if not statuses.ok:
        raise typer.Exit(1)


def _mail_lines(mail: MailStatus | None) -> list[str]:
    if not mail:
        return []
    state = f"Error: {mail.error}" if mail.error else "ok"
    refusals = [f"Mail: Refused for {user}: {why}" for user, why in mail.refused.items()]
    return [f"Mail: {state} (notices waiting: {mail.waiting})", *refusals]


def _row(connector: ConnectorStatus) -> View:
    return {
        "cluster": connector.cluster,
        "connector": connector.kind,
        "mode": connector.mode,
        "state": "ok" if connector.ok else "failing" if connector.last_pass else "not run",
        "last pass": connector.last_pass,
        "last good pass": None if connector.ok else connector.last_good_pass,
        "drift": connector.drift,
    }
