"""`tenure resource`."""

from typing import Annotated

import typer

from tenure.cli.calls import call, change, each
from tenure.cli.options import Clear, Id, OnlyCluster, Rename, argument, clear_option, option
from tenure.cli.output import View, show, show_list, show_removed
from tenure.contract.resources import (
    AddResource,
    ChangeResource,
    ListResources,
    RemoveResource,
    Resource,
    ShowResource,
)
from tenure.core.refusal import invalid, quoted

app = typer.Typer()

ResourceName = Annotated[str, argument("RESOURCE", "CLUSTER/NAME, such as hpc/gpu.")]
Partition = Annotated[str | None, option("NAME", "Only in this partition.")]
Qos = Annotated[str | None, option("NAME", "Only for batch jobs with this QOS.")]
Model = Annotated[str | None, option("NAME", "Only for devices of this model.")]


@app.command("add")
def add_resource(
    resource: ResourceName,
    type: Annotated[str, option("NAME", "What it charges for: cpu, gpu, memory, node...")],
    rate: Annotated[str | None, option("SU", "Per unit-hour; for memory, per GiB-hour.")] = None,
    partition: Partition = None,
    qos: Qos = None,
    model: Model = None,
    id: Id = None,
) -> None:
    """Add something that a cluster charges for."""
    cluster, slash, name = resource.partition("/")
    if not slash:
        raise invalid(f"Write CLUSTER/NAME, such as hpc/gpu, not {quoted(resource)}.")
    added = call(
        AddResource,
        cluster=cluster,
        name=name,
        type=type,
        rate=rate,
        partition=partition,
        qos=qos,
        model=model,
        id=id,
    )
    show(added, _fields, f"Added the resource {added.name}.")


@app.command("show")
def show_resource(resource: ResourceName) -> None:
    """Show a resource."""
    show(call(ShowResource, resource=resource), _fields)


@app.command("list")
def list_resources(cluster: OnlyCluster = None) -> None:
    """List resources and their present rates."""
    show_list(each(ListResources, cluster=cluster), _row, "There are no resources.")


@app.command("change")
def change_resource(
    resource: ResourceName,
    name: Rename = None,
    partition: Partition = None,
    qos: Qos = None,
    model: Model = None,
    clear: Annotated[Clear, clear_option("partition", "qos", "model")] = None,
) -> None:
    """Rename a resource, or change what it covers. For its price, see `tenure rate add`."""
    changed = change(
        ChangeResource,
        clear,
        resource=resource,
        name=name,
        partition=partition,
        qos=qos,
        model=model,
    )
    show(changed, _fields, f"Changed the resource {changed.name}.")


@app.command("remove")
def remove_resource(resource: ResourceName) -> None:
    """Remove a resource that no grant, open lease or charge needs."""
    show_removed(call(RemoveResource, resource=resource), f"the resource {resource}")


def _row(resource: Resource) -> View:
    return {
        "name": resource.name,
        "type": resource.type,
        "su/hour": resource.rate,
        "partition": resource.partition,
        "qos": resource.qos,
        "model": resource.model,
    }


def _fields(resource: Resource) -> View:
    return {**_row(resource), "id": resource.id}
