"""Signing in through a real OpenID Connect provider."""

import re

import httpx
import pytest

from tenure.contract.sessions import CreateLoginLink, SignOut
from tenure.contract.site import ApplySite, ExportSite
from tenure.contract.users import ChangeUser, CreateToken
from tenure.core.refusal import Refusal
from tenure.web.cookies import derived
from tests.labs.browser import link_for
from tests.labs.oidc import oidc_provider
from tests.servers import serving
from tests.web.visitors import Visitor

pytestmark = [
    pytest.mark.services,
    # The provider uses parts of Authlib that are on their way out.
    pytest.mark.filterwarnings("ignore::DeprecationWarning:(oidc_provider_mock|authlib)"),
]


@pytest.fixture(scope="module")
def provider():
    with oidc_provider() as provider:
        provider.knows("first", email="Ana@example.org", email_verified=True)
        yield provider


@pytest.fixture
def url(site, provider, monkeypatch):
    with serving(site.authority) as url:
        client_id, secret = provider.register(f"{url}/portal/sign-in/callback")
        monkeypatch.setenv("OIDC_SECRET", secret)
        oidc = {"issuer": provider.issuer, "client_id": client_id, "secret_env": "OIDC_SECRET"}
        site.apply({"portal": {"url": url, "oidc": oidc | {"name": "Campus <ID>"}}})
        site.call(ChangeUser(user="ana", email="ana@example.org"))
        yield url


def callback_for(http, form, begin="/portal/sign-in/oidc", **altered):
    """The address to which the provider sends the visitor back."""
    asked = httpx.URL(http.get(begin, follow_redirects=False).headers["location"])
    answer = http.post(asked.copy_merge_params(altered), data=form, follow_redirects=False)
    return answer.headers["location"]


def outcome(url, subject, **altered):
    """True once signed in, and otherwise the page that says why not."""
    with Visitor(url) as http:
        page = http.get(callback_for(http, {"sub": subject}, **altered))
        return http.is_signed_in or page.text


def test_in_a_browser_one_signs_in_lands_on_the_page_asked_for_and_signs_out(url, browser):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(f"{url}/portal/allocations/tides?from=mail")
        page.get_by_role("link", name="Sign in with Campus <ID>").click()
        page.get_by_placeholder("sub").fill("first")
        page.get_by_role("button", name="Authorize").click()
        page.wait_for_url(f"{url}/portal/allocations/tides?from=mail")
        assert "tides" in page.get_by_role("heading", level=1).inner_text()
        assert page.evaluate("document.cookie") == ""
        page.get_by_role("button", name="Sign out").click()
        page.wait_for_url(f"{url}/portal/sign-in")
        assert context.cookies(url) == []


def test_in_a_browser_a_link_works_once_and_lets_one_link_an_identity_with_no_address(
    site, url, provider, browser
):
    provider.knows("nameless")
    link = link_for(site.authority, "ben")
    with browser.new_context() as first, browser.new_context() as second:
        page = first.new_page()
        page.goto(link)
        page.get_by_role("link", name="Link my identity").click()
        page.get_by_placeholder("sub").fill("nameless")
        page.get_by_role("button", name="Authorize").click()
        page.wait_for_url(f"{url}/portal?done=link_identity")
        assert "Your identity is linked" in page.get_by_role("status").inner_text()
        assert outcome(url, "nameless") is True
        assert page.goto(link_for(site.authority, "ben")).url == f"{url}/portal"
        page = second.new_page()
        page.goto(link)
        assert "has been used" in page.get_by_role("alert").inner_text()


def test_being_signed_in_links_no_identity_unasked_nor_anothers(site, url, provider):
    provider.knows("unasked")
    assert outcome(url, "first") is True
    with Visitor(url) as http:
        offer = re.search(
            r'href="([^"]*consent[^"]*)', http.get(link_for(site.authority, "ben")).text
        )
        unasked = callback_for(http, {"sub": "unasked"}, "/portal/sign-in/oidc?consent=guess")
        assert "has not verified" in http.get(unasked).text
        refused = http.get(callback_for(http, {"sub": "first"}, offer[1])).text
        assert ("another user" in refused, "Sign in with" in refused) == (True, False)
        assert http.is_signed_in


def test_a_token_that_expires_leads_to_no_lasting_identity(site, url, provider):
    provider.knows("lasting")
    brief = site.call(CreateToken(user="ben", expires="+1h")).token
    with Visitor(url) as http:
        link = site.authority.call(CreateLoginLink(user="ben"), brief).url
        assert http.get(link).url.path == "/portal"
        begin = f"/portal/sign-in/oidc?consent={derived(http.cookies['tenure'], 'link')}"
        assert "may not link" in http.get(callback_for(http, {"sub": "lasting"}, begin)).text


def test_an_address_links_once_and_from_then_on_the_subject_counts(site, url, provider):
    provider.knows("mover", email="ana@example.org", email_verified=True)
    assert outcome(url, "mover") is True
    provider.knows("mover", email="elsewhere@example.org")
    assert outcome(url, "mover") is True
    assert "signs in with another identity" in outcome(url, "first")
    site.call(SignOut(user="ana", unlink=True))
    assert outcome(url, "first") is True
    assert outcome(url, "mover") is not True


@pytest.mark.parametrize(
    ("claims", "why"),
    [
        ({"email": "ana@example.org"}, "has not verified"),
        ({"email": "ana@example.org", "email_verified": False}, "has not verified"),
        ({"email": "ana@example.org", "email_verified": "false"}, "has not verified"),
        ({"email_verified": True}, "has not verified"),
        ({"email": "<b>@example.org", "email_verified": True}, "No user has the address &lt;b&gt;"),
    ],
)
def test_only_a_verified_address_of_a_user_links(url, provider, claims, why):
    provider.knows("stranger", **claims)
    assert why in outcome(url, "stranger")


def test_an_inactive_user_or_a_shared_address_is_turned_away(site, url):
    site.call(ChangeUser(user="ana", active=False))
    assert "ana is inactive" in outcome(url, "first")
    site.call(ChangeUser(user="ben", email="ANA@example.org"))
    assert "Several users have" in outcome(url, "first")


@pytest.mark.parametrize(
    ("altered", "why"),
    [({"state": "other"}, "not begun in this browser"), ({"nonce": "other"}, "not be confirmed")],
)
def test_an_answer_to_another_question_is_refused(url, altered, why):
    assert why in outcome(url, "first", **altered)


@pytest.mark.parametrize(
    "claim", [{"aud": "other"}, {"iss": "http://localhost"}, {"exp": 1}], ids=str
)
def test_a_token_for_another_client_from_another_issuer_or_expired_is_refused(url, provider, claim):
    provider.knows("odd", email="ana@example.org", email_verified=True, **claim)
    assert "could not be confirmed" in outcome(url, "odd")


def test_an_answer_works_only_in_the_browser_that_asked_and_only_once(url):
    with Visitor(url) as asker, Visitor(url) as other:
        callback = callback_for(asker, {"sub": "first"})
        cookies = dict(asker.cookies)
        assert other.get(callback).status_code == 403
        assert asker.get(callback).status_code == 200
        other.cookies.update(cookies)
        assert (other.get(callback).status_code, other.is_signed_in) == (403, False)


def test_someone_who_declines_is_told_so(url):
    with Visitor(url) as http:
        assert "did not sign you in" in http.get(callback_for(http, {"action": "deny"})).text


def test_what_is_wrong_with_the_set_up_is_in_the_log(site, url, provider, monkeypatch, caplog):
    monkeypatch.setenv("OIDC_SECRET", "wrong")
    assert "could not be confirmed" in outcome(url, "first")
    assert "invalid_client" in caplog.text
    with Visitor(url) as http:
        monkeypatch.delenv("OIDC_SECRET")
        assert http.get("/portal/sign-in/oidc").status_code == 502
        assert "no variable OIDC_SECRET" in caplog.text
        for issuer, why in ((provider.issuer + "/", "It calls itself"), (url, "404")):
            site.apply({"portal": {"url": url, "oidc": {"issuer": issuer, "client_id": "x"}}})
            assert http.get("/portal/sign-in/oidc").status_code == 502
            assert why in caplog.text


def test_the_settings_are_exported_as_they_were_applied(site, url):
    exported = site.call(ExportSite()).site
    assert exported["portal"]["oidc"]["secret_env"] == "OIDC_SECRET"
    assert site.apply(exported, prune=True) == []


@pytest.mark.parametrize(
    ("portal", "complaint"),
    [
        ({"url": "tenure.example.org"}, "not an address"),
        ({"url": "https://example.org/tenure"}, "has a path"),
        ({"oidc": {"issuer": "https://id.example.org", "client_id": "x"}}, "needs `url`"),
        ({"oidc": {"issuer": "http://id.example.org", "client_id": "x"}}, "https://"),
        ({"oidc": {"secret": "sesame"}}, "Did you mean 'secret_env'?"),
    ],
)
def test_bad_settings_are_refused_by_name(portal, complaint):
    with pytest.raises(Refusal) as caught:
        ApplySite.parse({"site": {"portal": portal}})
    assert complaint in caught.value.message
