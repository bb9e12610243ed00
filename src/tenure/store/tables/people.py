"""Users, their tokens, and projects."""

from sqlalchemy import Boolean, Column, Table, UniqueConstraint

from tenure.store.tables.columns import identity, metadata, number, reference, serial, text, unique
from tenure.store.tables.custos import as_sent

users = Table(
    "users",
    metadata,
    *identity(),
    unique("name"),
    text("email", null=True, index=True),
    text("full_name", null=True),
    Column("admin", Boolean, nullable=False),
    Column("active", Boolean, nullable=False),
    Column("name_is_login", Boolean, nullable=False, server_default="1"),
    as_sent(),
)

tokens = Table(
    "tokens",
    metadata,
    *identity(),
    unique("digest"),
    reference("user_id", "users", index=True),
    text("label", null=True),
    number("created"),
    number("expires", null=True),
    number("revoked", null=True),
)

projects = Table(
    "projects",
    metadata,
    *identity(),
    unique("name"),
    text("title", null=True),
    reference("pi_id", "users", index=True),
    number("created"),
    # Its id in the system that it came from, if a Custos client gave one.
    text("originated_id", null=True, index=True),
    as_sent(),
)

managers = Table(
    "managers",
    metadata,
    serial(),
    reference("project_id", "projects"),
    reference("user_id", "users", index=True),
    UniqueConstraint("project_id", "user_id"),
)

# A user's login on a cluster, where it is not their name.
logins = Table(
    "logins",
    metadata,
    *identity(),
    reference("cluster_id", "clusters"),
    reference("user_id", "users", index=True),
    text("login"),
    UniqueConstraint("cluster_id", "user_id"),
    UniqueConstraint("cluster_id", "login"),
)
