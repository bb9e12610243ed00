"""How the mail is going."""

from sqlalchemy import func, select

from tenure.authority.reading import Reading
from tenure.authority.records import optional_moment
from tenure.contract.settings import MailStatus
from tenure.store.tables import users
from tenure.store.tables.notices import mailer, outbox

_REFUSED = (
    select(users.c.name, outbox.c.error)
    .join_from(outbox, users)
    .where(outbox.c.error.is_not(None))
    .distinct()
    .order_by(users.c.name)
    .limit(100)
)


def mail_status(tx: Reading) -> MailStatus | None:
    if not (state := tx.execute(mailer.select()).first()):
        return None
    return MailStatus(
        ok=not state.error,
        error=state.error,
        waiting=tx.execute(select(func.count()).select_from(outbox)).scalar_one(),
        last_sent=optional_moment(state.last_sent),
        refused={row.name: row.error for row in tx.execute(_REFUSED)},
    )
