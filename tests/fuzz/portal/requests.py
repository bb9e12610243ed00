"""A sensible request for each page and form of the portal, and odd ones that differ in a field."""

from typing import NamedTuple
from urllib.parse import parse_qsl, quote, urlencode

import httpx

from tenure.web import signing_in
from tenure.web.pages import all_pages
from tenure.web.rendering import ROOT
from tests.fuzz import values
from tests.web.tour import LINE, TEXT

# Nothing connects to it.
SERVER = "http://tenure.invalid"
_BOOKING = "allocation=tides&user=holder&where=hpc/batch&cpus=1&duration=1h"
# By the name of the form, or the path of the page. `{name}` is a word of the populated site.
_SENSIBLE = {
    "/portal/book": _BOOKING,
    "confirm_booking": f"{_BOOKING}&quoted_start=%2B12d&max_price=50",
    "join_queue": _BOOKING,
    "ask_for_lease": f"{_BOOKING}&start=%2B12d&reason=Why",
    "extend": "by=1h",
    "release_some": "nodes=n3",
    "deposit": "service_units=50&reason=Why",
    "change_allocation": "status=active&end=2030-06-01",
    "set_grant": "resource=hpc/cpu&amount=32",
    "remove_grant": "resource=hpc/gpu",
    "add_people": "list=newcomer&cap=50",
    "change_member": "status=active&cap=500",
    "set_override": "resource=hpc/cpu&amount=4",
    "remove_override": "resource=hpc/cpu",
    "add_user": "name=fresh&full_name=Fresh",
    "change_user": "active=true",
    "add_project": "name=fresh&title=Fresh",
    "request_change": "more=5&reason=Why",
    "request_allocation": "project=ocean&name=other&service_units=5&reason=Why&resources=hpc/cpu",
    "deny": "reason=Why",
    "revoke_token": "token={token}",
    "map_account": "cluster=hpc&account=unknown&allocation=tides",
    "refund": "cluster=hpc&jobs=1&reason=Why",
    "add_maintenance": "cluster=hpc&nodes=n4&start=%2B20d&duration=1h",
    "remove_maintenance": "window={window}",
    "mark_down": "cluster=hpc&nodes=w2",
    "mark_up": "cluster=hpc&nodes=w2",
}
_IN_PATH = {"allocation": "tides", "user": "member", "lease": "wide", "cluster": "hpc"}
# The fields that the API has not.
_WORDS = {
    "where": ["hpc", "hpc/cloud", "hpc/", "/batch", "empty"],
    "model": ["T4", "T4=1,gpu"],
    "gpus minutes": values.QUANTITIES,
    "from quoted_start": values.TIMES,
    "zoom": ["day", "month"],
    "by": ["month", "resource", *values.DURATIONS],
    "after": ["1", "25", "999999999"],
    "like": ["change_requests"],
    "next": ["//example.invalid", "/portal/\\example.invalid", "/portal?\r\nA: b"],
    "list file": ["a@example.org\nfresh", f'Login,Name\nfresh,"{LINE}', "Login\n" + "a\n" * 9],
}
_ODD = [*values.TEXTS, *map(str, values.INTEGERS), "\udcff", "\udced\udca0\udc80", "a\r\nb: c"]


class Target(NamedTuple):
    method: str
    path: str
    action: str = ""

    def __str__(self):
        return self.action or self.path


def targets():
    pages = [(ROOT + page.path, page.actions) for page in all_pages()]
    return [
        *(Target("GET", path) for path in ("/", f"{ROOT}/static/{{file}}")),
        *(Target(min(route.methods), route.path_format) for route in signing_in.routes()),
        *(Target("GET", path) for path, _ in pages),
        *(Target("POST", path, action) for path, actions in pages for action in actions),
    ]


class Requests:
    def __init__(self, words, random):
        own = {field: found for fields, found in _WORDS.items() for field in fields.split()}
        self._words, self._random = words | own, random
        self._ids = {name: words[name][-1] for name in ("request", "token", "window")}
        self._ids |= _IN_PATH | {"file": "copy.js", "secret": "unknown"}

    def build(self, target, csrf, odd_fields=()):
        """A field may be one of the path, as `{name}`."""
        random, in_path = self._random, dict(self._ids)
        fields = dict(parse_qsl(_SENSIBLE.get(str(target), "").format(**self._ids)))
        if target.method == "POST":
            fields |= {"csrf": csrf, "action": target.action}
            fields |= {"confirmed": "yes"} if not odd_fields or random.random() < 0.7 else {}
        for name in odd_fields:
            (in_path if "{" in name else fields)[name.strip("{}")] = self._value(name.strip("{}"))
        sent = [(name, _bytes(value)) for name, value in fields.items()]
        if odd_fields and sent and random.random() < 0.1:
            repeated = random.choice(odd_fields)
            sent.append((repeated, _bytes(self._value(repeated))))
        # A client would take dots out of the path.
        escaped = {k: quote(_bytes(v), safe="").replace(".", "%2E") for k, v in in_path.items()}
        url = SERVER + target.path.format(**escaped)
        if target.method == "GET":
            return httpx.Request("GET", f"{url}?{urlencode(sent)}")
        if "file" in odd_fields or (odd_fields and random.random() < 0.1):
            parts = [(k, ("upload" if k in odd_fields else None, value)) for k, value in sent]
            return httpx.Request("POST", url, files=parts)
        as_form = {"Content-Type": "application/x-www-form-urlencoded"}
        return httpx.Request("POST", url, content=urlencode(sent), headers=as_form)

    def _value(self, name):
        fitting = self._words.get(name) or [LINE]
        return self._random.choice(self._random.choice([fitting, fitting, _ODD, [LINE, TEXT]]))


def _bytes(value):
    return str(value).encode(errors="surrogateescape")
