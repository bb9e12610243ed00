"""Adopting a running Slurm cluster: its nodes, partitions, accounts, users and limits."""

from typing import Any

from pydantic import Field

from tenure.contract.fields import Line, Ref, Text
from tenure.contract.operation import (
    ADMINISTRATORS,
    MAX_LARGE_BODY,
    BackEndOperation,
    Operation,
    Reply,
    Route,
)
from tenure.contract.resources import Resource
from tenure.contract.site import Change

MAX_ASSOCIATIONS_LENGTH = 64 << 20


class SlurmImport(Reply):
    """The counts are of what was read, `root` aside, whether or not it was new."""

    cluster: str
    mode: str
    nodes: int = Field(description="How many the cluster has now.")
    accounts: int
    users: int
    memberships: int = Field(description="Distinct pairs of a user and an account.")
    user_associations: int
    parents: dict[str, str] = Field(description="Each account's, where the source gives it.")
    qos: list[str]
    partitions: int
    restricted_partitions: list[str]
    resources: list[Resource] = Field(description="The cluster's, with their rates.")
    changes: list[Change]
    warnings: list[str]
    dry_run: bool


class Importing(Operation[SlurmImport]):
    cluster: Ref
    dry_run: bool = False
    reason: Text | None = None


class ImportSlurm(BackEndOperation, Importing):
    """Take a cluster's nodes, partitions, accounts and limits from Slurm. Slurm is only read."""

    route = Route("POST", "/v1/clusters/{cluster}/slurm/import")
    access = ADMINISTRATORS


class ImportSlurmFiles(Importing):
    """Take a cluster's nodes, partitions, accounts and limits from what Slurm has printed."""

    route = Route(
        "POST", "/v1/clusters/{cluster}/slurm/import-files", max_body=MAX_LARGE_BODY, internal=True
    )
    access = ADMINISTRATORS

    associations: str = Field(
        max_length=MAX_ASSOCIATIONS_LENGTH,
        description="The text of `sacctmgr dump`, or of `sacctmgr show associations`.",
    )
    graph: dict[str, Any] | None = Field(None, description="As the `graph` of a site file.")
    partitions: dict[Line, dict[Line, str]] | None = Field(
        None, description="Each one's settings in slurm.conf, such as `AllowAccounts`."
    )
    settings: dict[Line, Line] = Field(
        {}, description="With `partitions`: the cluster's, such as `PriorityDecayHalfLife`."
    )
