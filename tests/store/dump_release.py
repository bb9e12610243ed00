"""Writes tests/store/releases/VERSION.jsonl: a site with rows in every table, as Tenure stores it.

Run `python -m tests.store.dump_release` last before a release, and never again for that version.
"""

import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from unittest.mock import patch

from tenure.authority import Authority, munge, sessions
from tenure.authority.connectors.accounts import settle_accounts
from tenure.authority.gangs import keeping
from tenure.authority.gangs.admitting import admit
from tenure.authority.leases.confirming import store_foreign_use
from tenure.authority.notices import outbox
from tenure.authority.records import find
from tenure.authority.servers import note_server
from tenure.contract.custos.operations import Create
from tenure.contract.delegations import ClaimDelegation, OfferDelegation
from tenure.contract.leases import ReleaseLease
from tenure.contract.maintenance import AddMaintenance
from tenure.contract.members import SetOverride
from tenure.contract.money import Deposit, RefundJobs, Transfer
from tenure.contract.projects import ChangeProject
from tenure.contract.provisioning import SetSshKeys
from tenure.contract.requests import ApproveRequest, RequestChange
from tenure.contract.sessions import CreateLoginLink
from tenure.contract.usage import MapAccount, PostUsage
from tenure.contract.users import ChangeUser
from tenure.core.gangs import hardware
from tenure.core.gangs.gang import Gang, Slot
from tenure.core.gangs.plan import Application, Terms
from tenure.core.leases.foreign import ForeignUse
from tenure.core.placement import Shape
from tenure.core.placement.shape import Part
from tenure.core.times import HOUR
from tenure.store import schema
from tenure.store.tables import allocations, clusters
from tests import jobs
from tests.authority.adoption.centre import importing
from tests.connectors.handlers.rig import Passes
from tests.site import Clock, Site
from tests.store.dumps import KEPT_REQUEST, KEY, RELEASES, Dump, told_by
from tests.testbed import pair

URL = "https://tenure.example.org"

SITE = f"""
timezone: Europe/Berlin
portal: {{url: "{URL}"}}
mail: {{host: smtp.example.org, sender: tenure@example.org}}
clusters:
  - name: hpc
    nodes:
      - {{names: "n[1-4]", cpus: 8, memory: 32GiB}}
      - {{names: g1, cpus: 8, memory: 64GiB, gpus: {{h100: 2}}, features: [fast]}}
    resources: [{{name: cpu, type: cpu, rate: 1}}, {{name: gpu, type: gpu, rate: 10.5}}]
  - name: cloud
    nodes: [{{names: "w[1-2]", cpus: 8, memory: 32GiB}}]
    pools:
      - {{name: tags, type: vlan, range: 100-101}}
      - {{name: private, type: subnet, range: 10.7.0.0/16}}
    resources: [{{name: cpu, type: cpu, rate: 2}}]
    connector: {{kind: handler, create: ["true"], modify: ["true"], delete: ["true"]}}
  - name: k8s
    resources: [{{name: cpu, type: cpu, rate: 1}}]
    connector: {{kind: kubernetes, namespaces: {{ocean: tides}}}}
users: [{{name: ana, email: ana@example.org, full_name: "Ana Ångström"}}, ben, cho]
quota:
  org:
    name: root
    max: {{cpu: 100}}
    children: [{{name: earth, guaranteed: {{cpu: 60}}}}, {{name: life}}]
projects:
  - name: ocean
    pi: ana
    allocations:
      - name: tides
        service_units: 1000
        end: 2027-12-31
        grants: {{hpc/cpu: {{amount: 40}}, hpc/gpu: {{}}, cloud/cpu: {{}}, k8s/cpu: {{}}}}
        members: [ana, {{user: ben, cap: 100}}]
        quota: {{org: earth}}
  - name: cells
    pi: cho
    allocations: [{{name: yeast, service_units: 100, grants: {{hpc/cpu: {{}}}}, members: [cho]}}]
"""
SLURM_ACCOUNTS = """
Cluster - 'lab':QOS='normal'
Parent - 'root'
Account - 'arts':Description='fine arts':GrpTRESMins=billing=6000
Parent - 'arts'
User - 'cho'
"""
SLURM_CONF = """
PriorityDecayHalfLife=0
NodeName=s[1-2] CPUs=8 RealMemory=32000
PartitionName=main Nodes=s[1-2] Default=YES
"""


def add_people(site):
    site.call(ChangeUser(user="ben", logins={"hpc": "bnj"}))
    site.call(ChangeProject(project="ocean", add_managers=["ben"]))
    site.call(SetOverride(allocation="tides", user="ben", resource="hpc/cpu", amount=8))
    site.call(SetSshKeys(user="ana", public_keys=["ssh-ed25519 AAAAexample ana"]))
    site.call(CreateLoginLink(user="ana"))
    site.call(Create(collection="organizations", where={}, body={"name": "Example University"}))

    def sign_in(tx):
        sessions.admit_subject(
            tx, sessions.ProviderIdentity("https://id.example.org", "1", "ana@example.org")
        )
        trust = munge.Trust(find(tx, clusters, "hpc").id, URL)
        munge.vouch(tx, [trust], munge.Decoded("ana", tx.now, f"tenure {'0' * 32} {URL}"))
        note_server(tx, URL, running=False)

    site.authority.write(sign_in)


def add_money(site):
    site.call(Deposit(allocation="tides", amount="0.000001"))
    site.call(Transfer(source="tides", target="yeast", amount="10"))
    site.call(PostUsage(allocation="yeast", user="cho", job="posted", amount="95"))
    site.call(MapAccount(cluster="hpc", account="old-tides", allocation="tides"))
    jobs.report(site, jobs.run("1"), jobs.run("2"), jobs.run("3", account="unknown"))
    site.call(RefundJobs(cluster="hpc", jobs=["2"], reason="A node failed."))
    jobs.poll(site, jobs.run("4", state="RUNNING", hours=9, time_limit=24 * HOUR))
    asked = site.call(RequestChange(allocation="tides", more="50", reason="More runs."), by="ana")
    site.call(ApproveRequest(request=asked.id))
    site.call(RequestChange(allocation="tides", end="2028-06-30", reason="Longer."), by="ana")


def add_leases(site):
    def lease(id_, cluster="hpc", **fields):
        site.lease(id=id_, cluster=cluster, allocation="tides", **fields)

    site.call(KEPT_REQUEST, key=KEY)
    lease("ended", on="n2")
    lease("shrunk", on="n[3-4]", duration="2h")
    lease("reserved", gpus=1, start="+1d")
    lease("ticket", on="n2", start="+2d", ticket=True)
    lease("waiting", on="n1", queue=True)
    lease("ending", "cloud", cpus=1)
    site.call(pair(cluster="cloud", allocation="tides"))
    Passes(site, "cloud").settle()
    site.advance(minutes=20)
    for release in ({"lease": "ended"}, {"lease": "ending"}, {"lease": "shrunk", "nodes": "n4"}):
        site.call(ReleaseLease(**release))
    lease("starting", "cloud", cpus=1)
    site.call(AddMaintenance(cluster="hpc", nodes="n4", start="+3d", duration="2h", reason="Fans."))
    caps = [{"on": "n4", "cpus": 4}]
    site.call(OfferDelegation(name="partner", cluster="hpc", allocation="yeast", caps=caps))
    site.call(ClaimDelegation(delegation="partner"))


def add_pods(site):
    pod = (("cpu", 1000),)
    slots = (Slot(pod, pod="uid-1"), Slot(pod))
    gang = Gang(key="job-uid", owner="Job ocean/train", namespace="ocean", slots=slots, timeout=900)
    shape = Shape((), parts=(Part(Shape.of_nodes(1, dict(pod)), 2),))

    def schedule(tx):
        k8s, terms = find(tx, clusters, "k8s"), Terms(find(tx, allocations, "tides").id, 0, True)
        keeping.store_hardware(tx, k8s.id, hardware.graph_of([("k1", (("cpu", 4000),), "")]))
        assert admit(tx, k8s.id, [Application(gang, terms, shape, tx.now, None)])

    site.authority.write(schedule)


def add_slurm(site):
    site.call(importing(SLURM_ACCOUNTS, SLURM_CONF, cluster="lab"))

    def observe(tx):
        lab = find(tx, clusters, "lab")
        settle_accounts(tx, lab, {find(tx, allocations, "arts").id: "arts"})
        job = ForeignUse.of_nodes("a batch job runs", ["s1"], tx.now, tx.now + HOUR)
        store_foreign_use(tx, lab, [job])

    site.authority.write(observe)


def add_notices(site):
    work = site.authority.read(outbox.find_work)
    site.authority.write(lambda tx: outbox.let_go(tx, outbox.claim(tx, work), None))


def dump_release(path):
    with tempfile.TemporaryDirectory() as folder, patch("socket.gethostname", lambda: "server1"):
        location, clock = str(Path(folder, "site.db")), Clock()
        token = Authority.create(location, clock)
        with closing(Site(location, clock)) as site:
            site.apply(SITE)
            for add in (add_people, add_money, add_leases, add_pods, add_slurm, add_notices):
                add(site)
            assert site.problems() == []
            about = {"revision": schema.REVISIONS[-1], "now": clock.now.isoformat(), "token": token}
            Dump.write(path, about | {"told": told_by(site)}, location)


if __name__ == "__main__":
    dump_release(RELEASES / f"{version('tenure')}.jsonl")
