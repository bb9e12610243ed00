"""The Chromium on PATH, driven by Playwright."""

import shutil
from contextlib import contextmanager

from tenure.authority import LOCAL
from tenure.contract.sessions import CreateLoginLink

# Without these, Chromium calls its makers at every start.
_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    # Nor may any page reach beyond loopback.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium")
    assert program, "These tests need `chromium` on PATH. On Debian: apt-get install chromium"
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program, args=_FLAGS) as browser,
    ):
        yield browser


def link_for(authority, user):
    """Signs the user in to the server that was started last."""
    return authority.call(CreateLoginLink(user=user), LOCAL).url
