import pytest

from tenure.contract.allocations import ChangeAllocation
from tenure.contract.groups import ListMemberGroups
from tenure.contract.members import AddMember, ChangeMember
from tenure.contract.money import Deposit
from tenure.contract.old_records import ImportProjects
from tenure.contract.projects import ListProjects, ShowProject
from tenure.contract.reports import ShowStatement
from tenure.contract.site import ListJournal
from tenure.contract.users import AddUser, ChangeUser, ShowUser
from tests.authority.adoption.centre import importing
from tests.jobs import report, run

ANA = {"login": "ana", "email": "ana@example.org", "name": "Ana Example"}


@pytest.fixture
def site(blank_site):
    blank_site.call(importing())
    return blank_site


def listing(*rows, **options):
    numbered = [{"row": n} | row for n, row in enumerate(rows, 2)]
    return ImportProjects.parse({"rows": numbered} | options)


def test_accounts_get_their_project_pi_term_and_budget_once(site):
    term = {"start": "2027-01-01", "end": "2027-12-31"}
    rows = (
        {"account": "Tides", "project": "Ocean Modelling", "pi": ANA, "service_units": 500} | term,
        {"account": "arts", "project": "ocean modelling", "managers": ["cho"]},
    )
    journal = site.all(ListJournal())
    preview = site.call(listing(*rows, dry_run=True))
    assert site.all(ListJournal()) == journal
    assert site.call(listing(*rows)) == preview.model_copy(update={"dry_run": False})

    tides = preview.accounts[0].allocation
    assert (tides.project, tides.granted, tides.end.year) == ("ocean-modelling", 500, 2028)
    assert [(p.name, p.pi, p.managers) for p in site.all(ListProjects())] == [
        ("science", "no-pi", []),
        ("ocean-modelling", "ana", ["cho"]),
    ]
    assert site.call(ShowUser(user="ana")).email == "ana@example.org"

    site.call(Deposit(allocation="tides", amount=1))
    site.call(importing())
    journal = site.all(ListJournal())
    again = site.call(listing(*rows))
    assert [(a.changed, a.allocation.granted) for a in again.accounts] == [
        (False, 501),
        (False, None),
    ]
    assert site.all(ListJournal()) == journal


def test_a_first_term_takes_back_what_earlier_history_was_charged(site):
    def starting(hour):
        row = {"account": "arts", "start": f"2027-03-01 {hour:02}:00", "service_units": 100}
        return site.call(listing(row)).accounts[0]

    runs = run("1", account="arts"), run("2", account="arts", hours=4)
    an_hour = report(site, *runs).charged / 5
    assert an_hour > 0
    first = starting(2)
    assert (first.taken_back, first.allocation.charged) == (3 * an_hour, 2 * an_hour)
    assert report(site, *runs).charged == 0
    statement = site.call(ShowStatement(allocation="arts", start="2027-03-01 03:00", end="+1d"))
    assert statement.opening == 100 - an_hour
    assert (starting(3).taken_back, site.balance("arts").charged) == (0, 2 * an_hour)


def test_one_wrong_row_changes_nothing(site):
    good, journal = {"account": "tides", "pi": {"login": "dee"}}, site.all(ListJournal())
    for bad, complaint in (
        ({"account": "gone"}, "No allocation has the account 'gone' (row 3)"),
        ({"account": "arts", "start": "2028-01-01", "end": "2027-01-01"}, "Row 3: The end"),
        ({"account": "arts", "project": "tides", "pi": ANA}, "Row 3: Row 2 gives the project"),
        ({"account": "arts", "pi": {"email": "x@example.org"}}, "Row 3: No user has the address"),
    ):
        assert site.refusal(listing(good, bad)).message.startswith(complaint)
    twice = listing(*({"account": "arts", "service_units": n} for n in (1, 2)))
    assert site.refusal(twice).message == "Row 3: Row 2 gives arts another budget."
    assert site.all(ListJournal()) == journal


def test_unknown_accounts_and_logins_are_named(site):
    imported = site.call(
        listing(
            {"account": "tides", "pi": {"login": "dee"}, "member": {"login": "eli"}},
            {"account": "arts", "member": {"login": "ben", "email": "ben@example.org"}},
            {"account": "arts", "member": {"login": "ben", "email": "b@example.org"}},
            {"account": "gone"},
            skip_unknown=True,
        )
    )
    assert (imported.unknown_accounts, imported.new_users) == (["gone"], ["dee"])
    assert imported.warnings == [
        "Row 3: The project arts has no PI.",
        "Row 2: eli is no user, and is left out.",
        "Row 4: ben keeps the address ben@example.org, and does not get b@example.org.",
    ]


def test_a_login_means_whoever_has_it_on_the_cluster(site):
    site.call(AddUser(email="dee@elsewhere.example"))
    row = {"account": "arts", "pi": {"login": "dee"}}
    assert "may be someone else" in site.refusal(listing(row)).message
    site.call(AddUser(name="deirdre", logins={"hpc": "dee"}))
    site.call(listing(row))
    assert site.call(ShowProject(project="arts")).pi == "deirdre"


def test_an_account_of_two_clusters_needs_its_cluster_named(site):
    site.call(importing(cluster="old"))
    row = {"account": "arts", "service_units": 5}
    assert "Choose one with --cluster" in site.refusal(listing(row)).message
    assert site.call(listing(row, cluster="old")).accounts[0].allocation.name == "arts-old"


def test_groups_have_the_logins_of_present_members(site):
    def groups(**options):
        return {g.allocation: g.logins for g in site.all(ListMemberGroups(**options))}

    site.call(ChangeUser(user="ben", logins={"hpc": "b123"}))
    without_login = site.call(AddUser(email="dee@elsewhere.example"))
    site.call(AddMember(allocation="tides", user=without_login.name))
    site.call(AddMember(allocation="tides", user="cho", start="+1d"))
    site.call(ChangeAllocation(allocation="tides", service_units=0))
    assert groups(cluster="hpc") == {"science": [], "arts": ["cho"], "tides": ["ana", "b123"]}

    site.call(ChangeMember(allocation="tides", user="ana", end="+1h"))
    site.call(ChangeAllocation(allocation="arts", end="+1h"))
    site.advance(days=2)
    assert groups() == {"science": [], "arts": [], "tides": ["ben", "cho"]}


def test_a_name_that_is_someone_elses_login_does_not_put_that_person_in_a_group(site):
    site.call(AddUser(name="outsider", logins={"hpc": "zed"}))
    site.call(AddUser(name="zed"))
    site.call(AddMember(allocation="tides", user="zed"))
    assert not any("zed" in group.logins for group in site.all(ListMemberGroups(cluster="hpc")))
