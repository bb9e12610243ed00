"""The settings of a Kubernetes connector."""

from typing import Annotated, Literal

from pydantic import Field

from tenure.contract.fields import Ref
from tenure.contract.operation import Input

_Name = Annotated[str, Field(pattern=r"^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$", max_length=253)]
_Text = Annotated[str, Field(max_length=317)]


class NamespaceSettings(Input):
    allocation: Ref = Field(description="The one that pays, unless a pod chooses another.")
    also: list[Ref] = Field(
        [], description="Other allocations that a pod may choose with `tenure/allocation`."
    )
    observe: bool = Field(False, description="Charge its pods, and leave them to their scheduler.")


class KubernetesSettings(Input):
    kind: Literal["kubernetes"] = Field(description="Which connector this is.")
    mode: Literal["manage", "observe"] = Field(
        "manage", description="With `observe` it reads, charges and reports, and never writes."
    )
    kubeconfig: Annotated[str, Field(min_length=1, max_length=4096)] | None = Field(
        None, description="A file where the server runs. By default, the pod's service account."
    )
    namespaces: dict[_Name, Ref | NamespaceSettings] = Field(
        {}, description="The allocation that pays for each namespace's pods."
    )
    scheduler_names: list[_Name] = Field(
        ["tenure"], min_length=1, description="The values of `schedulerName` that it answers to."
    )
    protect: list[Annotated[dict[_Text, _Text], Field(min_length=1)]] = Field(
        [], description="A pod that has all the labels of any entry is not preemptable."
    )
