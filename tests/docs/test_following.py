"""The README and the tutorial, followed word for word."""

from pathlib import Path
from threading import Thread

import httpx
import pytest

from tenure.store.database import Database
from tests.cli.conftest import shell  # noqa: F401
from tests.docs.pages import ROOT, follow, section
from tests.site import MORNING


@pytest.fixture
def newcomer(shell, monkeypatch):  # noqa: F811
    """Their clock stands still, and they stop a server once it has shown the portal."""
    visits = []

    def visit_and_stop(server):
        try:
            with httpx.Client(trust_env=False, verify=False, follow_redirects=True) as browser:
                visits.append(browser.get(server.url).status_code)
        finally:
            server.stop()

    monkeypatch.setattr(Database, "now", lambda _: MORNING.timestamp())
    monkeypatch.setattr("tenure.cli.logs.start_logging", lambda **_: None)
    monkeypatch.setattr(
        "tenure.cli.server.stop_on_signals",
        lambda server: Thread(target=visit_and_stop, args=[server]).start(),
    )

    def follow_to_the_portal(text):
        typed = follow(text, shell, monkeypatch)
        assert visits == [200]
        return typed

    return follow_to_the_portal


def test_the_readme(newcomer):
    Path("examples").symlink_to(ROOT / "examples")
    typed = newcomer(section("README.md", "Try it"))
    assert any(line.startswith("tenure lease create") for line in typed)
    # The Slurm connector's tests follow the other section.
    followed = section("README.md", "Try it") + section("README.md", "Start from a Slurm cluster")
    assert followed.count("```") == (ROOT / "README.md").read_text().count("```")


def test_the_tutorial(newcomer):
    assert "tenure statement tides" in newcomer((ROOT / "docs/tutorial.md").read_text())
