from datetime import timedelta
from decimal import Decimal

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tenure.contract.allocations import AddAllocation, ChangeAllocation, RemoveAllocation
from tenure.contract.clusters import AddCluster, ChangeCluster
from tenure.contract.members import ChangeMember, RemoveMember
from tenure.contract.money import ListLedger
from tenure.contract.outlooks import ShowOutlook
from tenure.contract.reports import ShowStatement
from tenure.contract.resources import AddRate, AddResource
from tenure.contract.site import ListJournal
from tenure.contract.usage import ListJobs, ListUnknownAccounts, MapAccount, RecordJobs
from tenure.contract.users import RemoveUser
from tenure.core.amounts import GIB
from tenure.core.times import HOUR, moment
from tenure.store.tables import ledger
from tenure.store.tables.usage import jobs
from tests.jobs import poll, report, run
from tests.site import asking, at


def test_a_cancelled_job_is_not_billed_twice_for_its_last_stretch(site):
    assert report(site, run(cpus=4, state="RUNNING")).charged == 4
    cancelled = run(cpus=4, hours=1.5, state="CANCELLED")
    assert report(site, cancelled).updated == 1
    journal = site.all(ListJournal())
    again = report(site, cancelled, run(cpus=4, state="RUNNING"))
    assert (again.new, again.updated, site.balance().charged) == (0, 0, 6)
    assert site.all(ListJournal()) == journal


def test_every_run_of_a_requeued_job_is_charged(site):
    report(
        site,
        run(hours=1, state="REQUEUED"),
        run(hours=2, state="REQUEUED", start=at(1)),
        run(hours=3, start=at(3)),
    )
    assert [job.charged for job in site.all(ListJobs(job="1"))] == [3, 2, 1]
    assert site.balance().charged == 6


def test_a_resized_job_pays_for_each_size_while_it_had_it(site):
    before = run(cpus=8, state="RESIZING")
    report(site, before, run(cpus=2, hours=3, submit=before.end))
    assert site.balance().charged == 8 + 2 * 2


def test_a_job_shown_running_for_too_long_gets_the_difference_back(site):
    report(site, run(hours=5, state="RUNNING"))
    assert report(site, run(hours=2)).charged == -3
    taken_back = site.all(ListLedger(allocation="tides"))[0]
    assert (taken_back.start, taken_back.end, taken_back.job) == (at(2), at(5), "1")


def test_an_array_task_is_found_by_either_of_its_ids(site):
    report(site, run("15_2"))
    report(site, run("17", label="15_2"))
    report(site, run("17"), run("15_2"))
    assert [(job.id, job.label) for job in site.all(ListJobs())] == [("17", "15_2")]
    assert site.balance().charged == 1


def test_a_report_with_more_columns_reprices_the_job(site):
    report(site, run())
    assert report(site, run(more={"gpu": 2})).charged == 20


def test_rates_go_by_partition_qos_gpu_model_memory_and_billing(site):
    for name, fields in {
        "urgent": {"type": "cpu", "qos": "urgent", "rate": 3},
        "debug": {"type": "cpu", "partition": "debug", "rate": 0},
        "a100": {"type": "gpu", "model": "a100", "rate": 50},
        "memory": {"type": "memory", "rate": "0.25"},
        "billing": {"type": "billing", "rate": 2},
    }.items():
        site.call(AddResource(cluster="hpc", name=name, **fields))
    assert report(site, run("1", qos="urgent")).charged == 3
    assert report(site, run("2", partition="debug")).charged == 0
    assert report(site, run("3", more={"gpu": 3}, models={"gpu": {"a100": 1}})).charged == 71
    assert report(site, run("4", more={"memory": 8 * GIB, "billing": 5})).charged == 13


def test_a_charge_is_split_where_the_rate_changes_and_then_keeps_its_price(site):
    site.call(AddRate(resource="hpc/cpu", rate=5, start="2027-03-01 01:00"))
    assert report(site, run(hours=3), run("2"), run("3", start=at(1))).charged == 11 + 1 + 5
    site.call(AddRate(resource="hpc/cpu", rate=99, start="2027-03-01 02:00"))
    assert report(site, run(hours=3)).charged == 0


def test_time_before_an_allocation_began_is_recorded_and_not_charged(site):
    site.call(ChangeAllocation(allocation="tides", start="2027-03-01 02:00"))
    recorded = report(site, run("1"), run("2", state="RUNNING"))
    assert (recorded.new, recorded.before_start, recorded.charged) == (2, 2, 0)
    assert report(site, run("2", hours=5)).charged == 3


def test_the_job_of_someone_who_has_left_is_charged_in_their_name(site):
    site.call(RemoveMember(allocation="tides", user="ana"))
    site.call(RemoveUser(user="ben"))
    report(site, run("1"), run("2", user="ben", hours=2))
    lines = site.call(ShowStatement(allocation="tides")).lines
    assert [(line.user, line.amount) for line in lines[1:]] == [("ana", 1), ("ben", 2)]


def test_jobs_count_toward_a_members_cap(site):
    site.call(ChangeMember(allocation="tides", user="ana", cap=10))
    report(site, run(cpus=3))
    assert site.refusal(asking(nodes=1)).code == "budget"


def test_what_is_shown_as_left_of_a_cap_allows_for_running_jobs(site):
    site.call(ChangeMember(allocation="tides", user="ana", cap=1000))
    poll(site, run(state="RUNNING", time_limit=10 * HOUR))
    balance = site.balance()
    left = site.call(ShowOutlook(allocation="tides"), by="ana").cap_left
    assert balance.held > 0
    assert left == 1000 - balance.charged - balance.held


def test_jobs_of_an_unknown_account_wait_until_it_is_mapped(site):
    recorded = report(site, run("1", account="Old"), run("2"), run("3", account="old"))
    assert (recorded.unmatched, recorded.charged) == (2, 1)
    assert [(a.account, a.jobs) for a in site.all(ListUnknownAccounts())] == [("old", 2)]

    mapped = site.call(MapAccount(cluster="hpc", account="OLD", allocation="yeast"))
    assert (mapped.jobs, mapped.charged, mapped.waiting) == (2, 2, 0)
    assert report(site, run("1", account="old"), run("4", account="old")).charged == 1
    assert site.all(ListUnknownAccounts()) == []


def test_mapping_an_account_anew_moves_no_job_that_is_recorded(site):
    report(site, run(state="RUNNING"))
    site.call(MapAccount(cluster="hpc", account="tides", allocation="yeast"))
    report(site, run(hours=2), run("2", hours=5))
    assert (site.balance().charged, site.balance("yeast").charged) == (2, 5)


def test_an_allocation_that_is_added_later_pays_for_the_jobs_of_its_name(site):
    report(site, run(account="waves"))
    assert site.call(AddAllocation(project="ocean", name="Waves")).charged == 1


def test_the_free_jobs_of_a_removed_allocation_wait_again(site):
    site.call(AddAllocation(project="ocean", name="waves", start="2028-01-01"))
    report(site, run(account="waves"))
    site.call(RemoveAllocation(allocation="waves"))
    assert [job.allocation for job in site.all(ListJobs(unmatched=True))] == [None]


def test_rows_of_another_cluster_and_absurd_jobs_are_left_out_and_named(site):
    site.call(AddCluster(name="cloud"))
    recorded = report(site, run("1", cluster="cloud"), run("2", cpus=10**14), run("3"))
    assert (recorded.other_clusters, recorded.too_large) == ({"cloud": 1}, ["2"])
    assert (recorded.new, recorded.charged) == (1, 1)


def test_a_job_without_times_is_charged_once(site):
    undated = run(hours=2)._replace(submit=None, start=None, end=None)
    report(site, undated)
    site.advance(days=1)
    assert (report(site, undated).updated, report(site, run(hours=2)).charged) == (0, 0)
    assert site.balance().charged == 2


def test_a_running_job_holds_budget_to_its_time_limit_only_when_it_is_polled(site):
    running = run(cpus=8, state="RUNNING", time_limit=125 * HOUR)
    report(site, running)
    assert site.balance().held == 0
    poll(site, running)
    assert (site.balance().charged, site.balance().held) == (8, 992)
    assert site.refusal(asking(nodes=1)).code == "budget"

    report(site, run(cpus=8, hours=2))
    assert (site.balance().charged, site.balance().held) == (16, 0)


def test_a_large_dry_run_leaves_nothing_behind(site):
    runs = [run(str(n), user=f"user{n}") for n in range(150)]
    preview = site.call(RecordJobs(cluster="hpc", runs=runs, dry_run=True))
    assert (site.balance().charged, site.all(ListJobs())) == (0, [])
    assert report(site, *runs) == preview
    assert site.balance().charged == 150


def test_members_see_only_their_projects_jobs(site):
    report(site, run("1"), run("2", account="yeast"), run("3", account="lost"))
    assert [job.id for job in site.all(ListJobs(), by="cho")] == ["2"]


def test_check_finds_a_job_that_differs_from_the_ledger(site):
    def set_job(**values):
        site.authority.write(lambda tx: tx.execute(jobs.update().values(**values)).rowcount)

    report(site, run())
    set_job(charged=3_000_000, held=5)
    assert site.problems() == [
        "The charges of job 1 on hpc differ from the ledger by 2 SU.",
        "tides records 0 SU held by jobs, but its jobs hold 0.000005 SU.",
    ]
    set_job(charged=1_000_000, held=0)


def test_a_total_never_depends_on_how_often_or_in_what_order_a_job_was_reported(site):
    site.call(AddRate(resource="hpc/cpu", rate="0.333333", start="2027-03-01 00:30"))
    numbers = iter(range(1000))

    @settings(max_examples=25, derandomize=True, deadline=None, suppress_health_check=HealthCheck)
    @given(st.lists(st.integers(0, 9000), max_size=4), st.integers(0, 9000), st.data())
    def check(sightings, seconds, data):
        id_ = str(next(numbers))
        runs = [run(id_, cpus=7, state="RUNNING", elapsed=elapsed) for elapsed in sightings]
        told = data.draw(st.permutations([*runs, run(id_, cpus=7, elapsed=seconds)]))
        cut = data.draw(st.integers(0, len(told)))
        charged = poll(site, *told[:cut]).charged + report(site, *told[cut:]).charged
        exact = 7 * (min(seconds, 1800) * 1_000_000 + max(seconds - 1800, 0) * 333_333)
        assert charged == Decimal(exact // 3600) / 1_000_000

    check()
    assert site.balance().held == 0


def test_a_file_read_again_in_a_corrected_zone_moves_its_jobs_and_charges_once(site):
    report(site, run(start=at(5)))
    site.call(ChangeCluster(cluster="hpc", timezone="Europe/Berlin"))
    assert report(site, run(start=at(4))).new == 0
    (job,) = site.all(ListJobs())
    assert (job.start, site.balance().charged) == (at(4), 1)


def test_a_row_that_was_cut_short_does_not_shrink_a_charge(site):
    for cpus in (12, 128, 12):
        report(site, run(more={"cpu": cpus * 1000}))
    assert site.balance().charged == 128


def test_a_renamed_allocation_goes_on_paying_for_its_old_account(site):
    report(site, run("1"))
    site.call(ChangeAllocation(allocation="tides", name="currents"))
    assert report(site, run("2")).unmatched == 0
    assert site.balance("currents").charged == 2


def test_a_users_jobs_share_a_ledger_entry_and_each_stays_in_its_own_period(site):
    report(site, run("1"), run("2", cpus=4, hours=2, start=at(5)), run("3", user="ben"))
    bens, anas, _ = site.all(ListLedger(allocation="tides"))
    assert (bens.job, bens.jobs) == ("3", 1)
    assert (anas.job, anas.jobs, anas.amount, anas.start, anas.end) == (None, 2, 9, at(0), at(7))

    def charges(start, end):
        period = {"start": f"2027-03-01 {start:02}:00", "end": f"2027-03-01 {end:02}:00"}
        return site.call(ShowStatement(allocation="tides", **period)).charges

    assert [charges(0, 1), charges(1, 5), charges(5, 6), charges(6, 9)] == [2, 0, 4, 4]


def test_check_finds_an_entry_that_is_not_the_sum_of_its_jobs(site):
    def set_parts(parts):
        change = ledger.update().where(ledger.c.kind == "charge").values(parts=parts)
        site.authority.write(lambda tx: tx.execute(change).rowcount)

    report(site, run())
    parts = site.authority.read(lambda tx: tx.rows(ledger, kind="charge")[0].parts)
    set_parts("[[7,0,1,5,0]]")
    lost, wrong_sum, uncharged = site.problems()
    assert lost.endswith("is for a job that is no longer recorded.")
    assert wrong_sum.endswith("is not the sum of its jobs.")
    assert uncharged == "The charges of job 1 on hpc differ from the ledger by 1 SU."
    set_parts(parts)


def test_a_batch_of_any_size_is_stored_whole(site):
    first = 0
    for size in (50, 51, 251, 252):
        numbers = range(first, first := first + size)
        assert report(site, *(run(str(n), user=f"user{n}") for n in numbers)).charged == size
    assert len(site.all(ListJobs())) == site.balance().charged == first


def test_jobs_that_end_in_the_future_are_charged_and_counted(site):
    now = moment(site.authority.read(lambda tx: tx.now))
    just_ended = run("1", start=now - timedelta(minutes=59))
    recorded = report(site, just_ended, run("2", start=now))
    assert (recorded.in_future, recorded.charged) == (1, 2)


def test_moving_a_start_earlier_charges_the_time_that_it_now_covers(site):
    def move_start(hour):
        site.call(ChangeAllocation(allocation="tides", start=f"2027-03-01 {hour:02}:00"))
        return [job.charged for job in reversed(site.all(ListJobs()))]

    move_start(4)
    runs = run("1"), run("2", hours=3), run("3", hours=6), run("4", start=at(5))
    assert report(site, *runs).charged == 3
    assert move_start(2) == [0, 1, 4, 1]
    assert move_start(5) == move_start(2) == [0, 1, 4, 1]
    assert report(site, *runs).charged == 0
    site.call(ChangeAllocation(allocation="tides", start=None))
    assert site.balance().charged == 11


def test_a_report_with_an_end_beats_a_longer_one_that_has_none(site):
    report(site, run(hours=9, end=None))
    report(site, run(hours=2), run(hours=10, end=None))
    assert site.balance().charged == 2


def test_a_job_lists_its_nodes_by_name_unless_they_were_cut_short(site):
    report(site, run("1", nodes="n[1-2],g1"), run("2", nodes="n[1-+"), run("3"))
    assert [job.nodes for job in site.all(ListJobs())] == [[], [], ["n1", "n2", "g1"]]
