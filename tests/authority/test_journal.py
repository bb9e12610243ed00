from tenure.contract.leases import ExtendLease
from tenure.contract.site import ListJournal


def test_the_journal_is_narrowed_by_action_and_by_time(site):
    lease = site.lease(nodes=1, duration="2d")
    site.advance(days=1)
    site.call(ExtendLease(lease=lease.id, by="1h"))

    def actions(**filters):
        return [entry.action for entry in site.all(ListJournal(**filters))]

    assert actions(action="lease") == ["lease.create", "lease.extend"]
    assert actions(action="lease.extend") == ["lease.extend"]
    assert actions(action="lease", end="2027-03-01") == ["lease.create"]
    assert actions(action="leas") == actions(action="%") == []
