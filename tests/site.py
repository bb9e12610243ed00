"""A small site for tests to tell stories on. It owns the clock."""

from datetime import UTC, datetime, timedelta

import pytest

from tenure.authority import LOCAL, Authority
from tenure.contract.allocations import ShowAllocation
from tenure.contract.leases import CreateLease, ShowLease
from tenure.contract.site import ApplySite, CheckSite
from tenure.contract.users import CreateToken
from tenure.core.refusal import Refusal
from tenure.formats.documents import load_yaml

# A Monday.
MORNING = datetime(2027, 3, 1, 9, tzinfo=UTC)

SMALL_SITE = """
clusters:
  - name: hpc
    nodes:
      - {names: "n[1-4]", cpus: 8, memory: 32GiB}
      - {names: g1, cpus: 8, memory: 64GiB, gpus: 2, features: [fast]}
    resources:
      - {name: cpu, type: cpu, rate: 1}
      - {name: gpu, type: gpu, rate: 10}
users: [ana, ben, cho]
projects:
  - name: ocean
    pi: ana
    allocations:
      - name: tides
        service_units: 1000
        end: 2027-12-31
        grants: {hpc/cpu: {}, hpc/gpu: {}}
        members: [ana, ben]
  - name: cells
    pi: cho
    allocations:
      - name: yeast
        service_units: 100
        grants: {hpc/cpu: {}}
        members: [cho]
"""


class Clock:
    def __init__(self, now=MORNING):
        self.now = now

    def __call__(self):
        return self.now.timestamp()


class Site:
    def __init__(self, location, clock=None):
        self.location = location
        self.clock = clock or Clock()
        self.authority = Authority(location, self.clock)
        self._tokens = {}

    def call(self, operation, by=None, key=None):
        """As the user named, or else as someone who opened the database."""
        return self.authority.call(operation, self.token(by) if by else LOCAL, key)

    def refusal(self, operation, by=None, key=None):
        with pytest.raises(Refusal) as caught:
            self.call(operation, by, key)
        return caught.value

    def all(self, listing, by=None):
        return list(self.authority.endpoint(self.token(by) if by else LOCAL).each(listing))

    def token(self, user):
        if user not in self._tokens:
            self._tokens[user] = self.call(CreateToken(user=user)).token
        return self._tokens[user]

    def apply(self, description, **options):
        document = load_yaml(description) if isinstance(description, str) else description
        return self.call(ApplySite.parse({"site": document, **options})).changes

    def lease(self, **fields):
        return self.call(asking(**fields))

    def show(self, lease):
        return self.call(ShowLease(lease=lease.id))

    def balance(self, allocation="tides"):
        return self.call(ShowAllocation(allocation=allocation))

    def advance(self, **duration):
        self.clock.now += timedelta(**duration)

    def restart(self):
        self.authority.close()
        self.authority = Authority(self.location, self.clock)

    def problems(self):
        return self.call(CheckSite()).problems

    def close(self):
        self.authority.close()


def asking(**fields):
    """A request for a lease: ana's, for an hour, unless the fields say otherwise."""
    term = {} if "end" in fields else {"duration": "1h"}
    return CreateLease(**{"user": "ana", **term, **fields})


def at(hour, minute=0, day=1):
    return MORNING.replace(day=day, hour=hour, minute=minute)
