"""How notices reach people, whatever goes wrong."""

import json
import os
import ssl
import subprocess
import sys

import pytest
import trustme
from aiosmtpd.smtp import AuthResult

from tenure.authority import Authority
from tenure.authority.notices import outbox
from tenure.connectors.mail.messages import MOST_NOTICES
from tenure.contract.connectors import ShowStatus
from tenure.contract.requests import DenyRequest, RequestChange
from tenure.contract.site import ApplySite, ExportSite
from tenure.contract.users import ChangeUser
from tenure.core.refusal import Refusal, Unreachable
from tests.labs.browser import link_for
from tests.servers import serving
from tests.web.visitors import Visitor

pytestmark = pytest.mark.services


def deny(site, allocation="tides", reason="No."):
    asked = site.call(RequestChange(allocation=allocation, more="1", reason="More."))
    site.call(DenyRequest(request=asked.id, reason=reason))


def mail_status(site):
    return site.call(ShowStatus()).mail


def test_a_notice_waits_for_others_and_all_go_in_one_message(site, post):
    deny(site, reason="First.")
    post.turn()
    site.advance(minutes=1)
    deny(site, reason="Second.")
    post.turn()
    assert post.server.take() == []
    site.advance(minutes=1)
    post.turn()
    ((recipients, message),) = post.server.take()
    assert recipients == ["ana@example.org"]
    assert message["Subject"] == "[Tenure] The request for tides was denied, and 1 more"
    assert message.get_content().index("First.") < message.get_content().index("Second.")


def test_a_flood_is_cut_short_and_says_so(site, post):
    for _ in range(MOST_NOTICES + 2):
        site.lease(cpus="0.1", duration="1m")
    site.advance(minutes=1)
    text = post.text_to("ana")
    assert text.count("has ended.") == MOST_NOTICES
    assert "2 more notices are left out" in text


def test_what_people_typed_stays_text(site, post):
    site.call(ChangeUser(user="ana", full_name='"Ana" <cho@example.org>, =?utf-8?q?=0A?='))
    deny(site, reason="<b>Nö</b>\n.\nBcc: cho@example.org\u2028tides is spent.")
    message = post.collect()["ana"]
    assert (message["To"], message["Bcc"]) == ("ana@example.org", None)
    assert message.get_content_type() == "text/plain"
    cited = ["> <b>Nö</b>", "> .", "> Bcc: cho@example.org", "> tides is spent."]
    assert message.get_content().splitlines()[2:6] == cited


@pytest.mark.parametrize(
    "address", ["a@example.org,cho@example.org", "<x>@", "=?utf-8?q?b?=@c.org"]
)
def test_an_address_that_is_not_one_mailbox_gets_nothing(site, post, address):
    site.call(ChangeUser(user="ana", email=address + "example.org"))
    deny(site)
    assert post.collect() == {}
    assert "is not the address" in mail_status(site).refused["ana"]


def test_notices_outlast_a_mail_server_that_is_down_and_a_restart(
    site, post_without_server, caplog
):
    post = post_without_server
    deny(site)
    assert post.collect() == {}
    status = site.call(ShowStatus())
    assert (status.ok, status.mail.waiting) == (False, 1)
    assert "Connection refused" in status.mail.error
    assert status.mail.error in caplog.text
    deny(site)
    site.restart()
    site.advance(minutes=1)
    with post.server.running():
        assert post.subjects() == {"ana": "The request for tides was denied, and 1 more"}
        assert post.subjects() == {}
    assert (site.call(ShowStatus()).ok, mail_status(site).waiting) == (True, 0)


def test_one_refused_address_delays_nobody_else_and_is_tried_again(site, post):
    post.server.unknown_addresses.add("ana@example.org")
    deny(site)
    deny(site, "yeast")
    assert list(post.collect()) == ["cho"]
    assert mail_status(site).refused == {"ana": "550 'No such mailbox'"}
    site.call(ChangeUser(user="ana", email="ana2@example.org"))
    site.advance(hours=1)
    assert list(post.collect()) == ["ana2"]


def test_the_portal_shows_whose_mail_is_refused_and_a_mail_server_that_fails(site, post):
    post.server.unknown_addresses.add("ana@example.org")
    deny(site)
    post.collect()
    with serving(site.authority) as url, Visitor(url) as admin:
        site.apply({"portal": None})
        assert "All healthy" in admin.get(link_for(site.authority, "admin")).text
        assert "ana: 550 " in admin.get("/portal/admin/connectors").text
        post.configure(security="starttls")
        deny(site, "yeast")
        post.collect()
        assert "1 failing" in admin.get("/portal").text


def test_a_notice_that_cannot_be_sent_for_a_week_is_dropped(site, post):
    post.server.unknown_addresses.add("ana@example.org")
    deny(site)
    post.collect()
    site.advance(days=7)
    post.collect()
    assert mail_status(site).waiting == 0


def test_while_one_process_sends_decisions_go_on_and_no_other_process_sends(site, post):
    granted = []
    with Authority(site.location, site.clock) as other:

        def meanwhile():
            granted.append(site.lease(nodes=1).state)
            assert other.read(outbox.find_work) is None

        post.server.on_message = meanwhile
        deny(site)
        assert (list(post.collect()), granted) == (["ana"], ["active"])
        assert mail_status(site).waiting == 0


def test_of_two_processes_that_found_the_same_news_only_one_stores_it(site, post):
    deny(site)
    work = site.authority.read(outbox.find_work)
    post.turn()
    with pytest.raises(Refusal):
        site.authority.write(lambda tx: outbox.claim(tx, work))
    assert mail_status(site).waiting == 1


def test_a_message_that_a_crash_repeats_has_the_same_id(site, post, monkeypatch):
    def lost(*_):
        raise Unreachable("The database has gone.")

    deny(site)
    with monkeypatch.context() as patched, pytest.raises(Unreachable):  # noqa: PT012
        patched.setattr(outbox, "mark_sent", lost)
        post.collect()
    ((_, first),) = post.server.take()
    site.advance(seconds=outbox.CLAIM_SECONDS)
    assert post.collect()["ana"]["Message-ID"] == first["Message-ID"]


@pytest.mark.filterwarnings("ignore:Session.login_data:DeprecationWarning")
@pytest.mark.filterwarnings("ignore:Requiring AUTH")
@pytest.mark.parametrize(("security", "option"), [("starttls", "tls"), ("tls", "ssl")])
def test_the_password_goes_only_to_a_server_whose_certificate_is_trusted(
    site, post_without_server, tmp_path, monkeypatch, security, option
):
    post, issuer, logins = post_without_server, trustme.CA(), []
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    issuer.issue_cert("127.0.0.1").configure_cert(context)
    issuer.cert_pem.write_to_path(tmp_path / "issuer.pem")
    (tmp_path / "password").write_text("sesame\r\n")
    post.configure(security=security, username="tenure", password_file=str(tmp_path / "password"))

    def check(server, session, envelope, mechanism, login):
        logins.append(tuple(login))
        return AuthResult(success=True)

    deny(site)
    options = {f"{option}_context": context, "authenticator": check, "auth_require_tls": False}
    with post.server.running(**options):
        assert (post.collect(), logins) == ({}, [])
        assert "certificate verify failed" in mail_status(site).error
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "issuer.pem"))
        assert (list(post.collect()), logins) == (["ana"], [(b"tenure", b"sesame")])
    assert "sesame" not in json.dumps(site.call(ExportSite()).site)


def test_nothing_is_sent_in_the_clear_unless_the_site_file_says_so(site, post):
    post.configure(security="starttls")
    deny(site)
    assert post.collect() == {}
    assert "STARTTLS" in mail_status(site).error


def test_a_password_that_the_server_lacks_is_named(site, post):
    post.configure(username="tenure", password_env="NO_SUCH_PASSWORD")
    deny(site)
    assert post.collect() == {}
    assert "no variable NO_SUCH_PASSWORD" in mail_status(site).error


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"password": "sesame"}, "Did you mean 'password_env'?"),
        ({"username": "tenure"}, "goes with one of"),
        ({"username": "u", "password_env": "P", "security": "none"}, "in the clear"),
        ({"sender": "Tenure"}, "mail.sender"),
        ({"sender": "a@example.org, b@example.org"}, "mail.sender"),
        ({"gather": "soon"}, "mail.gather"),
    ],
)
def test_bad_settings_are_refused_by_name(settings, complaint):
    mail = {"host": "smtp.example.org", "sender": "tenure@example.org"} | settings
    with pytest.raises(Refusal) as caught:
        ApplySite.parse({"site": {"mail": mail}})
    assert complaint in caught.value.message
    assert "sesame" not in caught.value.message


def test_tenure_serve_sends_the_notices(site, post):
    deny(site)
    # The server's clock never precedes the journal's last entry.
    site.advance(minutes=5)
    site.call(ChangeUser(user="ben", full_name="Ben"))
    command = [sys.executable, "-m", "tenure", "serve", "--port", "0"]
    environment = os.environ | {"TENURE_DB": site.location}
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
        try:
            recipients, _ = post.server.wait()
        finally:
            process.terminate()
    assert (recipients, process.returncode) == (["ana@example.org"], 0)
