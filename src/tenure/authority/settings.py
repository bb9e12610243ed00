"""The site's settings for the portal and the notices."""

from tenure.authority import records
from tenure.authority.reading import Reading
from tenure.authority.writing import Writing
from tenure.contract.operation import Input
from tenure.contract.settings import MailSettings, PortalSettings
from tenure.store.tables import site
from tenure.store.tables.notices import mailer, outbox, warnings_given


def portal_settings(tx: Reading) -> PortalSettings:
    return PortalSettings.model_validate(tx.site.portal or {})


def mail_settings(tx: Reading) -> MailSettings | None:
    return MailSettings.model_validate(tx.site.mail) if tx.site.mail else None


def store_settings(tx: Writing, section: str, settings: Input | None) -> None:
    document = settings.model_dump(exclude_defaults=True) if settings else None
    if changed := tx.change(site, tx.site, {section: document or None}):
        tx.record("site.change", "site", records.differences(changed))
        if section == "mail":
            _reset_mailer(tx, was_set_up=bool(changed[section][0]))


def _reset_mailer(tx: Writing, *, was_set_up: bool) -> None:
    """Nobody is told of what happened while the site had no mail server."""
    if not tx.site.mail:
        for table in (mailer, outbox, warnings_given):
            tx.remove(table)
    elif not was_set_up:
        tx.append(mailer, {"seq": tx.next_seq - 1, "epoch": 0, "claimed_until": 0})
    else:
        tx.execute(outbox.update().where(outbox.c.error.is_not(None)).values(due=tx.now))
