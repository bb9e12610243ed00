import pytest

from tenure import (
    AddGrant,
    ApproveRequest,
    ChangeAllocation,
    ChangeBooking,
    ChangeMember,
    CreateSlice,
    ExplainLease,
    ExportSite,
    ExtendLease,
    GrowLease,
    MarkDown,
    ReleaseLease,
    RequestLease,
    ShowLease,
    WithdrawRequest,
)
from tests.site import asking, at

PARTITIONS = """
clusters:
  - name: hpc
    nodes:
      - {names: "n[1-4]", cpus: 8, memory: 32GiB}
      - {names: g1, cpus: 8, memory: 64GiB, gpus: 2, features: [fast]}
    partitions: {batch: "n[1-2]", condo: "n[3-4]", gpu: g1}
    default_partition: batch
    resources: [{name: condo, type: cpu, partition: condo, rate: 0}]
"""


def rule(site, **rules):
    site.call(ChangeBooking(cluster="hpc", **rules))


def broken_rule(site, operation, by=None):
    refusal = site.refusal(operation, by)
    assert refusal.code == "policy", refusal.message
    assert refusal.details["rule"] in refusal.message
    return refusal.details["rule"]


def test_a_closed_cluster_takes_no_lease_unless_an_administrator_waives_that(site):
    rule(site, open=False)
    assert broken_rule(site, asking(nodes=1)) == "open"
    assert broken_rule(site, asking(nodes=1, queue=True)) == "open"
    assert site.refusal(asking(nodes=1, beyond_policy=True), by="ana").code == "forbidden"
    lease = site.lease(nodes=1, beyond_policy=True)
    assert site.refusal(ExtendLease(lease=lease.id, by="1h"), by="ana").code == "forbidden"


def test_too_little_notice_is_answered_with_the_earliest_start(site):
    rule(site, notice="2h")
    refusal = site.refusal(asking(nodes=1))
    assert refusal.details["rule"] == "notice"
    assert refusal.details["earliest_start"] == "2027-03-01T11:00:00Z"
    assert site.lease(nodes=1, start="earliest").start == at(11)


def test_notice_binds_growth_but_not_extension(site):
    rule(site, notice="2h")
    lease = site.lease(nodes=1, start="+2h")
    site.advance(hours=2, minutes=50)
    assert broken_rule(site, GrowLease(lease=lease.id, nodes=1)) == "notice"
    assert site.call(ExtendLease(lease=lease.id, by="1h")).end == at(13)


def test_length_counts_extensions(site):
    rule(site, length="2h")
    assert site.refusal(asking(nodes=1, duration="3h")).details["longest_duration"] == "2h"
    lease = site.lease(nodes=1)
    refusal = site.refusal(ExtendLease(lease=lease.id, by="2h"))
    assert refusal.details["rule"] == "length"
    assert refusal.details["latest_end"] == "2027-03-01T11:00:00Z"


def test_nothing_ends_beyond_the_horizon(site):
    rule(site, horizon="1d")
    assert broken_rule(site, asking(nodes=1, start="+24h")) == "horizon"
    lease = site.lease(nodes=1, start="+23h")
    assert broken_rule(site, ExtendLease(lease=lease.id, by="1m")) == "horizon"


def test_each_user_has_only_so_many_leases(site):
    rule(site, leases_per_user=1)
    lease = site.lease(nodes=1)
    assert broken_rule(site, asking(nodes=1, start="+5h")) == "leases_per_user"
    site.lease(nodes=1, user="ben")
    site.call(ExtendLease(lease=lease.id, by="1h"))
    site.call(ReleaseLease(lease=lease.id))
    site.lease(nodes=1)


def test_only_a_share_of_the_nodes_is_booked_at_once(site):
    rule(site, share=60)
    first = site.lease(nodes=2)
    refusal = site.refusal(asking(nodes=2))
    assert "2 booked + 2 asked > 3" in refusal.message
    assert refusal.details["earliest_start"] == "2027-03-01T10:00:00Z"
    assert refusal.details["fits"] == {"nodes": 1}
    assert broken_rule(site, GrowLease(lease=first.id, nodes=2)) == "share"
    waiting = site.lease(nodes=2, queue=True)
    site.advance(hours=1)
    assert site.show(waiting).state == "active"


def test_a_repair_is_no_booking(site):
    lease = site.lease(nodes=1)
    rule(site, open=False)
    site.call(MarkDown(cluster="hpc", nodes=lease.nodes))
    assert len(site.show(lease).nodes) == 1
    assert site.show(lease).nodes != lease.nodes


def test_only_listed_partitions_are_booked(site):
    site.apply(PARTITIONS)
    rule(site, partitions=["condo"])
    assert broken_rule(site, asking(nodes=1, partition="batch")) == "partitions"
    assert broken_rule(site, asking(on="n1")) == "partitions"
    assert broken_rule(site, asking(gpus=1)) == "partitions"


def test_a_restricted_partition_needs_a_grant_there(site):
    site.apply(PARTITIONS)
    rule(site, restricted_partitions=["condo"])
    assert broken_rule(site, asking(nodes=1, partition="condo")) == "restricted_partitions"
    assert broken_rule(site, asking(on="n3")) == "restricted_partitions"
    assert site.lease(nodes=2).nodes == ["n1", "n2"]
    assert site.lease(gpus=1).partition == "gpu"
    site.call(AddGrant(allocation="tides", resource="hpc/condo"))
    assert site.lease(on="n3").partition == "condo"


def test_a_large_lease_holds_nothing_until_it_is_approved(site):
    rule(site, approval_above={"nodes": 2}, notice="1h")
    large = {"nodes": 3, "start": "+1h", "duration": "1h"}
    assert broken_rule(site, asking(user="ben", **large), by="ben") == "approval_above"
    request = site.call(RequestLease(**large, reason="A deadline."), by="ben")
    assert (request.kind, site.balance().held) == ("lease", 0)
    assert "3 whole nodes" in request.asks
    site.advance(minutes=30)
    approved = site.call(ApproveRequest(request=request.id))
    lease = site.call(ShowLease(lease=approved.lease))
    assert (lease.user, lease.start, len(lease.nodes)) == ("ben", at(10), 3)


def test_growth_is_no_way_round_approval(site):
    rule(site, approval_above={"nodes": 2})
    lease = site.lease(nodes=2)
    assert broken_rule(site, GrowLease(lease=lease.id, nodes=1)) == "approval_above"


def test_a_slice_is_no_way_round_approval(site):
    def slice_of(names, **size):
        machines = [{"name": name, **size} for name in names]
        return CreateSlice(allocation="tides", user="ana", duration="1h", machines=machines)

    rule(site, approval_above={"cpus": 4})
    assert broken_rule(site, slice_of("abc", cpus=2)) == "approval_above"
    site.call(slice_of("ab", cpus=2))
    machine, _ = site.call(slice_of("ab", cpus=2)).machines
    assert broken_rule(site, GrowLease(lease=machine.id, cpus=1)) == "approval_above"

    rule(site, approval_above={"nodes": 1})
    assert broken_rule(site, slice_of("ab")) == "approval_above"
    site.call(slice_of("ab", cpus=1, on="n4"))


def test_approval_waives_no_other_rule(site):
    rule(site, approval_above={"nodes": 1}, share=60)
    assert broken_rule(site, RequestLease(nodes=4, duration="1h", reason="All."), "ben") == "share"
    request = site.call(RequestLease(nodes=3, duration="1h", reason="Most."), by="ben")
    site.lease(nodes=1)
    assert broken_rule(site, ApproveRequest(request=request.id)) == "share"
    trimmed = ApproveRequest(request=request.id, service_units="5", reason="Less")
    assert "approved whole" in site.refusal(trimmed).message
    assert site.call(WithdrawRequest(request=request.id), by="ben").state == "withdrawn"


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        ({"partitions": ["bach"]}, "Did you mean 'batch'"),
        ({"restricted_partitions": ["condos"]}, "Did you mean 'condo'"),
        ({"approval_above": {"gpuz": 1}}, "Did you mean 'gpu'"),
        ({"notice": "soon"}, "notice: "),
        ({"notice": "2d", "horizon": "1d"}, "nothing could be booked"),
    ],
)
def test_a_rule_that_could_not_work_is_refused(site, rules, words):
    site.apply(PARTITIONS)
    assert words in site.refusal(ChangeBooking(cluster="hpc", **rules)).message


def test_rules_survive_export(site):
    site.apply(PARTITIONS + "    booking: {notice: 1h, approval_above: {gpus: 1}}\n")
    rule(site, restricted_partitions=["condo"])
    exported = site.call(ExportSite()).site
    assert exported["clusters"][0]["booking"] == {"notice": "1h", "approval_above": {"gpus": "1"}}
    assert site.apply(exported, prune=True) == []


@pytest.mark.parametrize(
    ("change", "code"),
    [
        (ChangeBooking(cluster="hpc", notice="3h"), "policy"),
        (ChangeAllocation(allocation="tides", start="+3h"), "term"),
        (ChangeMember(allocation="tides", user="ana", start="+3h"), "membership"),
    ],
)
def test_nothing_is_queued_for_an_opening_which_would_never_wake_it(site, change, code):
    site.call(change)
    refusal = site.refusal(asking(nodes=1, queue=True))
    assert (refusal.code, refusal.details["earliest_start"]) == (code, "2027-03-01T12:00:00Z")


def test_a_lease_that_waits_when_notice_is_brought_in_is_told_that_it_cannot_start(site):
    site.lease(nodes=5)
    waiting = site.lease(nodes=1, queue=True)
    rule(site, notice="3h")
    why = site.call(ExplainLease(lease=waiting.id))
    assert (why.reasons[0]["waiting_helps"], why.estimated_start) == (False, None)
