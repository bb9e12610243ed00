"""Clusters, their hardware, and what they charge."""

from sqlalchemy import Table, UniqueConstraint

from tenure.store.tables.columns import (
    document,
    identity,
    metadata,
    number,
    reference,
    serial,
    term,
    text,
    unique,
)
from tenure.store.tables.custos import as_sent

clusters = Table(
    "clusters",
    metadata,
    *identity(),
    unique("name"),
    text("timezone", null=True),
    # Those in which its recorded jobs' local times may have been read before.
    document("former_timezones", null=True),
    document("connector", null=True),
    document("booking", null=True),
    document("restricted_partitions", null=True),
    # The graph's totals, so that a list of clusters loads no graph.
    document("totals"),
    as_sent(),
)

hardware = Table(
    "hardware",
    metadata,
    serial(),
    reference("cluster_id", "clusters"),
    document("graph"),
    # [name or path, is up], oldest first. Kept apart, so that importing a file again keeps them.
    document("marks"),
    UniqueConstraint("cluster_id"),
)

resources = Table(
    "resources",
    metadata,
    *identity(),
    reference("cluster_id", "clusters", null=True),
    text("name"),
    text("type"),
    text("partition", null=True),
    text("qos", null=True),
    text("model", null=True),
    as_sent(),
    UniqueConstraint("cluster_id", "name"),
)

rates = Table(
    "rates",
    metadata,
    *identity(),
    reference("resource_id", "resources", index=True),
    number("rate"),
    *term(),
)
