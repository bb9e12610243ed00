"""Notices on their way. One process at a time moves them, under a claim with an epoch."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import select

from tenure.authority.notices.events import events_after
from tenure.authority.notices.notice import Notice
from tenure.authority.notices.warnings import warnings_now
from tenure.authority.reading import Reading, Record
from tenure.authority.settings import mail_settings
from tenure.authority.writing import Writing
from tenure.core.refusal import Refusal
from tenure.core.times import DAY, HOUR, MINUTE
from tenure.formats.times import parse_duration
from tenure.store.tables import users
from tenure.store.tables.notices import mailer, outbox, warnings_given

# How long a process that was killed keeps the others waiting.
CLAIM_SECONDS = 10
REST_AFTER_FAILURE = MINUTE
REST_AFTER_REFUSAL = HOUR
KEPT_SECONDS = 7 * DAY
# With no notice among them, this many entries are read again rather than written off.
_MOST_READ_AGAIN = 1000


class Work(NamedTuple):
    """What was found, without the lock, when the claim had this epoch."""

    epoch: int
    seq: int
    # Rows for the outbox.
    notices: list[dict[str, Any]]
    new_keys: Collection[str]
    lapsed_keys: Collection[str]


class Letter(NamedTuple):
    """All that one person is to be told."""

    user: Record
    notices: Sequence[Record]


def find_work(tx: Reading) -> Work | None:
    settings, state = mail_settings(tx), _state(tx)
    if not settings or not state or state.claimed_until > tx.now:
        return None
    notices, seq = events_after(tx, state.seq)
    warnings = warnings_now(tx, settings)
    given = set(tx.execute(select(warnings_given.c.key)).scalars())
    new = [key for key in warnings if key not in given]
    notices += [warnings[key] for key in new]
    rows = _addressed(tx, notices, parse_duration(settings.gather))
    work = Work(state.epoch, seq, rows, new, given - warnings.keys())
    is_behind = seq - state.seq > _MOST_READ_AGAIN
    return work if notices or work.lapsed_keys or is_behind or next_letter(tx) else None


def claim(tx: Writing, work: Work) -> int:
    """Stores what was found, unless another process got there first. Gives the new epoch."""
    epoch = work.epoch + 1
    _keep(tx, work.epoch, CLAIM_SECONDS, epoch=epoch, seq=work.seq)
    for row in work.notices:
        tx.append(outbox, row)
    for key in work.new_keys:
        tx.append(warnings_given, {"key": key})
    for key in work.lapsed_keys:
        tx.remove(warnings_given, key=key)
    tx.execute(outbox.delete().where(outbox.c.at < tx.now - KEPT_SECONDS))
    return epoch


def renew(tx: Writing, epoch: int) -> None:
    _keep(tx, epoch, CLAIM_SECONDS)


def claimed_for(tx: Reading) -> int:
    """Seconds until the claim runs out, or 0."""
    return max(0, state.claimed_until - tx.now) if (state := _state(tx)) else 0


def next_letter(tx: Reading) -> Letter | None:
    """Once one of a person's notices is due, the rest go with it."""
    due = select(outbox.c.user_id).where(outbox.c.due <= tx.now).order_by(outbox.c.due).limit(1)
    if not (user_id := tx.execute(due).scalar()):
        return None
    theirs = outbox.select().filter_by(user_id=user_id).order_by(outbox.c.at, outbox.c.serial)
    return Letter(tx.get(users, user_id), tx.execute(theirs).all())


def mark_sent(tx: Writing, epoch: int, letter: Letter) -> None:
    _keep(tx, epoch, CLAIM_SECONDS, last_sent=tx.now, error=None)
    tx.remove(outbox, user_id=letter.user.id)


def mark_refused(tx: Writing, epoch: int, letter: Letter, why: str) -> None:
    """It is kept, since a server that is set up wrongly refuses in the same words."""
    _keep(tx, epoch, CLAIM_SECONDS, error=None)
    theirs = outbox.update().filter_by(user_id=letter.user.id)
    tx.execute(theirs.values(error=why, due=tx.now + REST_AFTER_REFUSAL))


def let_go(tx: Writing, epoch: int, failure: str | None) -> None:
    """After a failure the claim stands a while, which makes every process wait."""
    if failure:
        _keep(tx, epoch, REST_AFTER_FAILURE, error=failure)
    else:
        _keep(tx, epoch, 0)


def _addressed(tx: Reading, notices: Sequence[Notice], wait: int) -> list[dict[str, Any]]:
    if not notices:
        return []
    reachable = select(users.c.id).where(users.c.active, users.c.email.is_not(None))
    ids = set(tx.execute(reachable).scalars())
    return [
        {"user_id": id_, "at": at, "due": at + wait, "summary": summary, "text": text, "page": page}
        for user_ids, at, summary, text, page in notices
        for id_ in ids.intersection(user_ids)
    ]


def _keep(tx: Writing, held: int, seconds: int, **values: Any) -> None:
    ours = mailer.update().filter_by(epoch=held).values(claimed_until=tx.now + seconds, **values)
    if not tx.execute(ours.returning(mailer.c.serial)).all():
        raise Refusal("conflict", "Another process has taken over the notices.")


def _state(tx: Reading) -> Record | None:
    return tx.execute(mailer.select()).first()
