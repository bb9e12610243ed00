import io
from datetime import UTC, datetime

from tenure.formats.sacct import BadRow, parse_jobs


def read(*lines, zone=UTC, **options):
    return list(parse_jobs(io.StringIO("".join(f"{line}\n" for line in lines)), zone, **options))


def summary(rows):
    """A job as its id, account and seconds, and a bad row as its line."""
    return [r.line if isinstance(r, BadRow) else (r.id, r.account, r.seconds) for r in rows]


def utc(text):
    return int(datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp())
