import pytest

from tenure.contract.allocations import ChangeAllocation, ListAllocations
from tenure.contract.clusters import ShowCluster
from tenure.contract.members import ListMembers
from tenure.contract.resources import ListRates
from tenure.contract.site import ApplySite, ExportSite, ListJournal
from tenure.contract.users import ListUsers
from tenure.core.refusal import Refusal
from tenure.formats.documents import dump_yaml, load_yaml
from tests.site import SMALL_SITE, Site, asking, at

EVERYTHING = """
timezone: Europe/Zurich
clusters:
  - name: hpc
    timezone: UTC
    nodes:
      - {names: "n[01-04]", cpus: 8, memory: 32GiB}
      - {names: g1, cpus: 8, memory: 1TiB, gpus: {a100: 2, t4: 1}, features: [fast]}
    partitions: {batch: "n[01-04]", gpu: g1}
    default_partition: batch
    resources:
      - {name: cpu, type: cpu, partition: batch, rate: 0.5}
      - {name: gpu-cpu, type: cpu, partition: gpu, rate: 2}
      - {name: a100, type: gpu, model: a100, rate: 30}
      - {name: gpu, type: gpu, rate: 10}
      - name: memory
        type: memory
        rates:
          - {rate: 0, end: 2027-06-30}
          - {rate: 0.000125, start: "2027-07-01 06:30"}
users:
  - {name: ana, email: ana@example.org, full_name: Ana, admin: true}
  - {name: ben, active: false}
  - cho
quota:
  org:
    name: root
    max: {cpu: 24, memory: 1TiB}
    default: others
    children: [{name: earth, guaranteed: {cpu: 8}, max: {cpu: 16}}, {name: others}]
projects:
  - name: ocean
    title: "Tides: =high & <low>"
    pi: ana
    managers: [cho]
    allocations:
      - name: tides
        service_units: 1000.000001
        start: 2027-01-01
        end: 2027-12-31
        grants:
          hpc/cpu: {amount: 31.5, minutes: 60000}
          hpc/memory: {amount: 2TiB}
        members:
          - ana
          - {user: cho, cap: 10, end: 2027-06-30, overrides: {hpc/cpu: {amount: 4}}}
        quota: {org: earth}
      - name: waves
        grants: {hpc/cpu: null, hpc/memory: {}, hpc/gpu-cpu: {}, hpc/gpu: {}, hpc/a100: {}}
        members: [cho]
"""


def refusal_of(site, description, **options):
    with pytest.raises(Refusal) as caught:
        site.apply(description, **options)
    return caught.value


def actions(changes):
    return [f"{change.action} {change.subject}" for change in changes]


def test_a_file_or_its_export_applied_again_changes_nothing(blank_site, new_location):
    blank_site.apply(EVERYTHING)
    exported = blank_site.call(ExportSite()).site
    journal = blank_site.all(ListJournal())
    assert blank_site.apply(EVERYTHING, prune=True) == []
    assert blank_site.apply(dump_yaml(exported), prune=True) == []
    assert blank_site.all(ListJournal()) == journal

    copy = Site(new_location())
    copy.apply(dump_yaml(exported))
    assert copy.call(ExportSite()).site == exported
    assert copy.balance("tides").end == blank_site.balance("tides").end
    copy.close()


def test_a_bare_end_date_includes_that_day_in_the_sites_zone(blank_site):
    blank_site.apply(EVERYTHING)
    assert blank_site.balance("tides").end.isoformat() == "2027-12-31T23:00:00+00:00"


def test_a_dry_run_lists_the_changes_that_applying_then_makes(blank_site):
    planned = blank_site.apply(EVERYTHING, dry_run=True)
    assert blank_site.all(ListAllocations()) == []
    assert blank_site.apply(EVERYTHING) == planned


def test_a_fault_anywhere_in_the_file_leaves_nothing_applied(site):
    before = site.call(ExportSite())
    faulty = SMALL_SITE.replace("rate: 1}", "rate: 7}").replace("members: [cho]", "members: [chou]")
    refusal = refusal_of(site, faulty)
    assert refusal.code == "invalid"
    assert refusal.message == (
        "project cells: allocation yeast: member chou: There is no user 'chou'. Did you mean 'cho'?"
    )
    assert site.call(ExportSite()) == before
    assert site.lease(cpus=1).price == 1


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("service_units: 100\n", "service_unit: 100\n", "Did you mean 'service_units'?"),
        ("service_units: 100\n", "service_units: -1\n", "cannot be negative"),
        ("name: yeast", "name: tides", "allocation tides is listed 2 times"),
        ("end: 2027-12-31", "end: 03/04/2027", "either way round"),
        ("end: 2027-12-31", "quota: {org: x}", "no quota tree 'org'"),
        ("hpc/gpu: {}", "hpc/gpus: {}", "Did you mean 'hpc/gpu'?"),
        ("memory: 32GiB", "memory: 32", "needs a unit"),
        ("users:", "timezone: Mars\nusers:", "not a time zone"),
    ],
)
def test_a_slip_is_named(site, old, new, complaint):
    refusal = refusal_of(site, SMALL_SITE.replace(old, new))
    assert (refusal.code, complaint in refusal.message) == ("invalid", True), refusal.message


def test_nothing_is_removed_without_prune_and_never_an_administrator(site):
    smaller = load_yaml(SMALL_SITE.replace("n[1-4]", "n[1-3]").replace("ana, ben", "ana"))
    del smaller["projects"][1]
    assert site.apply(smaller) == []
    smaller["clusters"][0]["nodes"][0]["cpus"] = 16
    assert actions(site.apply(smaller)) == ["cluster.import hpc"]
    assert site.call(ShowCluster(cluster="hpc")).cpus == 3 * 16 + 8 + 8

    assert {"member.remove ben in tides", "project.remove cells"} < set(
        actions(site.apply(smaller, prune=True))
    )
    assert site.call(ShowCluster(cluster="hpc")).nodes == 4
    assert [user.name for user in site.all(ListUsers())] == ["admin", "ana", "cho"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("n[1-4]", "n[2-4]"),
        ("members: [ana, ben]", "members: [ana]"),
        ("hpc/cpu: {}, hpc/gpu: {}", "hpc/gpu: {}"),
        ("name: tides", "name: currents"),
        ("end: 2027-12-31", "end: 2027-03-01 09:30"),
    ],
)
def test_pruning_what_an_open_lease_needs_is_refused_naming_it(site, old, new):
    lease = site.lease(user="ben", nodes=1)
    refusal = refusal_of(site, SMALL_SITE.replace(old, new), prune=True)
    assert (refusal.code, refusal.details["needed_by"]) == ("conflict", [lease.id])
    assert site.show(lease) == lease
    assert len(site.all(ListMembers(allocation="tides"))) == 2


def test_a_changed_rate_starts_now_and_leaves_the_past_alone(site):
    lease = site.lease(cpus=1, duration="2h")
    site.advance(hours=1)
    site.apply(SMALL_SITE.replace("rate: 1}", "rate: 3}"))
    rates = site.all(ListRates(resource="hpc/cpu"))
    assert [(rate.rate, rate.start) for rate in rates] == [(1, None), (3, at(10))]
    assert (site.show(lease).price, site.lease(cpus=1).price) == (2, 3)


def test_only_a_changed_figure_moves_money_and_a_raise_never_withdraws(site):
    site.lease(nodes=1)
    (change,) = site.apply(SMALL_SITE.replace("service_units: 1000", "service_units: 1500"))
    assert change.details == {"service_units": {"from": "1000", "to": "1500"}}
    assert site.balance().available == 1492
    site.apply(SMALL_SITE)
    assert site.balance().granted == 1000

    site.call(ChangeAllocation(allocation="tides", service_units=5000))
    assert site.apply(SMALL_SITE) == []
    raised = SMALL_SITE.replace("service_units: 1000", "service_units: 1100")
    assert "Write the whole budget: 5,000 SU or more" in refusal_of(site, raised).message
    assert site.apply(dump_yaml(site.call(ExportSite()).site)) == []
    assert site.balance().granted == 5000


def test_a_type_or_partition_that_no_node_has_is_warned_of(blank_site):
    slipped = SMALL_SITE.replace("type: gpu", "type: gpuu").replace("rate: 1}", "partition: x}")
    document = load_yaml(slipped + "quota: {org: {name: root, max: {cpuu: 3}}}")
    assert blank_site.call(ApplySite(site=document)).warnings == [
        "The resource hpc/cpu is for 'x', a partition with no nodes.",
        "The quota node org/root counts 'cpuu', which no node has. Did you mean 'cpu'?",
        "The resource hpc/gpu counts 'gpuu', which no node has. Did you mean 'gpu'?",
    ]


def test_a_lease_is_charged_in_its_partition_and_by_gpu_model(blank_site):
    blank_site.apply(EVERYTHING)
    on_default = blank_site.lease(user="cho", allocation="waves", cpus=2)
    assert (on_default.partition, on_default.price) == ("batch", 1)
    with_gpus = blank_site.lease(user="cho", allocation="waves", nodes=1, partition="gpu")
    assert with_gpus.price == 8 * 2 + 2 * 30 + 10
    refusal = blank_site.refusal(asking(gpus=1, cpus=1, start="+2h"))
    assert (refusal.code, refusal.details["resource"]) == ("grant", "hpc/gpu-cpu")


def test_a_quota_max_binds_over_time_at_every_ancestor(blank_site):
    blank_site.apply(EVERYTHING)
    blank_site.lease(nodes=1, start="+1h")
    blank_site.lease(user="cho", allocation="waves", nodes=2, duration="2h")

    at_leaf = blank_site.refusal(asking(nodes=3, start="+5h"))
    at_root = blank_site.refusal(asking(nodes=1, duration="2h"))

    assert (at_leaf.code, at_leaf.details["fits"]) == ("quota", {"nodes": 2})
    assert "cpu quota of org/root: 24 in use + 8 asked > 24." in at_root.message
    assert at_root.details["earliest_start"] == "2027-03-01T11:00:00Z"
    assert blank_site.lease(nodes=1).state == "active"


def test_a_quota_leaf_stays_without_prune_and_cannot_go_while_it_is_used(blank_site):
    blank_site.apply(EVERYTHING)
    lease = blank_site.lease(user="cho", allocation="waves", nodes=1)
    document = load_yaml(EVERYTHING)
    root = document["quota"]["org"]
    del root["default"], root["children"][1]
    assert actions(blank_site.apply(document)) == ["quota.change org/root"]
    refusal = blank_site.refusal(ApplySite.parse({"site": document, "prune": True}))
    assert refusal.details["needed_by"] == [lease.id]
