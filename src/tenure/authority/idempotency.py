"""An answer is kept with the write that it answers, so that asking again changes nothing."""

import hashlib
from typing import Any

import msgspec
from sqlalchemy import bindparam

from tenure.authority.writing import Writing
from tenure.contract.keys import parse_key
from tenure.contract.operation import Operation, Reply, reply_type
from tenure.contract.sessions import LoginLink
from tenure.contract.users import NewToken
from tenure.core.refusal import Refusal, quoted
from tenure.core.times import DAY
from tenure.store.tables import replies

RETENTION = 30 * DAY

_KEPT = replies.select().filter_by(caller=bindparam("caller"), key=bindparam("key"))
_FORGET = replies.delete().where(replies.c.at < bindparam("before"))


class Key:
    """One caller's key, for one request."""

    def __init__(self, tx: Writing, key: str, request: Operation[Any]) -> None:
        self._tx = tx
        self._request = request
        self._identity = {"caller": tx.caller.user_id or "", "key": parse_key(key)}
        self._digest = _digest_of(request)

    def earlier_answer(self) -> Reply | Refusal | None:
        caller, key = self._identity.values()
        # Straight to the connection, so that the rows queued in this turn stay queued.
        kept: Any = self._tx.replies.get((caller, key))
        kept = kept or self._tx.connection.execute(_KEPT, self._identity).mappings().first()
        if not kept:
            return None
        if kept["request_digest"] != self._digest:
            return Refusal("conflict", f"The key {quoted(key)} was used for a different request.")
        if kept["refused"]:
            return Refusal.from_json(msgspec.json.decode(kept["reply"]))
        reply: Reply = reply_type(type(self._request)).model_validate_json(kept["reply"])
        return reply

    def keep(self, answer: Reply | Refusal) -> None:
        """A refusal is kept too, so that a late retry cannot succeed behind its sender's back."""
        if isinstance(answer, NewToken):
            answer = Refusal("conflict", f"This made the token {answer.id}, which is shown once.")
        if isinstance(answer, LoginLink):
            answer = Refusal("conflict", "This made a link, which is shown once.")
        if isinstance(answer, Refusal):
            text = msgspec.json.encode(answer.to_json()).decode()
        else:
            text = answer.model_dump_json()
        tx = self._tx
        row = {
            **self._identity,
            "request_digest": self._digest,
            "refused": isinstance(answer, Refusal),
            "reply": text,
            "at": tx.now,
        }
        tx.append(replies, row)
        tx.replies[self._identity["caller"], self._identity["key"]] = row


def forget_old_answers(tx: Writing) -> None:
    tx.queue(_FORGET, replies, {"before": tx.now - RETENTION})


def _digest_of(request: Operation[Any]) -> str:
    """Alike whether or not defaults are spelled out, as a later release's new options will be.

    A null counts, since in a change it clears the field.
    """
    changed = request.model_dump(mode="json", exclude_defaults=True)
    given = request.model_dump(mode="json", exclude_unset=True)
    fields = {name: value for name, value in given.items() if name in changed or value is None}
    asked = msgspec.json.encode((type(request).__name__, fields), order="sorted")
    return hashlib.sha256(asked).hexdigest()
