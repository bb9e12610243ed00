"""Turning a template into a page."""

import hashlib
from functools import cache, lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.responses import HTMLResponse

from tenure.core.refusal import Refusal
from tenure.web import marks, wording

ROOT = "/portal"
STATIC = Path(__file__).with_name("static")
_STATUSES = {"invalid": 400, "forbidden": 403, "not_found": 404, "rate_limit": 429}


def render(template: str, status: int = 200, **context: Any) -> HTMLResponse:
    """Without a `visit` in the context, the page is for someone who is not signed in."""
    return HTMLResponse(_environment().get_template(template).render(context), status)


def status_of(refusal: Refusal) -> int:
    return _STATUSES.get(refusal.code, 409)


def url(*segments: object, **query: object) -> str:
    """The address of a page. Whatever is empty is left out of the query."""
    path = _path(*map(str, segments))
    if not query:
        return path
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given)}" if given else path


@lru_cache(maxsize=4096)
def _path(*segments: str) -> str:
    return "/".join([ROOT, *(quote(segment, safe="@") for segment in segments)])


@cache
def _static_url(name: str) -> str:
    """It changes with the file, so that no browser keeps an old one after an upgrade."""
    return url("static", name, v=hashlib.sha256((STATIC / name).read_bytes()).hexdigest()[:8])


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals.update(root=ROOT, url=url, static_url=_static_url, visit=None, banner=None)
    environment.globals.update(badge=marks.badge, meter=marks.meter)
    environment.filters.update(wording.FILTERS, percent_of=marks.percent_of)
    environment.tests.update(falling_short=wording.is_falling_short)
    return environment
