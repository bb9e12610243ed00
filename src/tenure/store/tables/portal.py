"""Where the portal is, and who has signed in to it.

No index depends on these tables, so they may be written without a journal entry. For the same
reason they are never read through `Reading.rows`, which remembers.
"""

from sqlalchemy import Boolean, Column, PrimaryKeyConstraint, Table

from tenure.store.tables.columns import metadata, number, owner, serial, text, unique


def _secret_table(name: str) -> Table:
    return Table(
        name,
        metadata,
        serial(),
        unique("digest"),
        owner("user_id", "users", index=True),
        number("expires", index=True),
        # The end of the token with which users let themselves in. Nothing they make outlives it.
        number("token_expires", null=True),
    )


login_links = _secret_table("login_links")
sessions = _secret_table("sessions")

# Who a user is to an OpenID Connect provider.
subjects = Table(
    "subjects",
    metadata,
    text("issuer"),
    text("subject"),
    owner("user_id", "users", index=True),
    PrimaryKeyConstraint("issuer", "subject"),
)

# Where servers have listened, so that a command on the database can make a link to one.
servers = Table(
    "servers",
    metadata,
    serial(),
    unique("url"),
    Column("running", Boolean, nullable=False),
)
