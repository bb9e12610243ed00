import pytest

from tenure.contract.members import ImportMembers, ListMembers
from tenure.contract.users import ShowUser


@pytest.fixture(autouse=True)
def students(site):
    site.apply("""
        users:
          - {name: dee, email: Dee@example.org}
          - {name: eli, email: eli@example.org, logins: {hpc: e123}}
    """)


def importing(*people, **options):
    """Each person is a login, an email, or a pair of both."""
    pairs = [p if isinstance(p, tuple) else (None, p) if "@" in p else (p, None) for p in people]
    rows = [{"row": n, "login": login, "email": email} for n, (login, email) in enumerate(pairs, 2)]
    return ImportMembers(allocation="tides", people=rows, **options)


def caps(site):
    return {member.user: member.cap for member in site.all(ListMembers(allocation="tides"))}


def test_rows_match_by_name_login_or_email_in_any_case(site):
    everyone = importing("BEN", "dee@EXAMPLE.org", "e123", cap="50", end="2027-06-30")
    done = site.call(everyone, by="ana").members
    assert [(m.user, m.outcome) for m in done] == [
        ("ben", "changed"),
        ("dee", "added"),
        ("eli", "added"),
    ]
    assert caps(site) == {"ana": None, "ben": 50, "dee": 50, "eli": 50}
    assert {member.outcome for member in site.call(everyone).members} == {"unchanged"}


def test_one_unknown_or_ambiguous_row_stops_the_whole_list(site):
    unknown = site.refusal(importing("dee", "zed", "zoe@example.org"), by="ana")
    assert unknown.details["rows"] == [3, 4]
    ambiguous = site.refusal(importing("cho", ("dee", "eli@example.org")))
    assert ambiguous.message == "Row 3 could be dee or eli."
    assert list(caps(site)) == ["ana", "ben"]


def test_only_an_administrator_adds_users_and_only_with_a_login(site):
    newcomer = ("zed", "z@example.org")
    assert site.refusal(importing(newcomer, add_users=True), by="ana").code == "forbidden"
    nameless = site.refusal(importing(newcomer, "zoe@example.org", add_users=True))
    assert nameless.message.startswith("Row 3: A new user needs a login")

    assert site.call(importing(newcomer, add_users=True)).members[0].new_user
    assert site.call(ShowUser(user="zed")).email == "z@example.org"


def test_a_dry_run_changes_nothing_and_a_member_may_not_import(site):
    assert site.call(importing("dee", dry_run=True), by="ana").members[0].outcome == "added"
    assert site.refusal(importing("dee"), by="ben").code == "forbidden"
    assert list(caps(site)) == ["ana", "ben"]
