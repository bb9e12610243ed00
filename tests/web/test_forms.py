"""Forms that are sent twice, sent late, or refused."""

import pytest

from tenure.contract.leases import ListLeases
from tenure.contract.members import ListMembers
from tenure.contract.requests import ListRequests
from tests.testbed import TESTBED, pair
from tests.web.tour import Document

BOOKING = "/portal/book?allocation=tides&nodes=1&duration=2h"


@pytest.fixture
def ana(site, visitor_for):
    return visitor_for("ana")


def hidden_fields(answer, action):
    """Of the form that would carry the action out."""
    forms = []
    for tag, attributes in Document(answer.text).elements:
        if tag == "form":
            forms.append({})
        elif attributes.get("type") == "hidden":
            forms[-1][attributes["name"]] = attributes["value"]
    return next(form for form in forms if form.get("action") == action)


def test_a_booking_that_is_confirmed_twice_is_made_once(site, ana):
    site.lease(nodes=3, duration="2h")
    form = hidden_fields(ana.get(BOOKING), "confirm_booking")
    first, second = (ana.post("/portal/book", data=form) for _ in range(2))
    assert first.url == second.url
    assert [len(lease.nodes) for lease in site.all(ListLeases())] == [3, 1]


def test_nobody_pays_more_than_was_quoted(site, ana):
    form = hidden_fields(ana.get(BOOKING), "confirm_booking")
    site.lease(nodes=4, duration="2h")
    answer = ana.post("/portal/book", data=form)
    assert (answer.status_code, len(site.all(ListLeases()))) == (409, 1)
    assert "It now costs 56 SU, more than the 16 SU agreed to." in answer.text


def test_a_refused_form_keeps_what_was_typed_and_marks_the_field(ana):
    typed = {"csrf": ana.csrf, "action": "request_change", "more": "lots", "reason": "A deadline"}
    answer = ana.post("/portal/allocations/tides/requests", data=typed)
    document = Document(answer.text)
    (marked,) = [found for _, found in document.elements if "aria-invalid" in found]
    assert (answer.status_code, marked["name"], marked["value"]) == (400, "more", "lots")
    assert "A deadline" in document.text
    assert "more:" not in document.text


@pytest.mark.parametrize(("typed", "more"), [("1,250,000.5", [1_250_000.5]), ("1,25", [])])
def test_an_amount_may_be_typed_as_pages_write_it(site, ana, typed, more):
    form = {"csrf": ana.csrf, "action": "request_change", "more": typed, "reason": "1,000"}
    ana.post("/portal/allocations/tides/requests", data=form)
    assert [(asked.more, asked.reason) for asked in site.all(ListRequests())] == [
        (amount, "1,000") for amount in more
    ]


def test_the_queue_never_begins_now_what_was_asked_for_later(site, ana):
    asked = {"allocation": "tides", "nodes": "1", "duration": "1h", "start": "2027-03-08T09:00"}
    answer = ana.post("/portal/book", data=asked | {"csrf": ana.csrf, "action": "join_queue"})
    assert (answer.status_code, site.all(ListLeases())) == (400, [])


def test_an_uploaded_class_list_is_previewed_and_then_confirmed_without_the_file(site, ana):
    people = "/portal/allocations/tides/people"
    saved = 'Spring term\r\nName;NetID\r\n"Ngô, C";CHO\r\n'.encode("utf-16")
    fields = {"csrf": ana.csrf, "action": "add_people", "cap": "5"}
    preview = ana.post(people, data=fields, files={"file": ("class.csv", saved)})
    assert len(site.all(ListMembers(allocation="tides"))) == 2

    ana.post(people, data=hidden_fields(preview, "add_people")).raise_for_status()
    added = site.all(ListMembers(allocation="tides"))[-1]
    assert (added.user, added.cap) == ("cho", 5)


def test_pasted_rows_keep_their_columns_when_the_header_begins_with_an_empty_cell(ana):
    pasted = {"csrf": ana.csrf, "action": "add_people", "list": "\tLogin\r\nben\tcho\r\n"}
    preview = Document(ana.post("/portal/allocations/tides/people", data=pasted).text)
    assert "New members (1)cho" in preview.text


def test_a_ticket_of_a_slice_is_shown_with_its_labels_and_redeemed(blank_site, visitor_for):
    blank_site.apply(TESTBED)
    slice_, ana = blank_site.call(pair(ticket=True)), visitor_for("ana")
    for lease in (*slice_.machines, *slice_.networks):
        address = f"/portal/leases/{lease.id}"
        shown = ana.post(address, data=hidden_fields(ana.get(address), "redeem"))
        assert "The ticket is redeemed." in shown.text
    assert f"{slice_.id}, as lan" in shown.text
    assert "10.7.1.0/24" in shown.text
