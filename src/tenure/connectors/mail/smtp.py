"""Handing one message to the site's mail server."""

import smtplib
import ssl
from contextlib import closing, suppress
from email.message import EmailMessage

from tenure.contract.settings import MailSettings
from tenure.core.refusal import Refusal, quoted
from tenure.formats.secrets import read_secret

_PORTS = {"starttls": 587, "tls": 465, "none": 25}
_TIMEOUT_SECONDS = 20
_LONGEST_REASON = 200


class MailFailure(Exception):
    """No message can be sent now."""


class Undeliverable(Exception):
    """This message cannot be sent, though others may."""


def send(settings: MailSettings, message: EmailMessage) -> None:
    port = settings.port or _PORTS[settings.security]
    try:
        with closing(_connect(settings, port)) as server:
            _secure(server, settings)
            _hand_over(server, message)
            # The server has the message, however it takes its leave.
            with suppress(OSError):
                server.quit()
    except (OSError, UnicodeError, Refusal) as error:
        raise MailFailure(f"{settings.host}, port {port}: {_reason(error)}") from None


def _connect(settings: MailSettings, port: int) -> smtplib.SMTP:
    if settings.security == "tls":
        context = ssl.create_default_context()
        return smtplib.SMTP_SSL(settings.host, port, timeout=_TIMEOUT_SECONDS, context=context)
    return smtplib.SMTP(settings.host, port, timeout=_TIMEOUT_SECONDS)


def _secure(server: smtplib.SMTP, settings: MailSettings) -> None:
    if settings.security == "starttls":
        server.starttls(context=ssl.create_default_context())
    password = read_secret(settings.password_env, settings.password_file)
    if settings.username and password:
        server.login(settings.username, password)


def _hand_over(server: smtplib.SMTP, message: EmailMessage) -> None:
    try:
        server.send_message(message)
    except smtplib.SMTPRecipientsRefused as error:
        (answer,) = error.recipients.values()
        raise Undeliverable(_reason(smtplib.SMTPResponseException(*answer))) from None
    except (smtplib.SMTPDataError, smtplib.SMTPNotSupportedError) as error:
        raise Undeliverable(_reason(error)) from None


def _reason(error: Exception) -> str:
    if isinstance(error, smtplib.SMTPResponseException):
        text = error.smtp_error
        words = text.decode(errors="replace") if isinstance(text, bytes) else text
        return f"{error.smtp_code} {quoted(words, _LONGEST_REASON)}"
    if isinstance(error, UnicodeError):
        return "The host, user name or password has a character that SMTP cannot carry."
    return str(error)
