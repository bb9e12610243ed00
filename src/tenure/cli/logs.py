"""A server's log, on standard error. Nothing that a user wrote can pass for an event."""

import json
import logging
import re
import threading
from datetime import UTC, datetime

from tenure.authority.sessions import LINK_PATH
from tenure.authority.users.tokens import SECRET_PREFIX
from tenure.cli.terminal import printable

# A link's secret is in its path, and people put tokens where an id belongs.
_SECRET = re.compile(rf"({LINK_PATH}|{SECRET_PREFIX})[\w-]{{20,}}", re.ASCII)

log = logging.getLogger(__name__)


def start_logging(*, as_json: bool) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Json() if as_json else _Text())
    logging.basicConfig(handlers=[handler])
    logging.getLogger("tenure").setLevel(logging.INFO)
    # Python would print these by itself, over several lines.
    logging.captureWarnings(True)
    threading.excepthook = lambda died: log.error("A thread has died.", exc_info=died.exc_value)


class _Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        lines = [f"{_time(record)} {record.levelname} {record.getMessage().strip()}"]
        if record.exc_info:
            lines += self.formatException(record.exc_info).split("\n")
        return _without_secrets("\n    ".join(map(printable, lines)))


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        event = {
            "time": _time(record),
            "level": record.levelname.lower(),
            "message": record.getMessage().strip(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            event["traceback"] = self.formatException(record.exc_info)
        return _without_secrets(json.dumps(event))


def _time(record: logging.LogRecord) -> str:
    moment = datetime.fromtimestamp(record.created, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _without_secrets(text: str) -> str:
    return _SECRET.sub(r"\1***", text)
