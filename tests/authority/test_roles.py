"""Every operation against every role. An operation that is missing here fails the first test."""

import pytest

import tenure as t
from tenure.contract import all_operations
from tenure.contract.adoption import ImportSlurmFiles
from tenure.contract.capacity import ShowCapacity
from tenure.contract.clusters import ListNodeKinds
from tenure.contract.occupancy import ShowOccupancy
from tenure.contract.old_records import ImportProjects
from tenure.contract.outlooks import ListOutlooks, ShowOutlook
from tenure.contract.people import ListPeople, RemoveLeaver
from tenure.contract.usage import RecordJobs, TotalUsage
from tenure.core.refusal import Refusal
from tenure.formats.node_groups import graph_of

# Least powerful first. Each is a user of that name; the outsider is PI of another project.
ROLES = ("outsider", "member", "holder", "manager", "pi", "admin")

SITE = """
clusters:
  - name: hpc
    nodes: [{names: "n[1-4]", cpus: 8}]
    resources: [{name: cpu, type: cpu, rate: 1}, {name: gpu, type: gpu}, {name: spare, type: disk}]
  - name: empty
users: [outsider, member, holder, manager, pi, newcomer]
projects:
  - name: ocean
    pi: pi
    managers: [manager]
    allocations:
      - name: tides
        service_units: 1000
        grants: {hpc/cpu: {}, hpc/gpu: {}}
        members: [holder, {user: member, overrides: {hpc/cpu: {amount: 8}}}]
      - {name: unused, service_units: 10}
  - {name: cells, pi: outsider, allocations: [{name: yeast, members: [outsider]}]}
  - {name: dormant, pi: outsider}
"""
GRAPH = graph_of([{"names": "n[1-5]", "cpus": 8}]).to_document()
TIDES = {"allocation": "tides"}
MEMBER = {**TIDES, "user": "member"}
# These stand for ids that only the site can tell.
PENDING, HOLDERS_TOKEN = "the pending request", "a token of the holder's"
A_WINDOW = "a maintenance window"
HOLDERS_SLICE = "a slice of the holder's"
A_SLICE = {**TIDES, "user": "holder", "duration": "1h", "machines": [{"name": "a", "cpus": 1}]}
AN_HOUR = {**TIDES, "cpus": 1, "duration": "1h"}


def from_role(least):
    return ROLES[ROLES.index(least) :]


ALLOWED = {
    from_role("outsider"): [
        t.WhoAmI(),
        t.ListUsers(),
        t.ListTokens(),
        t.ListProjects(),
        t.ListAllocations(),
        t.ListLeases(),
        t.ListSlices(),
        t.ListJournal(),
        t.ListClusters(),
        t.ShowCluster(cluster="hpc"),
        t.ShowCalendar(cluster="hpc"),
        ShowOccupancy(cluster="hpc"),
        ListNodeKinds(cluster="hpc"),
        ListOutlooks(),
        t.ListResources(),
        t.ShowResource(resource="hpc/cpu"),
        t.ListRates(),
        t.ListQueue(),
        t.ListMaintenance(),
        t.ListDelegations(),
        t.ShowBooking(cluster="hpc"),
        t.ShowQuota(),
        t.ListBalances(),
        t.SummarizeUsage(),
        t.ListStatements(),
        t.ListRequests(),
        t.ListJobs(),
        t.ListAccounts(),
        t.ListUsages(),
        t.ExplainJob(job="1"),
        t.ExplainPendingJobs(),
    ],
    from_role("member"): [
        t.ShowDelegation(delegation="lent"),
        t.ShowUser(user="holder"),
        t.ShowProject(project="ocean"),
        t.ShowAllocation(**TIDES),
        t.ListGrants(**TIDES),
        t.ShowGrant(**TIDES, resource="hpc/cpu"),
        t.ListMembers(**TIDES),
        t.ShowMember(**MEMBER),
        t.ShowLease(lease="held"),
        t.ShowSlice(slice=HOLDERS_SLICE),
        t.ShowPlacement(lease="held"),
        t.ExplainLease(lease="held"),
        t.ListLedger(**TIDES),
        t.ShowBalance(**TIDES),
        ShowOutlook(**TIDES),
        ListPeople(**TIDES),
        t.ShowStatement(**TIDES),
        TotalUsage(**TIDES),
        t.ShowUsage(usage="posted"),
        t.ShowRequest(request=PENDING),
    ],
    from_role("holder"): [
        t.RedeemLease(lease="held"),
        t.RequestLease(**AN_HOUR, user="holder", reason="A deadline"),
        t.CreateLease(**AN_HOUR, user="holder"),
        t.ExtendLease(lease="held", by="1h"),
        t.GrowLease(lease="held", cpus=1),
        t.ModifyLease(lease="held", cpus=2),
        t.RunAction(lease="held", action="reboot"),
        t.ListHandlerRuns(lease="held"),
        t.ReleaseLease(lease="held"),
        t.CreateSlice(**A_SLICE),
        t.RedeemSlice(slice=HOLDERS_SLICE),
        t.ExtendSlice(slice=HOLDERS_SLICE, by="1h"),
        t.ReleaseSlice(slice=HOLDERS_SLICE),
    ],
    ("holder", "admin"): [
        t.CreateToken(user="holder"),
        t.RevokeToken(token=HOLDERS_TOKEN),
        t.CreateLoginLink(user="holder", server="https://tenure.example.org"),
        t.SignOut(user="holder"),
        t.ShowSshKeys(user="holder"),
        t.SetSshKeys(user="holder", public_keys=["ssh-ed25519 AAAAC3Nz"]),
    ],
    from_role("manager"): [
        t.ClaimDelegation(delegation="lent"),
        t.ChangeProject(project="ocean", title="Seas", add_managers=["newcomer"]),
        t.RemoveFromProject(project="ocean", user="member"),
        t.AddMember(**TIDES, user="newcomer"),
        t.ChangeMember(**MEMBER, cap=5),
        t.RemoveMember(**MEMBER),
        RemoveLeaver(user="member", dry_run=True),
        t.SetOverride(**MEMBER, resource="hpc/gpu", amount=1),
        t.RemoveOverride(**MEMBER, resource="hpc/cpu"),
        t.ImportMembers(**TIDES, people=[{"row": 1, "login": "newcomer"}]),
        t.RequestAllocation(project="ocean", name="waves", service_units=1, reason="More work"),
        t.RequestChange(allocation="unused", more=1, reason="More work"),
        t.WithdrawRequest(request=PENDING),
    ],
    from_role("admin"): [
        t.ChangeBooking(cluster="hpc", notice="1h"),
        t.AddMaintenance(cluster="hpc"),
        t.ChangeMaintenance(window=A_WINDOW, duration="1h"),
        t.RemoveMaintenance(window=A_WINDOW),
        t.OfferDelegation(name="more", cluster="hpc", **TIDES, caps=[{"on": "n1"}]),
        t.ReclaimDelegation(delegation="lent"),
        t.RemoveDelegation(delegation="lent"),
        t.ApplySite(site={}),
        ShowCapacity(),
        t.ExportSite(),
        t.CheckSite(),
        t.AddUser(name="another"),
        t.ChangeUser(user="pi", admin=True),
        t.RemoveUser(user="newcomer"),
        t.AddProject(name="another", pi="pi"),
        t.ChangeProject(project="ocean", pi="manager"),
        t.RemoveProject(project="dormant"),
        t.AddAllocation(project="ocean", service_units=1),
        t.ChangeAllocation(**TIDES, service_units=2000),
        t.RemoveAllocation(allocation="unused"),
        t.AddGrant(**TIDES, resource="hpc/spare"),
        t.ChangeGrant(**TIDES, resource="hpc/cpu", amount=99),
        t.RemoveGrant(**TIDES, resource="hpc/gpu"),
        t.AddResource(cluster="hpc", name="memory", type="memory"),
        t.ChangeResource(resource="hpc/spare", name="scratch"),
        t.RemoveResource(resource="hpc/spare"),
        t.AddRate(resource="hpc/cpu", rate=0),
        t.RemoveRate(rate="later"),
        t.AddCluster(name="another"),
        t.ChangeCluster(cluster="hpc", name="big"),
        t.RemoveCluster(cluster="empty"),
        t.ImportCluster(cluster="hpc", graph=GRAPH),
        t.AttachHardware(cluster="hpc", graph=GRAPH),
        t.DetachHardware(cluster="hpc", nodes="n4"),
        t.ListQuarantine(),
        t.LiftQuarantine(lease="held"),
        t.MarkDown(cluster="hpc", nodes="n4"),
        t.MarkUp(cluster="hpc", nodes="n4"),
        t.CreateLease(**AN_HOUR, user="holder", beyond_quota=True),
        t.ImportMembers(**TIDES, people=[{"row": 1, "login": "stranger"}], add_users=True),
        ImportProjects(rows=[{"row": 1, "account": "tides", "title": "Seas"}]),
        t.ListMemberGroups(),
        t.ApproveRequest(request=PENDING),
        t.DenyRequest(request=PENDING, reason="No room"),
        t.Deposit(**TIDES, amount=1),
        t.Transfer(source="unused", target="tides", amount=1),
        t.CorrectCharges(**TIDES, amount=-1, reason="Outage"),
        t.RefundJobs(cluster="hpc", start="-1d", end="now", reason="Outage"),
        RecordJobs(cluster="hpc", runs=[]),
        t.MapAccount(cluster="hpc", account="another", **TIDES),
        t.UnmapAccount(cluster="hpc", account="old"),
        t.ListUnknownAccounts(),
        t.PostUsage(**TIDES, amount=1),
        t.RemoveUsage(usage="posted"),
        t.ImportQuota(trees={"org": {"name": "root"}}),
        t.TrimQuota(),
        t.ShowStatus(),
        t.Diagnose(),
        t.PlanSlurm(cluster="hpc"),
        t.CompareUsage(cluster="hpc"),
        t.ApplySlurm(cluster="hpc"),
        t.ImportSlurm(cluster="hpc"),
        ImportSlurmFiles(cluster="hpc", associations="Account - 'waves'"),
    ],
}
WITHOUT_CONNECTOR = {
    t.RunAction: "not_found",
    t.LiftQuarantine: "conflict",
    t.PlanSlurm: "invalid",
    t.CompareUsage: "invalid",
    t.ApplySlurm: "invalid",
    t.Diagnose: "conflict",
    t.ImportSlurm: "conflict",
    t.ExplainPendingJobs: "conflict",
    t.ExplainJob: "not_found",
}
CASES = [
    pytest.param(operation, roles, id=type(operation).__name__)
    for roles, operations in ALLOWED.items()
    for operation in operations
]


@pytest.fixture
def site(blank_site):
    blank_site.apply(SITE)
    blank_site.call(t.CreateLease(**AN_HOUR, user="holder", id="held"))
    blank_site.call(t.AddRate(resource="hpc/cpu", rate=2, start="+1d", id="later"))
    blank_site.call(t.PostUsage(**TIDES, amount=1, id="posted"))
    blank_site.call(t.MapAccount(cluster="hpc", account="old", **TIDES))
    lent = {"cluster": "hpc", "allocation": "unused", "caps": [{"on": "n4"}]}
    blank_site.call(t.OfferDelegation(name="lent", **lent))
    for role in ROLES:
        blank_site.token(role)
    return blank_site


def code_for(site, operation, token):
    try:
        site.authority.call(operation, token)
    except Refusal as refusal:
        return refusal.code
    return None


def with_real_ids(site, operation):
    ids = {}
    if "token" in dict(operation):
        ids["token"] = site.call(t.CreateToken(user="holder")).id
    if "slice" in dict(operation):
        ids["slice"] = site.call(t.CreateSlice(**A_SLICE)).id
    if "window" in dict(operation):
        ids["window"] = site.call(t.AddMaintenance(cluster="empty")).id
    if "request" in dict(operation):
        ids["request"] = site.call(t.RequestChange(**TIDES, more=1, reason="More work")).id
    return operation.model_copy(update=ids)


def test_every_operation_has_a_case():
    assert {type(case.values[0]) for case in CASES} == set(all_operations())


@pytest.mark.parametrize(("operation", "allowed"), CASES)
def test_only_these_roles_may(site, operation, allowed):
    operation = with_real_ids(site, operation)
    last_entry = t.ListJournal(order="newest", limit=1)
    before = site.call(last_entry)

    assert code_for(site, operation, "not-a-token") == "unauthenticated"
    for role in set(ROLES) - set(allowed):
        assert code_for(site, operation, site.token(role)) == "forbidden", role
    assert site.call(last_entry) == before

    # After the first has done it, the others may find it done.
    first = WITHOUT_CONNECTOR.get(type(operation))
    assert code_for(site, operation, site.token(allowed[0])) == first
    for role in allowed[1:]:
        assert code_for(site, operation, site.token(role)) in (None, "conflict", "not_found"), role


def test_lists_show_only_ones_own_projects(site):
    def seen(listing, field, by):
        return {getattr(row, field) for row in site.all(listing, by=by)}

    assert seen(t.ListProjects(), "name", "member") == {"ocean"}
    assert seen(t.ListAllocations(), "name", "outsider") == {"yeast"}
    assert seen(t.ListAllocations(project="ocean"), "name", "outsider") == set()
    assert seen(t.ListUsers(), "name", "outsider") == {"outsider"}
    assert seen(t.ListUsers(), "name", "member") == {"member", "holder", "manager", "pi"}
    assert seen(t.ListTokens(), "user", "pi") == {"pi"}
    assert seen(t.ListLeases(), "id", "member") == {"held"}
    assert seen(t.ListLeases(all=True, user="holder"), "id", "outsider") == set()
    assert "held" in seen(t.ListJournal(), "subject", "member")
    assert seen(t.ListJournal(lease="held"), "subject", "outsider") == set()


def test_a_pi_leases_as_themselves_only_if_they_are_a_member(site):
    assert site.refusal(t.CreateLease(**AN_HOUR), by="pi").code == "membership"


def test_a_token_stops_working_when_revoked_expired_or_its_user_is_inactive(site):
    revoked, expiring = (site.call(t.CreateToken(user="pi", expires="+1h")) for _ in range(2))
    write = t.ChangeProject(project="ocean", title="Seas")
    assert [code_for(site, write, token.token) for token in (revoked, expiring)] == [None, None]

    site.call(t.RevokeToken(token=revoked.id))
    assert code_for(site, write, revoked.token) == "unauthenticated"
    site.advance(hours=1)
    assert code_for(site, write, expiring.token) == "unauthenticated"
    site.call(t.ChangeUser(user="pi", active=False))
    assert code_for(site, t.WhoAmI(), site.token("pi")) == "unauthenticated"


def test_a_token_cannot_make_one_that_outlives_it(site):
    brief = site.call(t.CreateToken(user="pi", expires="+1h"))
    assert site.authority.call(t.CreateToken(user="pi"), brief.token).expires == brief.expires


def test_a_member_stops_seeing_a_project_when_their_membership_ends(site):
    site.call(t.ChangeMember(**MEMBER, end="+1h"))
    assert site.call(t.ShowAllocation(**TIDES), by="member").name == "tides"
    site.advance(hours=1)
    assert site.refusal(t.ShowAllocation(**TIDES), by="member").code == "forbidden"
    assert site.all(t.ListLeases(all=True), by="member") == []


def test_the_last_administrator_stays(site):
    assert site.refusal(t.ChangeUser(user="admin", admin=False)).code == "conflict"
    assert site.refusal(t.RemoveUser(user="admin")).code == "conflict"
