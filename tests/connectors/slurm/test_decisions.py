"""The connector's decisions that need no Slurm."""

import time
from types import SimpleNamespace

import pytest

from tenure.authority.connectors.accounts import names_on
from tenure.authority.connectors.entitlements import entitlements_on
from tenure.authority.records import find
from tenure.connectors.claims import Claim
from tenure.connectors.slurm import doctor
from tenure.connectors.slurm.charging import Cursor, charge, first_cursor
from tenure.connectors.slurm.commands import Slurm
from tenure.connectors.slurm.imported import AllWishes
from tenure.connectors.slurm.minutes import Gauge, limit_for
from tenure.connectors.slurm.reasons import cause_of
from tenure.connectors.slurm.running import Failed
from tenure.connectors.slurm.values import Job, Key, Observation
from tenure.connectors.slurm.wanted import Minutes
from tenure.contract.clusters import ShowCluster
from tenure.contract.leases import ReleaseLease
from tenure.contract.site import ExportSite
from tenure.contract.users import AddUser, ChangeUser
from tenure.core.times import DAY, seconds_of
from tenure.store.tables import clusters
from tests.jobs import poll, report, run
from tests.site import asking, at


def on_hpc(site, look):
    hpc = site.call(ShowCluster(cluster="hpc")).id
    return site.authority.read(lambda tx: look(tx, hpc))


def with_allocations(site, *entries):
    site.apply(f"projects: [{{name: ocean, pi: ana, allocations: [{', '.join(entries)}]}}]")
    records = on_hpc(site, entitlements_on)
    return records, {allocation.name: allocation for allocation in records.allocations}


def wishes(records, name):
    (allocation,) = (allocation for allocation in records.allocations if allocation.name == name)
    return AllWishes(records, ()).of(allocation, name)


def idle(limit=None, used=0):
    return Gauge(limit, used, running=0, width=0)


def test_granted_minutes_go_out_as_they_are_while_the_counters_agree():
    assert limit_for(Minutes(granted=1440, used=100), idle(limit=1441, used=101)) == 1440


def test_minutes_that_slurm_has_forgotten_do_not_come_back():
    assert limit_for(Minutes(granted=1440, used=1000), idle(limit=1440, used=500)) == 940


def test_the_budget_leaves_running_jobs_their_minutes():
    assert limit_for(Minutes(affordable=0), Gauge(None, used=50, running=70, width=2)) == 120


def test_a_limit_that_has_hardly_moved_is_not_rewritten():
    budget = Minutes(affordable=60_000)
    assert limit_for(budget, idle(limit=60_150, used=100)) == 60_150
    assert limit_for(budget, idle(limit=60_200, used=100)) == 60_100


def test_the_limit_of_an_unused_account_stands_still_while_pods_spend_its_budget():
    def limit(affordable, is_draining=True):
        return limit_for(Minutes(affordable=affordable, is_draining=is_draining), idle(60_000))

    assert (limit(59_999), limit(59_900), limit(60_001)) == (60_000, 59_900, 60_001)
    assert limit(59_999, is_draining=False) == 59_999


def test_memory_goes_out_in_mebibytes_and_a_model_counts_under_its_type_too(site):
    site.apply("""
        clusters:
          - name: hpc
            resources: [{name: ram, type: memory}, {name: a100, type: gpu, model: a100}]
    """)
    grants = "{hpc/ram: {amount: 2GiB, minutes: 10}, hpc/a100: {amount: 1}, hpc/gpu: {amount: 2}}"
    records, _ = with_allocations(site, f"{{name: big, grants: {grants}}}")
    wanted = wishes(records, "big").of_account()
    assert wanted.at_once == {"mem": 2048, "gres/gpu": 3, "gres/gpu:a100": 1}
    assert wanted.minutes == {"mem": Minutes(granted=10240)}


def test_a_members_cap_becomes_minutes_and_then_a_suspension(site):
    entry = "{name: tides, members: [{user: ana, cap: 8}]}"
    records, _ = with_allocations(site, entry)
    wanted = wishes(records, "tides").of_members("tides")[Key("tides", "ana")]
    assert (wanted.minutes["cpu"].within_cap, wanted.minutes["gres/gpu"].within_cap) == (480, 48)

    site.lease(nodes=1)
    site.advance(hours=1)
    records, _ = with_allocations(site, entry)
    members = wishes(records, "tides").of_members("tides")
    assert [wanted.is_suspended for wanted in members.values()] == [True, False]


def test_what_a_members_jobs_hold_counts_against_their_cap(site):
    entry = "{name: tides, members: [{user: ana, cap: 10}]}"
    with_allocations(site, entry)
    poll(site, run(start=at(9), hours=0, cpus=6, state="RUNNING", time_limit=3600))

    wanted = wishes(on_hpc(site, entitlements_on), "tides").of_members("tides")[Key("tides", "ana")]
    assert (wanted.minutes["gres/gpu"].within_cap, wanted.is_suspended) == (24, False)
    assert "Cap of ana in tides" in site.refusal(asking(nodes=1)).message
    assert site.lease(nodes=1, duration="30m").held == 4


def test_a_name_that_was_derived_from_an_email_address_is_no_login(site):
    site.call(AddUser(email="jsmith@elsewhere.example"))
    records, allocations = with_allocations(site, "{name: tides, members: [jsmith]}")
    assert [member.login for member in allocations["tides"].members] == ["ana", "ben"]
    (note,) = wishes(records, "tides").shortcomings(records.resource_names)
    assert note.startswith("Membership of jsmith in tides: no login on this cluster.")
    assert site.call(ExportSite()).site["users"][-1]["name_is_login"] is False

    site.call(ChangeUser(user="jsmith", logins={"hpc": "js42"}))
    assert on_hpc(site, entitlements_on).allocations[0].members[-1].login == "js42"


def test_a_refusal_says_that_slurm_leases_are_whole_nodes(site):
    site.apply("clusters: [{name: hpc, connector: {kind: slurm}}]")
    with_allocations(site, "{name: tides, grants: {hpc/gpu: {amount: 1}}}")
    message = site.refusal(asking(gpus=1)).message
    assert "2 asked > 1" in message
    assert "holds whole nodes" in message


def test_a_name_that_is_another_users_login_gets_no_association(site):
    site.apply("users: [{name: cho, logins: {hpc: dee}}]")
    site.apply("users: [dee]")
    _, allocations = with_allocations(site, "{name: tides, members: [dee]}")
    assert [member.login for member in allocations["tides"].members] == ["ana", "ben"]


def test_accounts_get_safe_names_that_differ(site):
    names = ("Sea.Ice", "sea-ice", "root", "tenure", "2027")
    entries = (f"{{name: '{name}', grants: {{hpc/cpu: {{}}}}}}" for name in names)
    records, allocations = with_allocations(site, *entries)
    chosen = on_hpc(site, names_on).choose(records.allocations, "tenure")
    accounts = [chosen[allocations[name].id] for name in names]
    assert accounts == ["sea-ice-2", "sea-ice", "a-root", "tenure-2", "a-2027"]


@pytest.mark.parametrize("name", ["a,b", "p[1-2]", "x' y", "-i", "a=b", ""])
def test_a_name_that_slurm_would_read_as_syntax_is_never_sent(name, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(Failed, match="safely"):
        Slurm("lab").set_default_account([name], "tides")


def test_the_first_polls_after_a_long_silence_all_reach_back_to_before_it():
    after_a_day = Cursor(settled=0, latest=600, running={}).advanced(86_400)
    assert after_a_day.advanced(86_700).settled == 600
    assert after_a_day.advanced(87_000).settled == 86_400


def test_the_first_poll_goes_on_from_where_the_imported_history_ends(site):
    def days_back(now):
        return (now - on_hpc(site, lambda tx, hpc: first_cursor(tx, hpc, now)).settled) / DAY

    ended = seconds_of(at(1))
    assert days_back(ended) == 1
    report(site, run(hours=1))
    assert [days_back(ended + days * DAY) for days in (0, 5, 400)] == [1, 6, 31]


def test_a_server_whose_clock_is_ahead_misses_no_job(site, monkeypatch):
    site.apply("clusters: [{name: hpc, connector: {kind: slurm}}]")
    hpc, history = site.authority.read(lambda tx: find(tx, clusters, "hpc")), []
    slurm = SimpleNamespace(runs=lambda since: [job for job in history if job.end >= since])
    monkeypatch.setattr(time, "time", lambda: site.clock() + DAY)
    for hour in (9, 10, 11):
        site.advance(hours=1)
        history.append(run(str(hour), start=at(hour)))
        with Claim.take(site.authority, hpc.id) as claim:
            charge(site.authority, slurm, claim, hpc, set())
    assert site.balance().charged == 3


def test_running_jobs_hold_nothing_once_no_connector_will_report_their_ends(site):
    site.apply("clusters: [{name: hpc, connector: {kind: slurm}}]")
    poll(site, *(run(id_, state="RUNNING", time_limit=7200) for id_ in "12"))
    site.apply("clusters: [{name: hpc, connector: {kind: slurm, mode: observe}}]")
    assert site.balance().held == 2
    site.apply("clusters: [{name: hpc, connector: null}]")
    assert (site.balance().charged, site.balance().held) == (2, 0)


def test_a_job_in_a_lease_pays_only_for_nodes_and_seconds_that_the_lease_did_not(site):
    lease = site.lease(nodes=2, duration="2h")
    site.advance(hours=1)
    site.call(ReleaseLease(lease=lease.id, nodes=["n2"]))
    site.advance(hours=2)
    job = run(start=at(9), hours=2.5, cpus=16, reservation=f"tenure-{lease.id}", nodes="n[1-2]")
    n2_after_its_release, both_after_the_end, n1_while_being_stopped = 8 * 1, 16 * 0.5, 8 * 5 / 60
    assert float(report(site, job).charged) == pytest.approx(
        n2_after_its_release + both_after_the_end - n1_while_being_stopped
    )


@pytest.mark.parametrize(
    ("reason", "words", "waiting_helps"),
    [
        ("Priority", "higher priority are ahead of it in the partition cpu", True),
        ("DependencyNeverSatisfied", "afterok:7, which can no longer happen", False),
        (
            "QOSMaxJobsPerUserLimit",
            "QOS normal has reached its limit on running jobs for each",
            True,
        ),
        ("MaxCpuPerAccount", "QOS normal has reached its limit on CPUs for each account", True),
        ("AssocMaxGRESPerNode", "limits the GPUs or other devices of one node", False),
        ("QOSGrpBillingMinutes", "run out of minutes of billing units", False),
        ("AssocGrpCPURunMinutesLimit", "limit on minutes of CPUs", True),
        ("QOSMinMemory", "requires more memory", False),
        ("Reservation tenure-L1 was deleted", "has ended or is gone", False),
        ("SomethingNew", "Slurm says: SomethingNew.", True),
    ],
)
def test_slurms_reasons_are_put_in_plain_words(site, reason, words, waiting_helps):
    job = Job(*[""] * len(Job._fields))._replace(
        partitions=["cpu"], qos="normal", dependency="afterok:7", reason=reason
    )
    nothing = Observation(*[{}] * len(Observation._fields))
    cause = cause_of(job, nothing, on_hpc(site, entitlements_on))
    assert words in cause.message
    assert cause.waiting_helps == waiting_helps


def test_doctor_objects_to_slurms_default_settings():
    assert doctor.enforcement({"AccountingStorageEnforce": "none"}).result == "problem"
    unsafe = doctor.enforcement({"AccountingStorageEnforce": "associations,limits"})
    assert "killed" in unsafe.message
    assert "PriorityDecayHalfLife=0" in doctor.decay({"PriorityDecayHalfLife": "7-00:00:00"}).remedy
