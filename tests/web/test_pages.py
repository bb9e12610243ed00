"""What must hold on every page. A new page is covered as soon as it is declared."""

import csv
import io
from collections import Counter
from urllib.parse import urlencode

import pytest

from tenure.contract.site import ListJournal
from tenure.web.pages import all_pages
from tenure.web.rendering import ROOT
from tests.web.tour import LINE, SECRET, TEXT, Document, addresses, furnish

ODD = ("", "\x00", "9" * 40, "0001-01-01", "9999-12-31", "n[1-999999999]")
QUERY_FIELDS = {"search", "ends_by", "by", "month", "job", "start", "end", "duration"}
QUERY_FIELDS |= {"action", "where"}


@pytest.fixture
def tour(blank_site):
    return furnish(blank_site)


def changes(site):
    return site.call(ListJournal(order="newest", limit=1)).items[0].seq


def test_the_root_leads_to_a_portal_that_works_before_anything_is_set_up(visitor_for):
    admin = visitor_for("admin")
    home = admin.get("/")
    assert home.url.path == ROOT
    assert "This site has no cluster yet" in home.text
    assert "Slurm job number" not in home.text
    for page in all_pages():
        if "{" not in page.path:
            assert admin.get(ROOT + page.path).status_code == 200, page.path


def test_no_two_forms_share_a_name_since_it_picks_the_message_of_success():
    names = Counter(name for page in all_pages() for name in page.actions)
    assert set(names.values()) == {1}


def test_a_member_sees_nothing_of_another_project_whatever_the_address(tour, visitor_for):
    own, theirs = tour
    ben, cho = visitor_for("ben"), visitor_for("cho")
    filters = urlencode(
        {name: theirs[name] for name in ("project", "allocation", "user", "lease")}
        | {"search": SECRET, "actor": "cho", "all": "true", "like": theirs["request"]}
    )
    mixed = own | {name: theirs[name] for name in ("user", "request")}
    for address in dict.fromkeys((*addresses(own), *addresses(theirs), *addresses(mixed))):
        assert SECRET not in ben.get(address).text.lower() or SECRET in address, address
        # A page may repeat what was typed, in a field, a link or a refusal, but adds nothing to it.
        answer = ben.get(f"{address}{'&' if '?' in address else '?'}{filters}")
        assert answer.status_code < 500
        for private in ("Hush title", "Hush reason", "Hush Name", "hush@", "hush-funds-2"):
            assert private not in answer.text, address

    for address in set(addresses(theirs)) - set(addresses(own)):
        assert ben.get(address).status_code in (403, 404, 409), address
        assert cho.get(address).status_code in (200, 409), address
    assert "Hush reason" in cho.get(f"{ROOT}/requests/{theirs['request']}").text


def test_a_pi_changes_nothing_of_another_project_whatever_the_form(blank_site, tour, visitor_for):
    theirs, ana = tour[1], visitor_for("ana")
    fields = theirs | {"csrf": ana.csrf, "confirmed": "yes", "reason": "Why not", "list": "ben"}
    fields |= dict.fromkeys(("more", "amount", "service_units", "max_price", "cap"), "1")
    fields |= {"by": "1h", "duration": "1h", "quoted_start": "+9d", "nodes": "1", "where": "hpc"}
    fields |= {"resource": "hpc/cpu", "name": "new", "account": "x", "window": "M1"}
    before, codes = changes(blank_site), {}
    for page in all_pages():
        for action in page.actions.keys() - {"create_token", "sign_out_everywhere"}:
            nodes = {"nodes": "n3"} if action == "release_some" else {}
            sent = fields | nodes | {"action": action}
            codes[action] = ana.post(ROOT + page.path.format(**theirs), data=sent).status_code
    assert changes(blank_site) == before
    assert {action: code for action, code in codes.items() if code not in (403, 404, 409)} == {}


def test_typed_text_stays_text_and_no_page_has_inline_code(tour, visitor_for):
    admin, ben, showing = visitor_for("admin"), visitor_for("ben"), set()
    for address in addresses(tour[0]):
        answer = (ben if address.endswith("tokens") else admin).get(address)
        assert answer.status_code < 500, address
        if answer.headers["content-type"].startswith("text/csv"):
            cells = [c for row in csv.reader(io.StringIO(answer.text, newline="")) for c in row]
            assert f"'{LINE}" in cells
            assert not [cell for cell in cells if cell.startswith("=")]
            assert (f"'{TEXT}" in cells) == ("statement" in address)
            continue
        document = Document(answer.text)
        for tag, attributes in document.elements:
            assert tag != "style"
            assert tag != "script" or attributes["src"].startswith(f"{ROOT}/static/")
            assert attributes.get("id") != "planted", address
            assert not [name for name in attributes if name == "style" or name.startswith("on")]
        showing |= {address} if LINE in document.text else set()
    assert len(showing) >= 20


@pytest.mark.services
def test_odd_input_is_refused_in_words(tour, visitor_for):
    admin = visitor_for("admin")
    csrf = admin.csrf
    for page in all_pages():
        address = ROOT + page.path.format(**tour[0])
        named = {found.get("name") for _, found in Document(admin.get(address).text).elements}
        filters = {"zoom", "from", "nodes"} if page.path == "/calendar" else named & QUERY_FIELDS
        for odd in ODD:
            for name in filters:
                assert admin.get(address, params={name: odd}).status_code < 500, (address, name)
            for action in page.actions.keys() - {"sign_out_everywhere"}:
                sent = dict.fromkeys(named - {None}, odd) | {"csrf": csrf, "action": action}
                assert admin.post(address, data=sent).status_code < 500, (action, odd)
        assert admin.get(address, params={"after": "²"}).status_code < 500, address
        assert admin.get(ROOT + page.path.format(**dict.fromkeys(tour[0], "%00"))).status_code < 500
