from contextlib import ExitStack

import pytest

from tests.labs.browser import chromium, link_for
from tests.servers import serving
from tests.web.visitors import Visitor


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def served(blank_site):
    with serving(blank_site.authority) as url:
        yield url


@pytest.fixture
def visitor_for(blank_site, served):
    """Makes plain HTTP clients, each signed in as a user."""
    with ExitStack() as visitors:

        def visitor(user):
            http = visitors.enter_context(Visitor(served))
            http.get(link_for(blank_site.authority, user)).raise_for_status()
            return http

        yield visitor


@pytest.fixture
def window_for(blank_site, served, browser):
    """Opens the portal in Chromium as a user. No story may break the content security policy."""
    complaints = []

    def note(message):
        if "Content Security Policy" in message.text:
            complaints.append(message.text)

    with ExitStack() as contexts:

        def window(user, **options):
            context = contexts.enter_context(browser.new_context(base_url=served, **options))
            page = context.new_page()
            page.set_default_timeout(15_000)
            page.on("console", note)
            page.on("pageerror", lambda error: complaints.append(error))
            page.goto(link_for(blank_site.authority, user))
            return page

        yield window
    assert complaints == []
