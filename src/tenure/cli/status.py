"""`tenure status`."""

import typer

from tenure.cli.calls import call
from tenure.cli.invocation import wants_json
from tenure.cli.output import View, print_table, show
from tenure.contract.connectors import ConnectorStatus, ShowStatus

app = typer.Typer()


@app.command()
def status() -> None:
    """Show each connector's last pass, drift and errors. Exits 1 if any has errors."""
    statuses = call(ShowStatus)
    if statuses.connectors and not wants_json():
        print_table([_row(connector) for connector in statuses.connectors])
    lines = [
        f"{connector.cluster}: {label}: {text}"
        for connector in statuses.connectors
        for label, texts in (("Error", connector.errors), ("Not enforced", connector.not_enforced))
        for text in texts
    ]
    show(
        statuses,
        headline="\n".join(lines) if statuses.connectors else "No cluster has a connector.",
    )
    if not statuses.ok:
        raise typer.Exit(1)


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
