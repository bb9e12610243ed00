"""Every page passes axe-core, fits a phone, and works without a mouse."""

import pytest
from playwright.sync_api import expect

from tenure.contract.leases import ListLeases
from tests.web.driving import PHONE, WIDE, faults_of, fill, press
from tests.web.tour import addresses, furnish

pytestmark = [pytest.mark.services, pytest.mark.parametrize("database_kind", ["sqlite"])]

# What a form shows before it is confirmed: where, what is typed, and the button.
PREVIEWS = (
    ("/allocations/tides/people", {"Paste a list": "cho"}, "Preview"),
    ("/allocations/tides/people/ben", {}, "Remove from tides"),
    ("/admin/unmatched", {"Allocation for": "tides"}, "Charge"),
    ("/people/ben", {}, "Remove everywhere"),
    ("/leases/tides-lease", {}, "Release all"),
    ("/leases/tides-lease", {"By how long": "9d"}, "See the price"),
    ("/admin/maintenance", {"For how long": "1h"}, "Preview"),
    ("/admin/refunds", {"Job numbers": "31", "Reason": "Outage"}, "Preview"),
    ("/tokens", {}, "Make a token"),
)


def test_every_page_passes_axe_and_fits_its_screen(blank_site, window_for):
    own, _ = furnish(blank_site)
    page, faults = window_for("admin"), []
    for address in addresses(own):
        if not address.endswith(".csv"):
            page.goto(address)
            faults += faults_of(page)
    for path, typed, button in PREVIEWS:
        page.goto(f"/portal{path}")
        fill(page, typed)
        press(page, button)
        faults += faults_of(page)
    press(page, "Sign out", exact=True)
    assert faults + faults_of(page) == []


def tab_to(page, name):
    """It must then show that the keyboard is there."""
    words = "(e => e.labels?.[0]?.textContent ?? e.textContent)(document.activeElement).trim()"
    for _ in range(60):
        page.keyboard.press("Tab")
        if page.evaluate(words) == name:
            assert page.evaluate("getComputedStyle(document.activeElement).outlineStyle") == "solid"
            return
    pytest.fail(f"Tab never reaches {name}")


def enter(page, name):
    tab_to(page, name)
    with page.expect_navigation():
        page.keyboard.press("Enter")


@pytest.mark.parametrize("viewport", [WIDE, PHONE], ids=["wide", "phone"])
def test_nodes_are_booked_found_in_the_calendar_and_released_by_keys(site, window_for, viewport):
    page = window_for("ben", viewport=viewport)

    def choose_in_menu(name):
        if viewport is PHONE:
            tab_to(page, "Menu")
            page.keyboard.press("Enter")
        enter(page, name)

    choose_in_menu("Book nodes")
    enter(page, "Skip to the content")
    tab_to(page, "For how long")
    page.keyboard.type("2h")
    enter(page, "Find a slot")
    enter(page, "Book it")
    choose_in_menu("Calendar")
    tab_to(page, "As a table")
    page.keyboard.press("Enter")
    enter(page, "ben in tides")
    enter(page, "Release all…")
    enter(page, "Release")
    expect(page.get_by_role("status")).to_contain_text("released")
    assert [lease.end_reason for lease in site.all(ListLeases(all=True))] == ["released"]
