from contextlib import closing

import pytest

from tenure.contract.allocations import ChangeAllocation
from tenure.contract.leases import CreateLease, ExtendLease, ListLeases, ReleaseLease
from tenure.contract.site import ApplySite, ListJournal
from tenure.contract.users import CreateToken, ListTokens, ListUsers, RevokeToken
from tenure.core.refusal import Refusal
from tenure.store.database import Database
from tenure.store.tables import metadata, replies
from tests.authority.racing import code_of, in_one_commit, race
from tests.site import asking, at


def test_a_repeat_gets_the_first_answer_and_changes_nothing(site):
    first = site.call(asking(nodes=1), key="k")
    journal = site.all(ListJournal())
    site.advance(minutes=10)
    assert site.call(asking(nodes=1), key="k") == first
    assert site.all(ListJournal()) == journal


def test_a_key_outlives_a_restart_and_the_lease_that_it_made(site):
    first = site.call(asking(nodes=1), key="k")
    site.restart()
    site.advance(days=29)
    assert site.call(asking(nodes=1), key="k") == first
    assert [lease.state for lease in site.all(ListLeases(all=True))] == ["ended"]


def test_a_repeated_extension_extends_once(site):
    lease = site.lease(nodes=1)
    for _ in range(2):
        site.call(ExtendLease(lease=lease.id, by="1h"), key="k")
    assert site.show(lease).end == at(11)


def test_a_repeated_partial_release_gets_its_answer_though_the_node_has_gone(site):
    release = ReleaseLease(lease=site.lease(nodes=2).id, nodes="n1")
    assert site.call(release, key="k") == site.call(release, key="k")


def test_duplicates_that_reach_several_authorities_at_once_make_one_lease(site, replicas):
    answers = race(replicas, [asking(nodes=1)] * 8, key="k")
    assert answers == site.all(ListLeases()) * 8


def test_duplicates_in_one_commit_make_one_lease(site, long_turns):
    site.lease(nodes=1, dry_run=True)
    first, again, other = in_one_commit(
        site, asking(nodes=1), asking(nodes=1), asking(nodes=2), key="k"
    )
    assert [first] == [again] == site.all(ListLeases())
    assert code_of(other) == "conflict"


def test_a_key_with_another_body_is_a_conflict_and_keeps_its_first_answer(site):
    first = site.call(asking(nodes=1), key="k")
    assert site.refusal(asking(nodes=2), key="k").code == "conflict"
    assert site.refusal(ReleaseLease(lease=first.id), key="k").code == "conflict"
    assert [site.call(asking(nodes=1), key="k")] == site.all(ListLeases()) == [first]


def test_the_order_of_fields_does_not_make_another_body(site):
    fields = {"user": "ana", "nodes": 1, "duration": "1h"}
    first = site.call(CreateLease.parse(fields), key="k")
    assert site.call(CreateLease.parse(dict(reversed(fields.items()))), key="k") == first


def test_clearing_a_field_is_not_the_same_body_as_leaving_it_out(site):
    site.call(ChangeAllocation(allocation="tides"), key="k")
    clearing = ChangeAllocation(allocation="tides", service_units=None)
    assert site.refusal(clearing, key="k").code == "conflict"


def test_each_caller_has_keys_of_their_own(site):
    request = CreateLease(nodes=1, duration="1h")
    leases = [site.call(request, by=user, key="k") for user in ("ana", "cho")]
    assert [lease.user for lease in leases] == ["ana", "cho"]
    assert site.call(asking(nodes=1), key="k").id not in {lease.id for lease in leases}


def test_a_key_belongs_to_the_user_and_a_revoked_token_cannot_replay_it(site):
    old, new = (site.call(CreateToken(user="ana")) for _ in range(2))
    first = site.authority.call(asking(nodes=1), old.token, "k")
    site.call(RevokeToken(token=old.id))
    assert site.authority.call(asking(nodes=1), new.token, "k") == first
    with pytest.raises(Refusal) as caught:
        site.authority.call(asking(nodes=1), old.token, "k")
    assert caught.value.code == "unauthenticated"


def test_a_refusal_is_replayed_even_once_the_request_could_succeed(site):
    blocker = site.lease(on="n1")
    refusal = site.refusal(asking(on="n1"), key="k")
    site.call(ReleaseLease(lease=blocker.id))
    site.restart()
    assert site.refusal(asking(on="n1"), key="k").to_json() == refusal.to_json()
    assert site.call(asking(on="n1"), key="another").nodes == ["n1"]


def test_a_refusal_after_writes_keeps_its_key_and_none_of_the_writes(site):
    users = site.all(ListUsers())
    broken = ApplySite.parse({"site": {"users": ["dee"], "projects": [{"name": "p", "pi": "eve"}]}})
    refusal = site.refusal(broken, key="k")
    assert site.all(ListUsers()) == users
    site.apply({"users": ["eve"]})
    assert site.refusal(broken, key="k").message == refusal.message


def test_a_dry_run_does_not_use_up_its_key(site):
    site.call(asking(nodes=1, dry_run=True), key="k")
    assert [site.call(asking(nodes=1), key="k")] == site.all(ListLeases())


def test_a_tokens_secret_is_never_stored_and_so_never_replayed(site):
    made = site.call(CreateToken(user="ana"), key="k")
    repeat = site.refusal(CreateToken(user="ana"), key="k")
    assert (repeat.code, made.id in repeat.message) == ("conflict", True)
    assert len(site.all(ListTokens(user="ana"))) == 1

    with closing(Database(site.location)) as database, database.reading() as connection:
        stored = repr([connection.execute(t.select()).all() for t in metadata.sorted_tables])
    assert made.id in stored
    assert made.token[-16:] not in stored


@pytest.mark.parametrize("key", ["", " ", "k" * 256, "two\nlines", "nul\0"])
def test_a_key_that_could_not_travel_in_a_header_is_refused(site, key):
    assert site.refusal(asking(nodes=1), key=key).code == "invalid"
    assert site.all(ListLeases()) == []


def test_answers_are_removed_after_thirty_days_by_any_write_and_their_keys_are_new_again(site):
    def kept():
        return site.authority.read(lambda tx: [row.key for row in tx.rows(replies)])

    first = site.call(asking(nodes=1), key="old")
    site.advance(days=1)
    site.refusal(asking(nodes=99), key="young")
    site.advance(days=29)
    site.lease(nodes=1)
    assert kept() == ["old", "young"]
    site.advance(minutes=1)
    site.lease(nodes=1)
    assert kept() == ["young"]
    assert site.call(asking(nodes=1), key="old").id != first.id


def test_a_default_that_is_spelled_out_makes_no_other_request(site):
    first = site.call(asking(nodes=1), key="k")
    assert site.call(asking(nodes=1, queue=False, start="now"), key="k") == first
