"""A program written against a release keeps working."""

import pytest

from tools import surface
from tools.reference import FOLDER


@pytest.fixture(scope="module")
def offered():
    return surface.offered()


def test_nothing_that_was_promised_is_gone(offered):
    assert sorted(surface.recorded() - offered) == []


def test_all_that_is_offered_is_recorded(offered):
    assert sorted(offered - surface.recorded()) == [], "Run `make reference`."


def test_every_key_of_the_site_file_is_explained():
    rows = (FOLDER / "site-file.md").read_text().splitlines()
    assert [row for row in rows if row.endswith("|  |")] == []
