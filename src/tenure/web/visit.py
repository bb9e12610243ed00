"""One request for a page: who asks, what they typed, and operations carried out as them."""

import hashlib
import io
import re
import secrets
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from itertools import count
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from starlette.requests import Request
from starlette.responses import Response

from tenure.authority import Authority
from tenure.contract.operation import BackEndOperation, Endpoint, Listing, Operation, R
from tenure.contract.projects import Project
from tenure.core.refusal import Refusal, Unreachable, invalid
from tenure.core.times import moment
from tenure.formats.spreadsheet import write_csv
from tenure.web.rendering import render, status_of
from tenure.web.sessions import Visitor

PAGE_SIZE = 25
# The fields that every form has, as opposed to what someone filled in.
_PLUMBING = ("action", "nonce", "confirmed")
# Pages write 50,000, so that is what people type.
_AMOUNTS = ("service_units", "more", "cap", "amount", "minutes")
_GROUPED = re.compile(r"-?[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]+)?")


class Rows(NamedTuple):
    """A page of a list."""

    items: Sequence[Any]
    next: str | None = None


class Visit(Endpoint):
    def __init__(
        self, authority: Authority, request: Request, visitor: Visitor, section: str
    ) -> None:
        self._authority = authority
        self._visitor = visitor
        self._url_path = quote(request.scope["path"], safe="/@")
        self.section = section
        self.user, self.is_admin, self.csrf = visitor.user, visitor.is_admin, visitor.csrf_token
        self.now = moment(visitor.now).astimezone(visitor.zone)
        self.path = request.path_params
        self.query = request.query_params
        self.form = visitor.form
        self.action = self.typed("action") if self.form else ""
        # Marks this showing of the page, so that a form sent twice from it takes effect once.
        self.nonce = secrets.token_hex(8)
        self.new_id = count(1).__next__
        self.done: str | None = None
        self.refusal: Refusal | None = None
        self.is_preview = False
        # What the action would do, once it is confirmed.
        self.preview: Any = None

    def call(self, operation: Operation[R], key: str | None = None) -> R:
        try:
            return self._authority.call(operation, self._visitor.credentials, key)
        except Unreachable as error:
            if isinstance(operation, BackEndOperation):
                raise Refusal("conflict", str(error)) from None
            raise

    def ask(self, kind: type[Operation[R]], *names: str, **fields: Any) -> R:
        """The operation with these fields, and with those named as they were typed."""
        return self.call(kind.parse(self.filled(*names) | fields))

    def try_to_ask(self, kind: type[Operation[R]], *names: str, **fields: Any) -> R | None:
        """A refusal is shown on the page, beside the form that can mend it."""
        try:
            return self.ask(kind, *names, **fields)
        except Refusal as refusal:
            self.refuse(refusal)
            return None

    def submit(self, kind: type[Operation[R]], *names: str, **fields: Any) -> R:
        """Like `ask`, for the change that a form is for."""
        if self.is_preview:
            return self.ask(kind, *names, **fields, dry_run=True)
        operation = kind.parse(self.filled(*names) | fields)
        sent = f"{self.typed('nonce') or self.nonce} {operation!r}"
        return self.call(operation, hashlib.sha256(sent.encode()).hexdigest())

    def rows(self, kind: type[Listing[Any]], *names: str, **fields: Any) -> Rows:
        page = self.try_to_ask(kind, "after", *names, **{"limit": PAGE_SIZE} | fields)
        return Rows(page.items, page.next) if page else Rows([])

    def rows_of(self, items: Sequence[Any], size: int = PAGE_SIZE) -> Rows:
        """For a list that its operation gives whole."""
        after = self.typed("after") or "0"
        if not (after.isascii() and after.isdigit() and len(after) < 10):
            raise invalid("This is no page of the list.")
        end = int(after) + size
        return Rows(items[int(after) : end], str(end) if end < len(items) else None)

    def manages(self, project: Project) -> bool:
        """Whether to offer a manager's forms. The operations decide whether they work."""
        return self.is_admin or self.user in (project.pi, *project.managers)

    def refuse(self, refusal: Refusal) -> None:
        if refusal.code == "unauthenticated":
            raise refusal
        self.refusal = self.refusal or refusal

    @property
    def refused_field(self) -> str | None:
        name = self.refusal.message.partition(": ")[0] if self.refusal else ""
        return name if name in self.form or name in self.query else None

    @property
    def complaint(self) -> str:
        """The refusal, less the name that the API has for a field: its form marks it instead."""
        message = self.refusal.message if self.refusal else ""
        return message.removeprefix(f"{self.refused_field}: ")

    def typed(self, name: str, otherwise: str = "") -> str:
        value = (self.form if name in self.form else self.query).get(name)
        if not isinstance(value, str):
            return otherwise
        text = value.strip()
        return text.replace(",", "") if name in _AMOUNTS and _GROUPED.fullmatch(text) else text

    def ticked(self, name: str) -> list[str]:
        values = (self.form or self.query).getlist(name)
        return [value for value in values if isinstance(value, str)]

    def filled(self, *names: str) -> dict[str, Any]:
        return {name: text for name in names if (text := self.typed(name))}

    def sent(self) -> list[tuple[str, str]]:
        """What was filled in, for a form that sends it again."""
        fields = self.form.multi_items()
        return [(k, v) for k, v in fields if isinstance(v, str) and k not in _PLUMBING]

    def here(self, **changes: object) -> str:
        """This page's address with another query. A changed list begins at its first page."""
        query = {**self.query, "after": None, "done": None, **changes}
        given = urlencode({k: v for k, v in query.items() if v not in (None, "")})
        return f"{self._url_path}?{given}" if given else self._url_path

    def show(self, template: str, **context: Any) -> Response:
        status = status_of(self.refusal) if self.refusal else 200
        return render(template, status, visit=self, banner=self._visitor.banner, **context)

    def download(
        self, name: str, columns: Sequence[str], rows: Iterable[Mapping[str, object]]
    ) -> Response:
        text = io.StringIO(newline="")
        text.write("\ufeff")  # It tells Excel that names are in UTF-8.
        write_csv(text, [columns])
        write_csv(text, ([self._cell(row.get(column)) for column in columns] for row in rows))
        saving = {"Content-Disposition": f"attachment; filename={quote(name, safe='')}.csv"}
        return Response(text.getvalue(), media_type="text/csv", headers=saving)

    def _cell(self, value: object) -> object:
        if isinstance(value, datetime):
            return value.astimezone(self.now.tzinfo).isoformat()
        return value
