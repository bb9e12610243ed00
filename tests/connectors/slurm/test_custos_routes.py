"""What a Custos client tells a real server reaches a real Slurm."""

import json

import httpx
import pytest

from tests.connectors.slurm.marks import ON_REAL_SLURM
from tests.labs.slurm import eventually

pytestmark = ON_REAL_SLURM

PROMPTLY = 5
ACCOUNT = "q2-2026-climate-run"


class Custos:
    """An allocation as in Custos's own example: a title for a name, and no dates."""

    def __init__(self, http, cluster):
        self.http, self.cluster = http, cluster
        organization = self.post("/organizations", name="University")
        self.user = self.post("/users", organization_id=organization, email="ana@example.org")
        project = self.post("/projects", title="Climate", project_pi_id=self.user)
        self.allocation = self.post(
            "/compute-allocations",
            name="Q2 2026 Climate Run",
            project_id=project,
            compute_cluster_id=cluster,
        )
        self.grants = f"/compute-allocations/{self.allocation}/resources"

    def post(self, path, **body):
        return self.http.post(path, json=body).raise_for_status().json()["id"]

    def put(self, path, **body):
        self.http.put(path, json=body).raise_for_status()

    def delete(self, path):
        self.http.delete(path).raise_for_status()

    def attach(self, name, type_, **limits):
        resource = self.post("/compute-allocation-resources", name=name, resource_type=type_)
        self.post(self.grants, compute_allocation_resource_id=resource, **limits)
        return resource

    def join(self):
        body = {"compute_allocation_id": self.allocation, "user_id": self.user}
        return self.post("/compute-allocation-memberships", **body)

    def login(self, name):
        return {"compute_cluster_id": self.cluster, "user_id": self.user, "local_username": name}


@pytest.fixture
def custos(tenure):
    tenure("resource remove hpc/cpu")
    tenure("resource remove hpc/gpu")
    token = tenure.json("token create --user admin")["token"]
    with tenure.process("serve", "--port", "0", "--json") as server:
        url = json.loads(server.stdout.readline())["url"]
        headers = {"Authorization": f"Bearer {token}"}
        with httpx.Client(base_url=url, headers=headers, trust_env=False) as http:
            yield Custos(http, tenure.json("cluster show hpc")["id"])


def test_limits_follow_attaching_changing_clearing_and_detaching(custos, slurm):
    def becomes(limits):
        eventually(lambda: slurm.association(ACCOUNT) == limits, PROMPTLY)

    custos.post("/compute-cluster-users", **custos.login("labu4"))
    custos.join()
    cpu = custos.attach("cpu", "cpu", resource_amount=24, resource_time=1440)
    becomes("cpu=24|cpu=1440")
    assert slurm.may_submit("labu4", f"-A {ACCOUNT}")
    custos.put(f"{custos.grants}/{cpu}", resource_amount=48, resource_time=2880)
    becomes("cpu=48|cpu=2880")
    custos.put(f"{custos.grants}/{cpu}", resource_amount=0, resource_time=0)
    becomes("|")
    custos.delete(f"{custos.grants}/{cpu}")
    becomes(None)
    assert not slurm.may_submit("labu4", f"-A {ACCOUNT}")


@pytest.mark.parametrize("spelling", ["gpu", "gres/gpu"])
def test_gpus_arrive_as_gres(custos, slurm, spelling):
    custos.attach("gpu", spelling, resource_amount=2, resource_time=600)
    eventually(lambda: slurm.association(ACCOUNT) == "gres/gpu=2|gres/gpu=600", PROMPTLY)


def test_a_member_follows_logins_overrides_and_status_in_any_order(custos, slurm):
    def becomes(user, limits):
        eventually(lambda: slurm.association(ACCOUNT, user=user, partition="cpu") == limits)

    membership = custos.join()
    cpu = custos.attach("cpu", "cpu", resource_amount=24)
    eventually(lambda: slurm.association(ACCOUNT))
    login = custos.post("/compute-cluster-users", **custos.login("labu4"))
    becomes("labu4", "|")

    overrides = "/compute-allocation-membership-resource-overrides"
    override = custos.post(
        overrides,
        compute_allocation_membership_id=membership,
        compute_allocation_resource_id=cpu,
        override_resource_amount=4,
        override_resource_time=60,
    )
    becomes("labu4", "cpu=4|cpu=60")
    custos.put(f"{overrides}/{override}", override_resource_amount=2, override_resource_time=0)
    becomes("labu4", "cpu=2|")

    custos.put(f"/compute-cluster-users/{login}", **custos.login("renamed"))
    eventually(lambda: slurm.members(ACCOUNT) == ["renamed"])
    custos.put(f"/compute-allocation-memberships/{membership}/status", membership_status="INACTIVE")
    eventually(lambda: slurm.members(ACCOUNT) == [])
