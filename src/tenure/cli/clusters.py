"""`tenure cluster`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from tenure.cli.calls import call, change, each
from tenure.cli.invocation import wants_json
from tenure.cli.options import (
    Clear,
    DryRun,
    Id,
    NewName,
    Nodes,
    Paths,
    Reason,
    Rename,
    TakesPaths,
    argument,
    clear_option,
    flag,
    option,
)
from tenure.cli.output import View, show, show_list, show_removed, text_of
from tenure.cli.terminal import say
from tenure.contract.clusters import (
    AddCluster,
    AttachHardware,
    ChangeCluster,
    ChangeVertices,
    Cluster,
    DetachHardware,
    HardwareChange,
    ImportCluster,
    ListClusters,
    MarkDown,
    MarkUp,
    Pool,
    RemoveCluster,
    ShowCluster,
)
from tenure.core import hostlist

app = typer.Typer()

ClusterName = Annotated[str, argument("CLUSTER")]
Timezone = Annotated[str | None, option("ZONE", "Of its accounting records, if not the site's.")]
Force = Annotated[bool, flag("--force", "Go on even if a lease would lose all that it holds.")]
HardwareFile = Annotated[
    Path,
    argument("FILE", "A slurm.conf, `scontrol show nodes` output, JGF, R, hwloc XML or GraphML."),
]
Allowlist = Annotated[str | None, option("TYPES", "Keep only these types of an hwloc file.")]


@app.command("import")
def import_cluster(
    cluster: ClusterName,
    file: HardwareFile,
    topology: Annotated[Path | None, option("FILE", "Slurm's topology.conf.")] = None,
    allowlist: Allowlist = None,
    dry_run: DryRun = False,
    force: Force = False,
    reason: Reason = None,
) -> None:
    """Describe a cluster's hardware from a file, adding the cluster if it is new."""
    graph = _read_graph(file, topology, allowlist)
    imported = call(
        ImportCluster, cluster=cluster, graph=graph, dry_run=dry_run, force=force, reason=reason
    )
    _show_change(imported, f"Imported {file} as {imported.name}.")


@app.command("add")
def add_cluster(name: NewName, timezone: Timezone = None, id: Id = None) -> None:
    """Add a cluster whose hardware is not described yet."""
    cluster = call(AddCluster, name=name, timezone=timezone, id=id)
    show(cluster, _fields, f"Added the cluster {cluster.name}.")


@app.command("show")
def show_cluster(cluster: ClusterName) -> None:
    """Show a cluster's totals."""
    show(call(ShowCluster, cluster=cluster), _fields)


@app.command("list")
def list_clusters() -> None:
    """List clusters."""
    show_list(each(ListClusters), _row, "There are no clusters.")


@app.command("change")
def change_cluster(
    cluster: ClusterName,
    name: Rename = None,
    timezone: Timezone = None,
    clear: Annotated[Clear, clear_option("timezone")] = None,
) -> None:
    """Rename a cluster, or set its time zone."""
    changed = change(ChangeCluster, clear, cluster=cluster, name=name, timezone=timezone)
    show(changed, _fields, f"Changed the cluster {changed.name}.")


@app.command("remove")
def remove_cluster(cluster: ClusterName) -> None:
    """Remove a cluster that has no resources and never had a lease."""
    show_removed(call(RemoveCluster, cluster=cluster), f"the cluster {cluster}")


def _add_vertex_command(name: str, kind: type[ChangeVertices], done: str) -> None:
    @app.command(name, cls=TakesPaths, help=kind.__doc__)
    def command(
        cluster: ClusterName,
        nodes: Nodes = None,
        resources: Paths = None,
        dry_run: DryRun = False,
        force: Force = False,
        reason: Reason = None,
    ) -> None:
        changed = call(
            kind,
            cluster=cluster,
            nodes=nodes,
            resources=resources,
            dry_run=dry_run,
            force=force,
            reason=reason,
        )
        _show_change(changed, done.format(text_of([*(nodes or ()), *(resources or ())])))


_add_vertex_command("down", MarkDown, "Took {} out of service.")
_add_vertex_command("up", MarkUp, "Put {} back in service.")
_add_vertex_command("detach", DetachHardware, "Detached {}.")


@app.command("attach")
def attach(
    cluster: ClusterName,
    file: HardwareFile,
    allowlist: Allowlist = None,
    dry_run: DryRun = False,
    reason: Reason = None,
) -> None:
    """Attach the subtrees and pools in a file to a cluster."""
    graph = _read_graph(file, None, allowlist)
    changed = call(AttachHardware, cluster=cluster, graph=graph, dry_run=dry_run, reason=reason)
    _show_change(changed, f"Attached {file} to {changed.name}.")


def _read_graph(file: Path, topology: Path | None, allowlist: str | None) -> dict[str, Any]:
    from tenure.formats.hardware import read_graph

    types = None if allowlist is None else [type_.strip() for type_ in allowlist.split(",")]
    return read_graph(file, topology, types).to_document()


def _show_change(changed: HardwareChange, done: str) -> None:
    preview = "Dry run: nothing was changed. The cluster would be:"
    show(changed, _change_fields, preview if changed.dry_run else done)
    if not wants_json():
        for lease in changed.affected:
            say(f"Lease {lease.lease} ({lease.outcome}): {lease.message}")


def _vertices(names: list[str]) -> list[str]:
    """Nodes as one host list, then the paths of whatever is not a node."""
    nodes = hostlist.compress(name for name in names if not name.startswith("/"))
    return [nodes] * bool(nodes) + [name for name in names if name.startswith("/")]


def _row(cluster: Cluster) -> View:
    return {
        "name": cluster.name,
        "nodes": cluster.nodes,
        "cpus": cluster.cpus,
        "memory gib": round(cluster.memory_mb / 1024, 1),
        "gpus": cluster.gpus,
        "down": _vertices(cluster.down),
    }


def _fields(cluster: Cluster) -> View:
    return {
        "name": cluster.name,
        "nodes": cluster.nodes,
        "cpus": cluster.cpus,
        "memory": f"{text_of(round(cluster.memory_mb / 1024, 1))} GiB",
        "disk": f"{cluster.disk_gb:,} GiB" if cluster.disk_gb else None,
        "gpus": cluster.gpus,
        "components": cluster.components,
        **{f"pool {pool.name}": _pool_in_words(pool) for pool in cluster.pools},
        "partitions": cluster.partitions,
        "down": _vertices(cluster.down),
        "time zone": cluster.timezone,
        "id": cluster.id,
    }


def _pool_in_words(pool: Pool) -> str:
    return f"{int(pool.size):,} {pool.type} in {pool.range}"


def _change_fields(change: HardwareChange) -> View:
    return {
        **_fields(change),
        "gained": _vertices(change.gained),
        "lost": _vertices(change.lost),
        "changed": _vertices(change.changed),
    }
