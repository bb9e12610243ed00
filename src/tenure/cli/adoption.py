"""`tenure slurm import`."""

from collections import Counter
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Annotated, Any

from tenure.cli.calls import call
from tenure.cli.invocation import wants_json
from tenure.cli.options import DryRun, Reason, argument, option
from tenure.cli.output import print_fields, print_table, show
from tenure.cli.terminal import note, printable, say
from tenure.contract.adoption import (
    MAX_ASSOCIATIONS_LENGTH,
    ImportSlurm,
    ImportSlurmFiles,
    SlurmImport,
)
from tenure.core.refusal import Refusal, invalid
from tenure.core.wording import counted

_IN_FILE = "associations: "


def import_slurm(
    cluster: Annotated[str, argument("CLUSTER", "It is added if it is new.")],
    file: Annotated[
        Path | None, option("DUMP", "From `sacctmgr dump` or `sacctmgr show associations`.")
    ] = None,
    conf: Annotated[
        Path | None, option("FILE", "With --file: the slurm.conf, for nodes, partitions and rates.")
    ] = None,
    dry_run: DryRun = False,
    reason: Reason = None,
) -> None:
    """Take in a cluster's nodes, partitions, accounts, users and limits. Slurm is only read."""
    common: dict[str, Any] = {"cluster": cluster, "dry_run": dry_run, "reason": reason}
    if conf and not file:
        raise invalid("--conf goes with --file. Without either, all is read from the cluster.")
    with _working(f"Importing {cluster}"):
        imported = _from_files(file, conf, common) if file else call(ImportSlurm, **common)
    show(imported)
    if not wants_json():
        _tell(imported)


def _working(task: str) -> AbstractContextManager[object]:
    from rich.console import Console
    from rich.text import Text

    return Console(stderr=True).status(Text(printable(task)))


def _from_files(file: Path, conf: Path | None, fields: dict[str, Any]) -> SlurmImport:
    from tenure.formats.files import read_text

    fields = fields | _read_conf(conf)
    # A description in another encoding must not stop the import.
    text = read_text(file, MAX_ASSOCIATIONS_LENGTH, errors="replace")
    try:
        return call(ImportSlurmFiles, associations=text, **fields)
    except Refusal as refusal:
        if not refusal.message.startswith(_IN_FILE):
            raise
        raise invalid(refusal.message.removeprefix(_IN_FILE)).at(str(file)) from None


def _read_conf(path: Path | None) -> dict[str, Any]:
    if path is None:
        return {}
    from tenure.formats import slurm_conf
    from tenure.formats.files import read_text

    text = read_text(path, errors="replace")
    graph = slurm_conf.read_graph(text, path).to_document()
    partitions, settings = slurm_conf.read_policy(text, path)
    return {"graph": graph, "partitions": partitions, "settings": settings}


def _tell(imported: SlurmImport) -> None:
    say(f"Read {counted(imported.accounts, 'account')} and {counted(imported.users, 'user')}.")
    print_fields(
        {
            "nodes": imported.nodes or "none yet: import again with --conf slurm.conf",
            "restricted partitions": imported.restricted_partitions,
            "qos": imported.qos,
            "mode": imported.mode,
        }
    )
    if imported.changes:
        _tell_changes(imported)
    else:
        say("Nothing differs.")
    for warning in imported.warnings:
        note(f"Warning: {warning}")


def _tell_changes(imported: SlurmImport) -> None:
    if rated := [resource for resource in imported.resources if resource.rate is not None]:
        say("")
        print_table([{"resource": resource.name, "su/hour": resource.rate} for resource in rated])
    say("")
    actions = Counter(change.action for change in imported.changes)
    print_table([{"action": action, "count": count} for action, count in actions.items()])
    changes = counted(len(imported.changes), "change")
    done = f"Dry run: this would make {changes}" if imported.dry_run else f"Made {changes}"
    say(f"\n{done} in Tenure, and none in Slurm.")
