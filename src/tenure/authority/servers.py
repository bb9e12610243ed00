"""Where servers have listened, so that a command on the database can make a link to one."""

from tenure.authority.reading import Reading
from tenure.authority.writing import Writing
from tenure.contract.settings import DEFAULT_HOST, DEFAULT_PORT
from tenure.store.tables.portal import servers


def note_server(tx: Writing, url: str, *, running: bool) -> None:
    """Of the servers that have stopped, only the last is remembered."""
    tx.execute(servers.delete().where((servers.c.url == url) | ~servers.c.running))
    tx.append(servers, {"url": url, "running": running})


def latest_server(tx: Reading) -> str:
    """Until one has run, it is where `tenure serve` would listen."""
    order = servers.c.running.desc(), servers.c.serial.desc()
    row = tx.execute(servers.select().order_by(*order).limit(1)).first()
    return str(row.url) if row else f"http://{DEFAULT_HOST}:{DEFAULT_PORT}"
