"""Who is told what."""

import re

import pytest

from tenure.authority.connectors import passes
from tenure.authority.connectors.settings import set_connector
from tenure.authority.leases import confirming
from tenure.authority.records import find
from tenure.contract.allocations import ChangeAllocation
from tenure.contract.connectors import PassReport, SlurmSettings
from tenure.contract.leases import ExtendLease, ReleaseLease
from tenure.contract.maintenance import AddMaintenance
from tenure.contract.money import Deposit, RefundJobs
from tenure.contract.projects import ChangeProject
from tenure.contract.requests import ApproveRequest, DenyRequest, RequestChange
from tenure.contract.usage import PostUsage
from tenure.contract.users import ChangeUser
from tenure.core.leases.reservations import reservation_name
from tenure.store.tables import clusters
from tests.authority.quota.halves import HALVES, borrow
from tests.jobs import poll, report, run
from tests.labs.browser import link_for
from tests.servers import serving
from tests.site import at
from tests.testbed import TESTBED, pair
from tests.web.visitors import Visitor

pytestmark = pytest.mark.services

GOOD_PASS = PassReport.model_construct(ok=True, changes=[], errors=[], not_enforced=[])


def spend(site, amount):
    site.call(PostUsage(allocation="tides", amount=amount))


def as_connector(site, act, *arguments):
    return site.authority.write(lambda tx: act(tx, find(tx, clusters, "hpc").id, *arguments))


def connect_slurm(site):
    slurm = SlurmSettings(kind="slurm")
    site.authority.write(lambda tx: set_connector(tx, find(tx, clusters, "hpc"), slurm))
    as_connector(site, passes.take_claim, 0)
    as_connector(site, passes.store_report, GOOD_PASS)


def test_the_pi_and_managers_hear_of_each_threshold_once(site, post):
    site.call(ChangeProject(project="ocean", add_managers=["cho"]))
    spend(site, "799")
    assert post.subjects() == {}
    spend(site, "1")
    assert post.subjects() == dict.fromkeys(["ana", "cho"], "tides has used 80% of its budget")
    spend(site, "100")
    assert post.subjects() == {}
    spend(site, "100")
    assert post.text_to("ana") == (
        "tides is spent.\nOf 1,000 SU, 1,000 SU is charged and 0 SU is held. Nothing new can "
        "start in it. Its PI or a manager can ask for more.\n"
        "https://tenure.example.org/portal/allocations/tides/requests\n"
    )


def test_after_a_top_up_a_threshold_counts_again(site, post):
    spend(site, "800")
    post.collect()
    site.call(Deposit(allocation="tides", amount="1000"))
    assert post.subjects() == {}
    spend(site, "800")
    assert post.subjects() == {"ana": "tides has used 80% of its budget"}


def test_a_running_lease_crosses_a_threshold_by_time_alone(site, post):
    site.lease(user="cho", nodes=1, duration="12h")
    assert post.subjects() == {}
    site.advance(hours=10)
    assert post.subjects() == {"cho": "yeast has used 80% of its budget"}


def test_an_expiry_is_announced_as_it_nears_and_when_it_comes(site, post):
    site.call(ChangeAllocation(allocation="tides", end="+31d"))
    assert post.subjects() == {}
    site.advance(days=1)
    assert post.subjects() == {"ana": "tides ends within 30 days"}
    site.advance(days=29)
    assert post.subjects() == {"ana": "tides ends within 1 day"}
    site.advance(days=1)
    assert post.subjects() == {"ana": "tides has expired"}
    assert post.subjects() == {}


def test_administrators_hear_of_a_request_and_the_pi_of_its_decision(site, post):
    asking = RequestChange(allocation="tides", more="500", reason="A longer run.")
    first = site.call(asking, by="ana")
    assert post.subjects() == {"admin": "A request for tides awaits a decision"}
    site.call(ApproveRequest(request=first.id, service_units="200", reason="Full."), by="admin")
    assert "ana asked for 500 SU. admin approved it for 200 SU.\n> Full.\n" in post.text_to("ana")
    site.call(DenyRequest(request=site.call(asking, by="ana").id, reason="No."), by="admin")
    assert post.subjects() == {"ana": "The request for tides was denied"}


def test_a_holder_hears_when_a_lease_starts_nears_its_end_and_ends(site, post):
    site.lease(id="storm", user="ben", nodes=1, start="+1h", duration="4h")
    assert post.subjects() == {}
    site.advance(hours=1)
    assert post.subjects() == {"ben": "Lease storm has started"}
    site.advance(hours=3)
    assert post.subjects() == {"ben": "Lease storm ends within an hour"}
    site.call(ExtendLease(lease="storm", by="2h"))
    site.advance(hours=2)
    assert post.subjects() == {"ben": "Lease storm ends within an hour"}
    site.advance(hours=1)
    assert post.subjects() == {"ben": "Lease storm has ended"}


def test_a_holder_hears_of_a_release_only_if_someone_else_made_it(site, post):
    own, taken = site.lease(user="ben", nodes=1), site.lease(id="taken", user="ben", nodes=1)
    site.call(ReleaseLease(lease=own.id), by="ben")
    site.call(ReleaseLease(lease=taken.id, reason="It is needed."), by="ana")
    message = post.collect()["ben"]
    assert message["Subject"] == "[Tenure] Lease taken was released"
    assert "ana wrote:\r\n> It is needed." in message.get_content()


def test_a_holder_hears_of_maintenance_on_the_nodes_of_a_running_lease(site, post):
    site.lease(id="storm", user="ben", nodes=1, duration="8h")
    site.call(AddMaintenance(cluster="hpc", nodes="n1", start="+2h", duration="1h"))
    text = post.text_to("ben")
    assert text.startswith("Lease storm overlaps maintenance.")
    assert "covers n1 from 2027-03-01 11:00 UTC" in text


def test_the_pi_hears_of_a_refund_and_its_reason(site, post):
    report(site, run("1", cpus=4))
    site.call(RefundJobs(cluster="hpc", jobs=["1"], reason="Power cut"), by="admin")
    assert post.text_to("ana").startswith(
        "tides was refunded 4 SU.\nadmin refunded 1 job.\n> Power cut\n"
    )


def test_a_network_that_ends_with_its_machine_is_no_second_notice(site, post):
    site.apply(TESTBED)
    machine = site.call(pair()).machines[0]
    site.call(ReleaseLease(lease=machine.id), by="admin")
    assert post.subjects() == {"ana": f"Lease {machine.id} was released"}


def test_a_borrower_hears_why_it_was_preempted_and_when_it_runs_again(site, post):
    site.apply(HALVES)
    borrow(site, id="loan", nodes=4, queue=True, duration="2h")
    post.collect()
    owner = site.lease(nodes=2)
    text = post.text_to("cho")
    assert text.startswith("Lease loan is preempted.")
    assert "org/earth reclaims a guarantee" in text
    site.call(ReleaseLease(lease=owner.id), by="ana")
    assert post.subjects() == {"cho": "Lease loan has left the queue"}


def test_a_lease_lies_unused_only_if_slurm_is_seen_to_run_nothing_in_it(site, post):
    connect_slurm(site)
    site.lease(id="idle", user="ben", nodes=1, duration="8h")
    site.lease(id="busy", nodes=1, duration="8h")
    idle, busy = as_connector(site, confirming.open_leases)
    for lease in (idle, busy):
        site.authority.write(lambda tx, lease=lease: confirming.confirm_set_up(tx, lease))
    site.advance(hours=2)
    assert post.subjects() == {}
    poll(site, run(start=at(10), reservation=reservation_name(busy)), run("2", start=at(10)))
    as_connector(site, passes.store_report, GOOD_PASS)
    assert post.subjects() == {"ben": "Lease idle lies unused"}


def test_administrators_hear_once_of_each_lasting_failure_of_a_connector(site, post):
    connect_slurm(site)
    for _ in range(2):
        as_connector(site, passes.store_failure, "slurmdbd is down")
        assert post.subjects() == {}
        site.advance(minutes=10)
        as_connector(site, passes.store_failure, "slurmdbd is down")
        text = post.text_to("admin")
        assert text.startswith("The connector of hpc is failing.")
        assert "\n> slurmdbd is down\n" in text
        assert post.subjects() == {}
        as_connector(site, passes.store_report, GOOD_PASS)


def test_each_link_opens_a_page_of_the_portal(site, post):
    connect_slurm(site)
    site.call(RequestChange(allocation="tides", more="1", reason="More."), by="ana")
    site.lease(id="a+b@c", nodes=1)
    spend(site, "900")
    site.advance(hours=1)
    as_connector(site, passes.store_failure, "slurmdbd is down")
    links = {
        (user, path)
        for user, message in post.collect().items()
        for path in re.findall(r"https://tenure.example.org(\S+)", message.get_content())
    }
    assert len(links) == 4
    site.apply({"portal": None})
    with serving(site.authority) as url, Visitor(url) as http:
        for user, path in links:
            http.get(link_for(site.authority, user))
            assert http.get(path, follow_redirects=False).status_code == 200, path


def test_nothing_goes_to_someone_inactive_or_without_an_address(site, post):
    site.lease(user="ben", nodes=1, start="+1h")
    site.lease(user="cho", nodes=1, start="+1h")
    site.call(ChangeUser(user="ben", email=None))
    site.call(ChangeUser(user="cho", active=False))
    site.advance(hours=1)
    assert post.subjects() == {}


def test_nobody_hears_of_what_happened_before_the_site_had_a_mail_server(site, post):
    site.apply({"mail": None})
    site.lease(nodes=1)
    site.advance(hours=2)
    assert post.subjects() == {}
    post.configure()
    assert post.subjects() == {}
