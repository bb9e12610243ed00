"""Whose turn it is to run a cluster's connector, and what the last turn left behind."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from sqlalchemy import func, or_, select

from tenure.authority.reading import Reading, Record
from tenure.authority.writing import Writing
from tenure.contract.connectors import BackEndChange, PassReport
from tenure.core.refusal import Refusal
from tenure.core.wording import some_of
from tenure.store.tables import journal
from tenure.store.tables.connectors import passes

_MOST_KEPT = 100
# What a pass itself writes, or no cluster needs to know, and so is no reason for another.
_NO_NEWS = (
    *("usage.import", "cluster.observe", "account.manage", "account.release", "slurm.replace"),
    *("lease.ready", "lease.clear", "lease.linger"),
    *("session.invite", "session.begin", "session.end"),
)


class Turns(NamedTuple):
    """How the processes' turns at one connector stand."""

    is_claimed: bool = False
    # The last claim ran out, so its pass may never have finished.
    is_abandoned: bool = False
    schedule: Any = None


def turns_at(tx: Reading, cluster_id: str) -> Turns:
    query = select(passes.c.claimed_until, passes.c.schedule).filter_by(cluster_id=cluster_id)
    if not (row := tx.execute(query).first()):
        return Turns()
    return Turns(row.claimed_until > tx.now, 0 < row.claimed_until <= tx.now, row.schedule)


def take_claim(tx: Writing, cluster_id: str, seconds: int) -> int | None:
    """The new epoch, or None while another claim lasts."""
    row = _row(tx, cluster_id)
    if row and row.claimed_until > tx.now:
        return None
    epoch: int = row.epoch + 1 if row else 1
    if row:
        _update(tx, cluster_id, epoch=epoch, claimed_until=tx.now + seconds)
    else:
        tx.append(passes, {"cluster_id": cluster_id, "epoch": 1, "claimed_until": tx.now + seconds})
    return epoch


def check_claim(tx: Reading, cluster_id: str, epoch: int) -> None:
    row = _row(tx, cluster_id)
    if not row or row.epoch != epoch:
        raise Refusal("conflict", "Another process has taken over this cluster's connector.")


def keep_claim(tx: Writing, cluster_id: str, seconds: int) -> None:
    _update(tx, cluster_id, claimed_until=tx.now + seconds)


def give_up_claim(tx: Writing, cluster_id: str) -> None:
    _update(tx, cluster_id, claimed_until=0)


def store_schedule(tx: Writing, cluster_id: str, schedule: Any) -> None:
    _update(tx, cluster_id, schedule=schedule)


def cursor_of(tx: Reading, cluster_id: str) -> Any:
    return row.cursor if (row := _row(tx, cluster_id)) else None


def store_cursor(tx: Writing, cluster_id: str, cursor: Any) -> None:
    _update(tx, cluster_id, cursor=cursor)


def store_report(tx: Writing, cluster_id: str, report: PassReport) -> None:
    left = [change for change in report.changes if change.error]
    failures = [] if report.ok else _failures(left)
    summary = {
        "drift": len(left),
        "errors": [*report.errors, *failures][:_MOST_KEPT],
        "not_enforced": report.not_enforced[:_MOST_KEPT],
    }
    good = {"last_good_at": tx.now} if report.ok else {}
    _update(tx, cluster_id, last_at=tx.now, report=summary, **good)


def store_failure(tx: Writing, cluster_id: str, message: str) -> None:
    """Nothing new is known of the back end, so what the last report said of it stands."""
    row = _row(tx, cluster_id)
    summary = (row and row.report) or {"drift": 0, "not_enforced": []}
    _update(tx, cluster_id, last_at=tx.now, report={**summary, "errors": [message]})


def news_after(tx: Reading, cluster_id: str, seq: int | None) -> tuple[int, bool]:
    """The journal's last number, and whether anything after `seq` may concern the cluster."""
    last: int = tx.execute(select(func.max(journal.c.seq))).scalar_one()
    if seq is None or seq >= last:
        return last, seq != last
    news = select(journal.c.seq).where(
        journal.c.seq > seq,
        journal.c.action.not_in(_NO_NEWS),
        or_(journal.c.cluster_id.is_(None), journal.c.cluster_id == cluster_id),
    )
    return last, tx.execute(news.limit(1)).first() is not None


def _failures(changes: Iterable[BackEndChange]) -> list[str]:
    """Many changes often share one reason, which is then given once."""
    names = defaultdict(list)
    for change in changes:
        names[change.error].append(f"{change.kind} {change.name}")
    return [f"{some_of(alike, 1)}: {error}" for error, alike in names.items()]


def _row(tx: Reading, cluster_id: str) -> Record | None:
    # Never from memory, since other processes change it without a journal entry.
    return tx.execute(passes.select().filter_by(cluster_id=cluster_id)).first()


def _update(tx: Writing, cluster_id: str, **values: Any) -> None:
    tx.execute(passes.update().filter_by(cluster_id=cluster_id).values(**values))
