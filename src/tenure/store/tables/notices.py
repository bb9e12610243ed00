"""What people are still to be told. Written without journal entries: no index depends on it."""

from sqlalchemy import Column, Table, Text

from tenure.store.tables.columns import metadata, number, owner, serial, text

# A row for each notice and person, until the mail server has taken it.
outbox = Table(
    "outbox",
    metadata,
    serial(),
    owner("user_id", "users", index=True),
    number("at"),
    number("due", index=True),
    text("summary"),
    text("text"),
    text("page"),
    # Why the mail server last refused it.
    text("error", null=True),
)

# The warnings that have been given, for as long as they hold.
warnings_given = Table("warnings_given", metadata, Column("key", Text, primary_key=True))

# One row, while the site has a mail server.
mailer = Table(
    "mailer",
    metadata,
    serial(),
    # How far the journal has been read.
    number("seq"),
    # Each claim takes the next epoch, and only the latest may write.
    number("epoch"),
    number("claimed_until"),
    number("last_sent", null=True),
    text("error", null=True),
)
