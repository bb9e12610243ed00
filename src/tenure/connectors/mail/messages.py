"""One person's notices as one message, in plain text."""

import hashlib
from email.errors import MessageError
from email.headerregistry import Address
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate

from tenure.authority.notices.outbox import Letter
from tenure.authority.reading import Record
from tenure.connectors.mail.smtp import Undeliverable
from tenure.core.refusal import quoted

MOST_NOTICES = 100
# Not every server takes 8-bit text.
_POLICY = SMTP.clone(cte_type="7bit")


def message_for(letter: Letter, sender: str, portal_url: str | None) -> EmailMessage:
    first, *others = letter.notices
    message = EmailMessage(_POLICY)
    message["From"] = sender
    message["To"] = _address_of(letter.user)
    message["Subject"] = f"[Tenure] {first.summary}" + f", and {len(others)} more" * bool(others)
    message["Date"] = formatdate(usegmt=True)
    message["Message-ID"] = f"<{_fingerprint(letter)}@{message['From'].addresses[0].domain}>"
    message["Auto-Submitted"] = "auto-generated"
    message.set_content(_body(letter, portal_url))
    return message


def _address_of(user: Record) -> Address:
    """Exactly one mailbox. The full name is left out, so it cannot shape a header."""
    try:
        address = Address(addr_spec=user.email or "")
    except (ValueError, IndexError, MessageError):
        address = Address()
    if not user.active or address.addr_spec != user.email or "=?" in address.addr_spec:
        raise Undeliverable(f"{quoted(user.email)} is not the address of an active user.")
    return address


def _fingerprint(letter: Letter) -> str:
    """The same after a crash, so that a mailbox can drop the repeat."""
    content = repr([(row.user_id, row.at, row.summary, row.text) for row in letter.notices])
    return hashlib.sha256(content.encode()).hexdigest()[:32]


def _body(letter: Letter, portal_url: str | None) -> str:
    parts = [
        f"{row.summary}.\n{row.text}" + (f"\n{portal_url}{row.page}" if portal_url else "")
        for row in letter.notices[:MOST_NOTICES]
    ]
    if left_out := len(letter.notices[MOST_NOTICES:]):
        parts.append(f"{left_out} more notices are left out. `tenure log` shows what happened.")
    return "\n\n".join(parts) + "\n"
