"""Taking someone out of every project at once."""

import pytest

from tenure.contract.members import ListMembers
from tenure.contract.people import RemoveLeaver
from tenure.contract.projects import ShowProject

MORE = """
projects:
  - {name: ocean, pi: ana, managers: [ben], allocations: [{name: waves, members: [ben]}]}
  - {name: cells, pi: cho, allocations: [{name: yeast, members: [cho, ben]}]}
"""


@pytest.fixture
def site(site):
    site.apply(MORE)
    return site


def outcomes(reply):
    return {(gone.allocation or gone.project): gone.outcome for gone in reply.departures}


def members(site, allocation):
    return {m.user: m.status for m in site.all(ListMembers(allocation=allocation))}


def test_a_pi_removes_a_leaver_from_their_own_projects_only(site):
    lease = site.lease(user="ben", allocation="tides", cpus=1)
    preview = site.call(RemoveLeaver(user="ben", dry_run=True), by="ana")
    assert members(site, "waves") == {"ben": "active"}

    done = site.call(RemoveLeaver(user="ben"), by="ana")
    expected = {"tides": "made_inactive", "waves": "removed", "ocean": "removed"}
    assert outcomes(preview) == outcomes(done) == expected
    assert (members(site, "tides")["ben"], members(site, "waves")) == ("inactive", {})
    assert site.call(ShowProject(project="ocean")).managers == []
    assert (site.show(lease).state, members(site, "yeast")["ben"]) == ("active", "active")


def test_a_manager_may_leave_and_an_administrator_is_told_who_is_still_a_pi(site):
    assert len(site.call(RemoveLeaver(user="ben"), by="ben").departures) == 3
    assert outcomes(site.call(RemoveLeaver(user="cho"))) == {
        "yeast": "removed",
        "cells": "still_pi",
    }
