"""A small centre with nested accounts, and a partition that one group owns."""

from pathlib import Path

from tenure.authority.connectors.accounts import hand_back as release
from tenure.authority.connectors.accounts import settle_accounts
from tenure.authority.records import find
from tenure.contract.adoption import ImportSlurmFiles
from tenure.contract.allocations import ListGrants
from tenure.contract.members import ListMembers
from tenure.contract.resources import ListResources
from tenure.formats import slurm_conf
from tenure.store.tables import clusters

CONF = """
PriorityDecayHalfLife=0
NodeName=n[1-4] CPUs=8 RealMemory=32000
NodeName=g1 CPUs=8 RealMemory=32000 Gres=gpu:2
PartitionName=main Nodes=n[1-3] Default=YES
PartitionName=gpu Nodes=g1 TRESBillingWeights="CPU=1,GRES/gpu=10"
PartitionName=own Nodes=n4 AllowAccounts=science TRESBillingWeights="CPU=0.5"
"""
DUMP = """
Cluster - 'lab':QOS='normal'
Parent - 'root'
User - 'root':AdminLevel='Administrator'
Account - 'science':GrpTRES=cpu=20:GrpTRESMins=billing=60000
Account - 'arts':Description='fine arts'
Parent - 'science'
Account - 'tides':GrpTRES=cpu=16,gres/gpu=1:GrpTRESMins=billing=6000
Parent - 'tides'
User - 'ana':AdminLevel='Administrator'
User - 'ben':GrpTRES=cpu=4
Parent - 'arts'
User - 'cho'
"""


def importing(dump=DUMP, conf=CONF, cluster="hpc", **fields):
    if conf:
        fields["graph"] = slurm_conf.read_graph(conf, Path("slurm.conf")).to_document()
        fields["partitions"], fields["settings"] = slurm_conf.read_policy(conf, Path("slurm.conf"))
    return ImportSlurmFiles(cluster=cluster, associations=dump, **fields)


def changes(site, *texts, **fields):
    """Those of an import, as short lines, without the note that there was one."""
    made = site.call(importing(*texts, **fields)).changes
    return [f"{c.action} {c.subject}" for c in made if c.action != "slurm.import"]


def grants(site, allocation):
    return {g.resource: (g.amount, g.minutes) for g in site.all(ListGrants(allocation=allocation))}


def members(site, allocation):
    """Each with the amounts of their overrides."""
    listed = site.all(ListMembers(allocation=allocation))
    return {m.user: {o.resource: o.amount for o in m.overrides} for m in listed}


def rates(site):
    return {r.name: r.rate and float(r.rate) for r in site.all(ListResources())}


def hand_over(site, account):
    chosen = {site.balance(account).id: account}
    site.authority.write(lambda tx: settle_accounts(tx, find(tx, clusters, "hpc"), chosen))


def hand_back(site, account):
    site.authority.write(lambda tx: release(tx, find(tx, clusters, "hpc"), [account]))
