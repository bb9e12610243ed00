"""`tenure apply`, `export` and `check`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from tenure.cli.calls import call
from tenure.cli.invocation import wants_json
from tenure.cli.journal import describe_details
from tenure.cli.options import DryRun, Reason, argument, flag
from tenure.cli.output import print_table, show
from tenure.cli.terminal import note, print_json
from tenure.contract.site import ApplySite, CheckSite, ExportSite
from tenure.contract.site_file import SiteDocument
from tenure.core.wording import counted
from tenure.formats.documents import dump_yaml
from tenure.formats.places import located
from tenure.formats.site_file import read_site

app = typer.Typer()


@app.command()
def apply(
    file: Annotated[Path, argument("SITE.yaml", "The site file.")],
    dry_run: DryRun = False,
    prune: Annotated[bool, flag("--prune", "Also remove what the file leaves out.")] = False,
    reason: Reason = None,
) -> None:
    """Make the site match a site file, wholly or not at all."""
    document = read_site(file)
    with located(str(file)):
        site = SiteDocument.parse(document)
    applied = call(ApplySite, site=site, prune=prune, reason=reason, dry_run=dry_run)
    if applied.changes and not wants_json():
        print_table(
            [
                {"action": made.action, "subject": made.subject, "details": describe_details(made)}
                for made in applied.changes
            ]
        )
    changes = counted(len(applied.changes), "change")
    done = f"Dry run: this would make {changes}." if dry_run else f"Made {changes}."
    show(applied, headline=done if applied.changes else "Nothing differs.")
    for warning in () if wants_json() else applied.warnings:
        note(f"Warning: {warning}")


@app.command()
def export() -> None:
    """Print the site as YAML that `apply` accepts."""
    site = call(ExportSite).site
    if wants_json():
        print_json(site)
    else:
        # Site files are UTF-8, whatever the terminal's encoding. YAML escapes control characters.
        sys.stdout.buffer.write(dump_yaml(site).encode())


@app.command()
def check() -> None:
    """Recount hardware, money and the journal from the tables. Exits 1 if anything differs."""
    findings = call(CheckSite)
    if findings.ok:
        show(findings, headline="No problems: hardware, money and the journal add up.")
        return
    found = f"Found {counted(len(findings.problems), 'problem')}:"
    show(findings, headline="\n  ".join([found, *findings.problems]))
    raise typer.Exit(1)
