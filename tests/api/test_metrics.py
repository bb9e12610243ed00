from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Event

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tenure.authority import LOCAL
from tenure.authority.connectors import passes
from tenure.contract.connectors import BackEndChange, PassReport
from tenure.contract.users import CreateToken
from tenure.store.database import Database
from tests.api.test_app import LEASE, failure, raising

REQUESTS = "tenure_request_duration_seconds_count"


@pytest.fixture
def scrape(http):
    """The samples of one name, by their labels' values in the order of the labels' names."""

    def samples(name):
        text = http.get("/metrics").raise_for_status().text
        return {
            tuple(value for _, value in sorted(sample.labels.items())): sample.value
            for family in text_string_to_metric_families(text)
            for sample in family.samples
            if sample.name == name
        }

    return samples


def test_any_token_that_still_works_may_scrape(http):
    made = http.post("/v1/users/ben/tokens").json()
    as_ben = {"Authorization": f"Bearer {made['token']}"}
    assert "tenure_leases" in http.get("/metrics", headers=as_ben).text
    http.delete(f"/v1/tokens/{made['id']}").raise_for_status()
    for headers in (as_ben, {"Authorization": ""}):
        assert failure(http.get("/metrics", headers=headers)) == (401, "unauthenticated")


def test_requests_refusals_and_leases_are_counted(http, scrape, authority, monkeypatch):
    for change in ({}, {}, {"start": "now"}, {"nodes": 99}):
        http.post("/v1/leases", json=LEASE | change)
    http.get("/users/nobody")
    monkeypatch.setattr(authority, "submit", raising(KeyError()))
    http.get("/v1/me", headers={"Connection": "close"})
    assert scrape(REQUESTS) == {
        ("POST", "done", "/v1/leases"): 3,
        ("POST", "refused", "/v1/leases"): 1,
        ("GET", "refused", "/users/{id}"): 1,
        ("GET", "failed", "/v1/me"): 1,
    }
    refusals = scrape("tenure_refusals_total")
    assert {code: n for (code,), n in refusals.items() if n} == {"unsatisfiable": 1, "not_found": 1}
    assert refusals["budget",] == 0
    leases = {state: n for (state,), n in scrape("tenure_leases").items()}
    assert leases == {"waiting": 0, "reserved": 2, "starting": 0, "active": 1, "ending": 0}


def test_no_request_adds_a_label_of_its_own(http, scrape):
    for word in ("a", "b"):
        http.get(f"/v1/leases/{word}")
        http.get(f"/portal/{word}")
        http.get(f"/{word}")
    http.request("PURGE", "/portal")
    http.delete("/v1/leases")
    assert scrape(REQUESTS) == {
        ("GET", "refused", "/v1/leases/{lease}"): 2,
        ("GET", "refused", "/portal/{rest}"): 2,
        ("other", "refused", "other"): 4,
    }


def test_the_queue_can_be_seen_while_the_writer_is_stuck(http, scrape, authority):
    stuck, freed = Event(), Event()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(authority.write, lambda tx: (stuck.set(), freed.wait(30)))
        stuck.wait(30)
        behind = authority.submit(CreateToken(user="ben"), LOCAL)
        waiting = scrape("tenure_waiting_writes")
        freed.set()
    behind.result()
    assert (waiting, scrape("tenure_waiting_writes")) == ({(): 1}, {(): 0})


def test_a_lone_write_that_waits_for_another_process_is_counted(scrape, authority, location):
    with closing(Database(location)) as other, other.writing():
        stuck = authority.submit(CreateToken(user="ben"), LOCAL)
        assert scrape("tenure_waiting_writes") == {(): 1}
    stuck.result()


def test_a_connector_shows_its_last_good_pass_and_its_drift(http, scrape, authority):
    site = {"clusters": [{"name": "hpc", "connector": {"kind": "slurm"}}]}
    http.post("/v1/site/apply", json={"site": site}).raise_for_status()
    cluster, labels = http.get("/v1/clusters/hpc").json()["id"], ("hpc", "slurm")
    last_good = "tenure_connector_last_good_pass_timestamp_seconds"
    assert scrape(last_good) == {labels: 0}

    def pass_leaving(tx, *changes):
        passes.take_claim(tx, cluster, 0)
        tx.batch.keep()
        rest = {"cluster": "hpc", "errors": [], "not_enforced": [], "jobs": 0}
        passes.store_report(tx, cluster, PassReport(ok=not changes, changes=changes, **rest))
        return tx.now

    good_at = authority.write(pass_leaving)
    left = BackEndChange(action="add", kind="account", name="a", before={}, after={}, error="No.")
    authority.write(lambda tx: pass_leaving(tx, left, left))
    assert (scrape(last_good), scrape("tenure_connector_drift")) == ({labels: good_at}, {labels: 2})
