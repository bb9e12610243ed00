"""Signing in by link, staying signed in, and the guards around every page."""

import re
from contextlib import ExitStack

import pytest
from starlette.exceptions import HTTPException

from tenure.api.app import create_app
from tenure.authority import Authority
from tenure.authority.access import Session
from tenure.contract.operation import PATH_FIELD
from tenure.contract.sessions import CreateLoginLink, SignOut
from tenure.contract.site import ListJournal
from tenure.contract.users import ChangeUser, CreateToken, RemoveUser
from tenure.web import pages
from tenure.web.attempts import MAX_FAILURES, WINDOW_SECONDS, Attempts
from tenure.web.sessions import MAX_FORM_BYTES
from tests.labs.browser import link_for
from tests.servers import serving
from tests.web.visitors import Visitor


@pytest.fixture
def new_visitor(site):
    with serving(site.authority) as url, ExitStack() as visitors:

        def visitor(user=None):
            http = visitors.enter_context(Visitor(url))
            if user:
                http.get(link_for(site.authority, user)).raise_for_status()
            return http

        yield visitor


def test_a_link_signs_in_once_and_only_for_an_hour(site, new_visitor):
    link, unused = (link_for(site.authority, "ana") for _ in range(2))
    first, second = new_visitor(), new_visitor()
    assert first.head(link).status_code == 200
    assert first.get(link).url.path == "/portal"
    assert second.get(link).status_code == 403
    site.advance(hours=1)
    assert "has been used, or has expired" in second.get(unused).text
    assert (first.is_signed_in, second.is_signed_in) == (True, False)


def test_sessions_end_by_time_by_command_and_with_their_user(site, new_visitor):
    site.apply({"users": ["dev"]})
    ana, ben, cho, dev = map(new_visitor, ("ana", "ben", "cho", "dev"))
    link = link_for(site.authority, "ben")
    assert site.call(SignOut(user="ben")).sessions == 1
    site.call(ChangeUser(user="cho", active=False))
    site.call(RemoveUser(user="dev"))
    assert ben.get(link).status_code == 403
    assert [http.is_signed_in for http in (ana, ben, cho, dev)] == [True, False, False, False]
    site.advance(hours=12)
    assert not ana.is_signed_in


def test_a_session_and_its_end_hold_on_every_server(site, new_visitor):
    ana = new_visitor("ana")
    with Authority(site.location, site.clock) as other, serving(other) as url, Visitor(url) as copy:
        copy.cookies.update(ana.cookies)
        assert copy.is_signed_in
        assert ana.post("/portal/sign-out", data={"csrf": ana.csrf}).url.path == "/portal/sign-in"
        assert (dict(ana.cookies), copy.is_signed_in) == ({}, False)
    story = [(e.actor, e.action) for e in site.all(ListJournal())[-2:]]
    assert story == [("ana", "session.begin"), ("ana", "session.end")]


def test_a_session_is_no_token_and_a_token_no_session(site, new_visitor):
    ana, other = new_visitor("ana"), new_visitor()
    bearer = {"Authorization": f"Bearer {ana.cookies['tenure']}"}
    assert ana.get("/v1/me").status_code == ana.get("/v1/me", headers=bearer).status_code == 401
    other.cookies["tenure"] = site.token("ana")
    assert not other.is_signed_in


def test_a_token_cannot_outlive_itself_through_the_portal(site, new_visitor):
    brief, http = site.call(CreateToken(user="ana", expires="+30m")), new_visitor()
    http.get(site.authority.call(CreateLoginLink(user="ana"), brief.token).url)
    made = site.authority.call(CreateToken(user="ana"), Session(http.cookies["tenure"]))
    assert made.expires == brief.expires
    site.advance(minutes=30)
    assert not http.is_signed_in


def test_a_link_is_not_kept_under_its_idempotency_key(site):
    asking = CreateLoginLink(user="ana", server="https://tenure.example.org")
    site.call(asking, key="once")
    assert "shown once" in site.refusal(asking, key="once").message


def test_a_link_leads_to_the_stated_address_or_else_to_a_server_that_runs(site):
    assert link_for(site.authority, "ana").startswith("http://127.0.0.1:8750/")
    with serving(site.authority) as lasting:
        with serving(site.authority) as latest:
            assert link_for(site.authority, "ana").startswith(f"{latest}/")
        assert link_for(site.authority, "ana").startswith(f"{lasting}/")
    assert link_for(site.authority, "ana").startswith(f"{lasting}/")
    site.apply({"portal": {"url": "https://tenure.example.org/"}})
    link = site.call(CreateLoginLink(user="ana", server=lasting)).url
    assert link.startswith("https://tenure.example.org/portal/")


def test_the_cookie_is_secure_wherever_https_is_in_use(site, new_visitor):
    def cookie(link, **headers):
        path = link[link.index("/portal") :]
        answer = new_visitor().get(path, headers=headers, follow_redirects=False)
        return re.sub(r"=[\w-]{43}", "", answer.headers["set-cookie"])

    assert cookie(link_for(site.authority, "ana")) == "tenure; HttpOnly; Path=/; SameSite=lax"
    secure = "__Host-tenure; HttpOnly; Path=/; SameSite=lax; Secure"
    assert cookie(link_for(site.authority, "ana"), **{"X-Forwarded-Proto": "https"}) == secure
    site.apply({"portal": {"url": "https://tenure.example.org"}})
    assert cookie(link_for(site.authority, "ana")) == secure


def test_every_page_needs_a_session_and_every_form_its_token(site, new_visitor):
    stranger, admin, others = new_visitor(), new_visitor("admin"), new_visitor("ana").csrf
    routes = [route for route in pages.routes(site.authority) if getattr(route, "methods", None)]
    assert any("POST" in route.methods for route in routes)
    for route in routes:
        path = PATH_FIELD.sub("x", route.path)
        for method in route.methods - {"HEAD"} if path != "/" else ():
            assert stranger.request(method, path).url.path == "/portal/sign-in", path
        if "POST" in route.methods:
            assert admin.post(path, data={"csrf": others}).status_code == 403, path


def test_a_form_without_its_token_or_from_another_site_does_nothing(new_visitor):
    ana = new_visitor("ana")
    for form in ({}, {"data": {"csrf": "é"}}, {"files": {"csrf": ana.csrf.encode()}}):
        assert ana.post("/portal/sign-out", **form).status_code == 403
    foreign = {"data": {"csrf": ana.csrf}, "headers": {"Sec-Fetch-Site": "same-site"}}
    assert ana.post("/portal/sign-out", **foreign).status_code == 403
    assert ana.get("/portal/sign-out").status_code == 405
    assert ana.is_signed_in


def test_a_form_that_is_too_large_or_malformed_is_refused(new_visitor):
    ana, large = new_visitor("ana"), b"x" * (MAX_FORM_BYTES + 1)
    multipart = {"Content-Type": "multipart/form-data; boundary=b"}
    part = b'--b\r\nContent-Disposition: form-data; name="f"; filename="f"\r\n\r\n'
    for body, status in ((large, 413), (iter([part, large]), 413), (b"nonsense", 400)):
        assert ana.post("/portal/sign-out", content=body, headers=multipart).status_code == status


def test_every_answer_has_the_headers_and_every_failure_is_a_page(site, new_visitor, monkeypatch):
    ana = new_visitor("ana")
    answers = [ana.get(path) for path in ("/portal", "/portal/sign-in", "/portal/nowhere")]
    monkeypatch.setattr("tenure.web.sessions.identify", None)
    answers.append(ana.get("/portal"))
    assert [answer.status_code for answer in answers] == [200, 200, 404, 500]
    for headers in (answer.headers for answer in answers):
        assert headers["Content-Type"].startswith("text/html")
        assert headers["Content-Security-Policy"].startswith("default-src 'none';")
        assert "unsafe" not in headers["Content-Security-Policy"]
        assert (headers["Cache-Control"], headers["X-Frame-Options"]) == ("no-store", "DENY")


def test_no_page_shares_a_path_with_the_api(site):
    own = [r.path for r in create_app(site.authority).routes if r.path.startswith("/portal")]
    assert own == ["/portal", "/portal/{rest:path}"]
    assert all(re.match(r"/$|/portal(/|$)", route.path) for route in pages.routes(site.authority))


@pytest.mark.parametrize("wanted", ["//example.org", "https://example.org/portal", "/portal@x.org"])
def test_signing_in_never_leads_to_another_site(site, new_visitor, wanted):
    oidc = {"issuer": "https://id.example.org", "client_id": "tenure"}
    site.apply({"portal": {"url": "http://localhost", "oidc": oidc}})
    assert '?next=%2Fportal"' in new_visitor().get("/portal/sign-in", params={"next": wanted}).text


def test_after_too_many_failures_an_address_must_wait_and_others_need_not(site, new_visitor):
    http, link = new_visitor(), link_for(site.authority, "ana")
    assert {http.get(link + "x").status_code for _ in range(MAX_FAILURES)} == {403}
    refused = http.get(link)
    assert (refused.status_code, "Retry-After" in refused.headers) == (429, True)
    assert http.get(link, headers={"X-Forwarded-For": "192.0.2.1"}).url.path == "/portal"


def test_failures_count_by_network_for_a_while_and_successes_never():
    now = [0]
    attempts = Attempts(lambda: now[0])
    for number in range(MAX_FAILURES):
        with attempts.by("2001:db8::1"):
            pass
        with pytest.raises(KeyError), attempts.by(f"2001:db8::{number}"):
            raise KeyError
    with pytest.raises(HTTPException), attempts.by("2001:db8::ffff"):
        pass
    now[0] += WINDOW_SECONDS
    with attempts.by("2001:db8::ffff"):
        pass
