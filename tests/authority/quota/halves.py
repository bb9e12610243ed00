"""A site of four nodes, of which ana's `earth` and cho's `life` are each guaranteed two."""

from tenure.contract.leases import ExplainLease
from tenure.formats.documents import load_yaml

HALVES = """
clusters:
  - name: hpc
    nodes: [{names: "n[1-4]", cpus: 8, memory: 32GiB}]
    resources: [{name: cpu, type: cpu, rate: 1}]
users: [ana, ben, cho]
quota:
  org:
    name: root
    max: {cpu: 32}
    children: [{name: earth, guaranteed: {cpu: 16}}, {name: life, guaranteed: {cpu: 16}}]
projects:
  - name: ocean
    pi: ana
    allocations:
      - {name: tides, service_units: 1000, grants: {hpc/cpu: {}}, members: [ana, ben],
         quota: {org: earth}, max_priority: 5}
  - name: cells
    pi: cho
    allocations:
      - {name: yeast, service_units: 1000, grants: {hpc/cpu: {}}, members: [cho],
         quota: {org: life}}
"""


def trees(earth=None, life=None, **root):
    """The site's trees, with these settings in place of their own."""
    tree = load_yaml(HALVES)["quota"]["org"] | root
    for child, settings in zip(tree["children"], (earth, life), strict=True):
        child.update(settings or {})
    return {"quota": {"org": tree}}


def borrow(site, **fields):
    return site.lease(**{"user": "cho", "preemptable": True, "duration": "4h", **fields})


def states(site, *leases):
    return [shown.end_reason or shown.state for shown in map(site.show, leases)]


def reasons(site, lease, by=None):
    return site.call(ExplainLease(lease=lease.id), by).reasons
