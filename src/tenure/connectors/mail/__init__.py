"""Sending notices by SMTP. No decision waits for any of this."""

import logging
from contextlib import suppress
from threading import Event, Thread
from typing import Self

from tenure.authority import Authority
from tenure.authority.notices import outbox
from tenure.authority.settings import mail_settings, portal_settings
from tenure.connectors.claims import renewing
from tenure.connectors.mail.messages import message_for
from tenure.connectors.mail.smtp import MailFailure, Undeliverable, send
from tenure.core.refusal import Refusal, Unreachable

INTERVAL_SECONDS = 10
_SHUTDOWN_SECONDS = 5

log = logging.getLogger(__name__)


class Mailer:
    """Within `with`, it takes turns on a thread of its own."""

    def __init__(self, authority: Authority) -> None:
        self._authority = authority
        self._stopped = Event()
        self._thread = Thread(target=self._run, name="tenure-mail", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        """A message that hangs is left behind, and is sent again later."""
        self._stopped.set()
        self._thread.join(_SHUTDOWN_SECONDS)

    def take_turn(self) -> None:
        if not (work := self._authority.read(outbox.find_work)):
            return
        # A refusal here means that another process has the claim, and does the rest.
        with suppress(Refusal):
            epoch = self._authority.write(lambda tx: outbox.claim(tx, work))
            failure = None
            try:
                with renewing(lambda: self._authority.write(lambda tx: outbox.renew(tx, epoch))):
                    self._send_what_is_due(epoch)
            except MailFailure as error:
                failure = str(error)
                log.warning("Notices cannot be sent: %s", failure)
            self._authority.write(lambda tx: outbox.let_go(tx, epoch, failure))

    def _run(self) -> None:
        while not self._stopped.is_set():
            claimed_for = 0
            try:
                # Asked first, so that a claim that runs out just after the turn is not missed.
                claimed_for = self._authority.glance(outbox.claimed_for)
                self.take_turn()
            except Unreachable:
                pass  # The authority's own timer reports a database that is out of reach.
            except Exception:
                log.exception("Sending notices has a bug.")
            self._stopped.wait(min(claimed_for or INTERVAL_SECONDS, INTERVAL_SECONDS))

    def _send_what_is_due(self, epoch: int) -> None:
        while not self._stopped.is_set() and (letter := self._authority.read(outbox.next_letter)):
            self._send(epoch, letter)

    def _send(self, epoch: int, letter: outbox.Letter) -> None:
        """It is struck off only once the server has it, so a crash may repeat it, never lose it."""
        read, write = self._authority.read, self._authority.write
        mail, portal = read(lambda tx: (mail_settings(tx), portal_settings(tx)))
        if not mail:
            return
        try:
            send(mail, message_for(letter, mail.sender, portal.url))
        except Undeliverable as refusal:
            why = str(refusal)
            log.warning("Notices to %s were refused: %s", letter.user.name, why)
            write(lambda tx: outbox.mark_refused(tx, epoch, letter, why))
        else:
            write(lambda tx: outbox.mark_sent(tx, epoch, letter))
