"""PostgreSQL with a synchronous standby, of which first one goes and then the other."""

from contextlib import closing

import pytest

from tenure.authority import LOCAL, Authority
from tenure.contract.users import AddUser
from tenure.core.refusal import Unreachable
from tenure.store import watchdog
from tests.labs.postgres import postgres_server
from tests.labs.servers import answer, until
from tests.site import SMALL_SITE

pytestmark = pytest.mark.services

A_NODE = {"user": "ana", "nodes": 1, "duration": "1h"}
AWAITING_STANDBY = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'SyncRep'"


@pytest.fixture
def standby(own_postgres):
    own_postgres.new_database("site")
    with postgres_server(standby_of=own_postgres) as server:
        own_postgres.wait_for_standbys("*")
        yield server


@pytest.fixture
def deployment(own_postgres, standby, deploy):
    hosts = f"{own_postgres.address},{standby.address}"
    return deploy(f"postgresql://tenure@{hosts}/site?target_session_attrs=read-write", SMALL_SITE)


def fail_over(primary, standby):
    primary.stop("immediate")
    standby.start()
    standby.promote()


def test_servers_follow_a_promoted_standby_which_has_every_answered_write(
    own_postgres, standby, deployment
):
    one, other = deployment.start(), deployment.start()
    granted = one.post("/v1/leases", "k", **A_NODE).body
    standby.stop()
    fail_over(own_postgres, standby)
    assert other.post("/v1/leases", "k", **A_NODE).body == granted
    assert one.post("/v1/leases", **A_NODE).body["nodes"] == ["n2"]


@pytest.mark.parametrize("key", ["k", None], ids=["repeated", "refused"])
def test_no_write_is_answered_from_a_commit_that_the_standby_lacks(
    own_postgres, standby, deployment, key
):
    server, request = deployment.start(), A_NODE | {"id": "mine"}
    assert server.post("/v1/leases", **A_NODE).status == 201
    standby.stop()
    first = server.send("POST", "/v1/leases", request, "k")
    until(lambda: deployment.query(AWAITING_STANDBY))
    # A restart shows everyone the commit that was waiting.
    own_postgres.stop()
    own_postgres.start()
    assert answer(first).status == 503
    assert deployment.query("SELECT id FROM leases WHERE id = 'mine'") == [("mine",)]

    with closing(server.send("POST", "/v1/leases", request, key)) as second:
        until(lambda: deployment.query(AWAITING_STANDBY), 20)
        fail_over(own_postgres, standby)
        assert answer(second).status == 503
    assert server.get("/v1/leases/mine").status == 404
    assert server.post("/v1/leases", "k", **request).status == 201


def test_a_commit_gives_up_on_a_standby_that_is_down_and_says_why(standby, deployment, monkeypatch):
    monkeypatch.setattr(watchdog, "STANDBY_SECONDS", 1)
    with Authority(deployment.location) as authority:
        standby.stop()
        with pytest.raises(Unreachable, match=r"no standby confirmed .* may have happened"):
            authority.call(AddUser(name="dee"), LOCAL, "k")
        assert deployment.query("SELECT name FROM users WHERE name = 'dee'") == []
        monkeypatch.undo()
        standby.start()
        assert authority.call(AddUser(name="dee"), LOCAL, "k").name == "dee"
