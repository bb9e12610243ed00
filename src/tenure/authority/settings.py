"""The site's settings for the portal and the notices, and where its servers are."""

from tenure.authority import records
from tenure.authority.reading import Reading
from tenure.authority.writing import Writing
from tenure.contract.operation import Input
from tenure.contract.settings import DEFAULT_HOST, DEFAULT_PORT, MailSettings, PortalSettings
from tenure.store.tables import site
from tenure.store.tables.notices import mailer, outbox, warnings_given
from tenure.store.tables.portal import servers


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


def note_server(tx: Writing, url: str, *, running: bool) -> None:
    """Of the servers that have stopped, only the last is remembered."""
    tx.execute(servers.delete().where((servers.c.url == url) | ~servers.c.running))
    tx.append(servers, {"url": url, "running": running})


def latest_server(tx: Reading) -> str:
    """Until one has run, it is where `tenure serve` would listen."""
    order = servers.c.running.desc(), servers.c.serial.desc()
    row = tx.execute(servers.select().order_by(*order).limit(1)).first()
    return str(row.url) if row else f"http://{DEFAULT_HOST}:{DEFAULT_PORT}"


def _reset_mailer(tx: Writing, *, was_set_up: bool) -> None:
    """Nobody is told of what happened while the site had no mail server."""
    if not tx.site.mail:
        for table in (mailer, outbox, warnings_given):
            tx.remove(table)
    elif not was_set_up:
        tx.append(mailer, {"seq": tx.next_seq - 1, "epoch": 0, "claimed_until": 0})
    else:
        tx.execute(outbox.update().where(outbox.c.error.is_not(None)).values(due=tx.now))
