"""A small valid sample of each format, with as many of its features as fit."""

import io
import json
import zipfile
from functools import cache

import openpyxl

from tenure.formats.documents import load_yaml
from tests.core.placement import shorthand
from tests.core.placement.shorthand import vertex

SLURM_CONF = b"""\
ClusterName=hpc
PriorityDecayHalfLife=7-0
Include more.conf
NodeName=DEFAULT RealMemory=1K TmpDisk=100
NodeName=n[01-04] Sockets=2 CoresPerSocket=4 \\
  Features="fast,new" # A comment.
NodeName=g1 CPUs=8 Gres=gpu:a100:2(S:0),mps:200,bw:no_consume:4G
NodeSet=quick Feature=fast
PartitionName=DEFAULT AllowQos=normal
PartitionName=batch Nodes=quick,g1 Default=YES TRESBillingWeights="CPU=1.0,Mem=0.25G,GRES/gpu=2"
PartitionName=all Nodes=ALL DenyAccounts=a,b RootOnly=NO
"""
SCONTROL = b"""\
NodeName=n1 Arch=x86_64 CoresPerSocket=4
   CPUAlloc=0 CPUTot=8 AvailableFeatures=fast Gres=gpu:a100:2(S:0-1)
   RealMemory=32000 TmpDisk=0 Partitions=batch,debug
   Reason=CPUTot=1 [root@2027-03-01]

NodeName=n2 CPUTot=4 RealMemory=1000 Gres=(null) Partitions=batch
"""
SWITCHES = b"""\
SwitchName=s1 Nodes=n[01-02] LinkSpeed=1
SwitchName=s2 Nodes=n[03-04],g1
SwitchName=top Switches=s[1-2]
"""
BLOCKS = b"BlockName=b1 Nodes=n[01-02]\nBlockName=b2 Nodes=n[03-04]\nBlockSizes=2,4\n"

_NODE = vertex(
    "node", 0, vertex("core", 0), vertex("core", 1), vertex("memory", 0, size=4, unit="GB"), rank=0
)
JGF = shorthand.jgf(vertex("cluster", 0, vertex("rack", 0, _NODE, vertex("ssd", 0, size=9))))
R = {
    "version": 1,
    "execution": {
        "R_lite": [
            {"rank": "0-1", "children": {"core": "0-3", "gpu": "0"}},
            {"rank": "2", "children": {"core": "0,2"}},
        ],
        "nodelist": ["node[0-2]"],
        "properties": {"fast": "0,2"},
    },
}
JOBSPEC_YAML = b"""\
version: 1
resources:
  - type: node
    count: {min: 1, max: 4, operator: "*", operand: 2}
    exclusive: true
    with:
      - {type: slot, count: 1, label: a, with: [{type: core, count: 2}, {type: memory, count: 4}]}
tasks: [{command: [x], slot: a}]
attributes:
  system:
    duration: 60.5
    constraints:
      and:
        - or: [{properties: [^slow]}, {ranks: ["0-1,3"]}]
        - not: [{hostlist: ["node[2-3]"]}]
"""
JOBSPEC = load_yaml(JOBSPEC_YAML.decode())
YAML = b"""\
base: &base {a: 1, b: [1.5, true, ~, "x", 010]}
more:
  <<: [*base]
  c: !!str 2
  d: |
    text
---
- *base
"""

CONSOLE = b"""\
match allocate job
multi-match allocate_orelse_reserve job job
match satisfiability job
match without_allocating_future job
partial-cancel 1 rv1exec ranks
partial-cancel 1 jgf graph
info 2
find (status=up and sched-now=free) or names=node[0-1] property=a jobid-alloc=1
set-status /cluster0/rack1 down
set-property /cluster0/rack0/node0 a=1
get-status /cluster0/rack1/node2
get-property /cluster0/rack0/node0
list
cancel 1
cancel 2
cancel 3
update reserve rv1exec ranks 9 100 60
update allocate jgf graph 10 0 60
remove /cluster0/rack0/ssd0 true
remove 3 false
attach graph
stat
"""

SACCT = b"""\
JobID|JobIDRaw|JobName|Submit|Start|End|ElapsedRaw|State|Account|User|Timelimit|NodeList|AllocTRES
7_1|8|a|b|1803891000|2027-10-31T02:30:00|2027-10-31T02:10:00|2400|CANCELLED by 0|a|u|1-00:00:00|n1|\
cpu=2,mem=1.5G,gres/gpu:a100=1
7_1.0|8.0|two
lines|Unknown|2027-03-01T09:00:00+01:00|None|5|RUNNING|a|||n[1-2]|cpu=2
"""
SACCT_CSV = b"""\
JobID,Account,End,Elapsed,CPUTimeRAW,TimelimitRaw,State
9,"a",2027/03/01 9:00:00,01:00:00,7200,60,COMPLETED
"""
SACCT_COLUMNS = b"""\
       JobID    Account  AllocCPUS               Start    Elapsed      State   NodeList
------------ ---------- ---------- ------------------- ---------- ---------- ----------
10                ocean          4 2027-03-01T09:00:00   01:00:00 OUT_OF_ME+ n[01-04,0+
10.batch          ocean          4 2027-03-01T09:00:00   01:00:00  COMPLETED        n01
"""
SWF = b"""\
; MaxProcs: 8
1 0 5 100 4 -1 -1 4 200 -1 1 3 2 -1 1 -1 -1 -1
2 10 5 50.5 8 -1 -1 4 200 -1 1 4 2 -1 1 -1 -1 -1
"""
DUMP = b"""\
# A comment.
Cluster - 'hpc':QOS='normal'
Parent - 'root'
Account - 'ocean':Description='seas: deep':GrpTRES=cpu=8,gres/gpu:a100=2,mem=4G:QOS+=high
Parent - 'ocean'
User - 'ana':Partition='batch':GrpTRESMins=cpu=600:MaxWall=1:00:00:GrpSubmitJobs=0:QOS-=normal
"""
LISTING = b"""\
Cluster|Account|User|Partition|ParentName|GrpTRES|GrpTRESMins|GrpSubmitJobs|QOS
hpc|root|||||||normal
hpc|ocean|||root|cpu=8,mem=4G|cpu=-1||+high
hpc|ocean|ana|batch|||billing=60|0|
"""
LISTING_COLUMNS = b"""\
   Cluster    Account       User
---------- ---------- ----------
       hpc      ocean        ana
"""

CLASS_LIST = """\
Physics 101
Login;Email;First name;Last name
ana;mailto:ana@example.org;Aná;"de la Mar"
;ben@example.org;Ben;
""".encode()
PROJECT_LIST = b"""\
Account,Project,PI,PI email,Managers,Start,End,Budget,Member,Notes
tides,ocean,ana,ana@example.org,ben; cho,31/01/2027,3 Mar 2028,"1,536.5 SU",dee,x
yeast,cells,Cho Lee,cho@example.org,,2027-01-01 00:00:00,20280101,unlimited,,
"""
SHEET_PATH = "xl/worksheets/sheet1.xml"
SHEET = b"""\
<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main">
<dimension ref="A1:B3"/><sheetData>
<row r="1"><c r="A1" t="str"><v>Login</v></c><c r="B1" t="inlineStr"><is><t>Name</t></is></c></row>
<row r="3"><c r="A3"><v>1001</v></c><c r="B3" t="b"><f>1=1</f><v>1</v></c></row>
</sheetData></worksheet>
"""


def workbook(sheet, **replaced):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in (workbook_parts() | {SHEET_PATH: sheet} | replaced).items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


@cache
def workbook_parts():
    openpyxl.Workbook().save(blank := io.BytesIO())
    with zipfile.ZipFile(blank) as archive:
        names = [name for name in archive.namelist() if not name.startswith("docProps")]
        return {name: archive.read(name) for name in names}


SITE = load_yaml("""
portal: {url: "https://a.example.org", oidc: {issuer: "https://b.example.org", client_id: c}}
mail: {host: c.example.org, sender: "Tenure <a@example.org>", username: u, password_file: p}
clusters:
  - {name: a, nodes: slurm.conf, topology: switches, connector: {kind: kubernetes, kubeconfig: k}}
  - {name: b, connector: {kind: handler, create: [c], modify: [m], delete: [d], timeout: 1m}}
users: [ana, {name: ben, logins: {a: b}}]
""")
HARDWARE = load_yaml("""
nodes:
  - {names: "n[1-2]", cpus: 1.5, memory: 4GiB, gpus: {a100: 2}, components: {fpga: 1}, features: f}
  - names: [w1]
    cpus: 2
    disk: 1TB
    devices:
      - {type: gpu, model: T4, labels: {pci: ["0000:25:00.0"]}}
      - {type: sharednic, name: slot1, functions: [{pci: "0000:e2:00.2", vlan: 2000}]}
partitions: {batch: "n[1-2]"}
pools:
  - {name: tags, type: vlan, range: "100-101,200", reserved: [100]}
  - {name: private, type: subnet, range: "2001:db8::/48", prefix: 56}
  - {name: public, type: address, range: 192.0.2.0/29, reserved: [192.0.2.3]}
""")

QUOTA_TREE = load_yaml("""
name: all
max: {cpu: 8, mem: 4GiB}
grace: 10m
default: a
children:
  - {name: a, guaranteed: {cpus: 1.5}, lend: {cpu: 1}, user_max: {"*": {gpu: 1}}, patience: 30}
  - {name: b, weight: 0.5, preempt: [fair], fence: true, priority_offset: 1}
""")
SCENARIO = load_yaml("""
trees:
  t: &tree
    name: all
    max: {cpu: 8}
    preempt: [reclaim, fair]
    fair_order: true
    children:
      - {name: a, guaranteed: {cpu: 4}, weight: 2, patience: 5, user_max: {u: {cpu: 8}}}
      - {name: b, guaranteed: {cpu: 4}, lend: {cpu: 4}, priority_offset: 1}
steps:
  - request: {id: x, under: {t: a}, resources: {cpu: 8}, preemptable: true, user: u}
    expect: {admitted: true}
  - shrink: {id: x, resources: {cpu: 6}}
  - submit: {id: y, under: {t: b}, resources: {cpu: 4}, priority: 1}
  - advance: 10
  - schedule: {}
  - adopt: {id: z, under: {t: a}, resources: {cpu: 9}}
  - set_trees: {t: *tree}
  - trim: {}
  - release: y
  - expect_used: {t: {a: {cpu: 9}}}
""")
MCAD = load_yaml("""
kind: List
items:
  - kind: QuotaSubtree
    metadata: {name: top, labels: {tree: t}}
    spec: {children: [{name: all, quotas: {requests: {cpu: 2000m, memory: 4Gi}}}]}
  - kind: QuotaSubtree
    metadata: {name: below, labels: {tree: t}}
    spec: {parent: all, children: [{name: a, quotas: {hardLimit: true, requests: {cpu: 1}}}]}
""")
KUEUE = load_yaml("""
kind: List
items:
  - {kind: Cohort, metadata: {name: all}, spec: {fairSharing: {weight: 1}}}
  - kind: ClusterQueue
    metadata: {name: a}
    spec:
      cohortName: all
      queueingStrategy: StrictFIFO
      preemption: {reclaimWithinCohort: Any, borrowWithinCohort: {policy: LowerPriority}}
      resourceGroups:
        - flavors:
            - {name: t4, resources: [{name: nvidia.com/gpu, nominalQuota: 4, borrowingLimit: 2}]}
            - {name: h1, resources: [{name: nvidia.com/gpu, nominalQuota: 1k, lendingLimit: 1}]}
""")
YUNIKORN = load_yaml("""
partitions:
  - name: default
    preemption: {enabled: true}
    queues:
      - name: a
        parent: true
        maxapplications: 4
        properties: {preemption.policy: fence, priority.offset: "5"}
        resources: {guaranteed: {vcore: 500m}, max: {memory: 1G}}
        limits: [{limit: x, users: [ana], groups: ["*"], maxresources: {vcore: 1}}]
        queues: [{name: a}]
""")
CONFIG_MAP = {"kind": "ConfigMap", "data": {"queues.yaml": json.dumps(YUNIKORN)}}

_SPEC = """
  containers:
    - name: c
      ports: [{hostPort: 80}]
      resources: {requests: {cpu: 500m, memory: 1e9}, limits: {nvidia.com/gpu: 1}}
  initContainers: [{name: i, restartPolicy: Always, resources: {requests: {cpu: 1}}}]
  overhead: {memory: 1Mi}
  nodeSelector: {a: b}
  tolerations: [{key: a, operator: Exists}]
  volumes: [{name: v, persistentVolumeClaim: {claimName: c}}, {name: e, ephemeral: {}}]
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution: &selector
        nodeSelectorTerms: [{matchExpressions: [{key: a, operator: Gt, values: ["1"]}]}]
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - {topologyKey: a, labelSelector: {matchLabels: {a: b}}, namespaceSelector: {}}
"""
POD = load_yaml(f"""
metadata:
  name: p
  uid: u
  creationTimestamp: "2027-03-01T09:00:00Z"
  ownerReferences: [{{apiVersion: batch/v1, kind: Job, name: j, uid: o, controller: true}}]
status:
  phase: Succeeded
  conditions: [{{type: PodScheduled, status: "True", lastTransitionTime: "2027-03-01T09:00:01Z"}}]
  containerStatuses:
    - name: c
      allocatedResources: {{cpu: 1}}
      state: {{terminated: {{finishedAt: "2027-03-01T10:00:00Z"}}}}
spec:{_SPEC}""")
_TASK_GROUPS = [{"name": "w", "minMember": 2, "minResource": {"cpu": "1"}}]
MEMBERS = [
    {"metadata": {"labels": labels, "annotations": annotations}, "spec": {}}
    for labels, annotations in [
        ({"kueue.x-k8s.io/pod-group-name": "g"}, {"kueue.x-k8s.io/pod-group-total-count": "2"}),
        (
            {"applicationId": "a"},
            {
                "yunikorn.apache.org/task-group-name": "w",
                "yunikorn.apache.org/task-groups": json.dumps(_TASK_GROUPS),
                "yunikorn.apache.org/schedulingPolicyParameters": "placeholderTimeoutInSeconds=9",
            },
        ),
    ]
]
# Each reader takes the fields that it knows.
WORKLOAD = load_yaml("""
metadata: {name: w, uid: u, annotations: {kueue.x-k8s.io/job-min-parallelism: "2"}}
status: {succeeded: 1, conditions: [{type: Failed, status: "False"}]}
spec:
  parallelism: 4
  completions: 8
  minMember: 2
  scheduleTimeoutSeconds: 10
  components: [{podSets: [{replicas: 2}]}]
  elasticPolicy: {minReplicas: 1}
  pytorchReplicaSpecs:
    Worker: {replicas: 2, template: {spec: {containers: [{resources: {limits: {cpu: 1}}}]}}}
  workerGroupSpecs: [{groupName: g, replicas: 2, minReplicas: 1, numOfHosts: 2}]
""")
NODE_OR_STORAGE = load_yaml("""
metadata: {name: n, labels: {nvidia.com/gpu.product: T4}}
status: {allocatable: {cpu: 7500m, nvidia.com/gpu: "2"}, conditions: [{type: Ready, status: "No"}]}
spec:
  taints: [{key: a, effect: NoSchedule}]
  accessModes: [ReadWriteOncePod]
  nodeAffinity: {required: {nodeSelectorTerms: [{matchFields: [{key: a, operator: Exists}]}]}}
volumeBindingMode: WaitForFirstConsumer
allowedTopologies: [{matchLabelExpressions: [{key: a, values: [b]}]}]
""")

# What Slurm prints, by the method of `Slurm` that asks for it.
SLURM_OUTPUT = {
    "clusters": b"hpc\n",
    "associations": b"root||||||\nocean|ana|batch||cpu=8,mem=1.50G|cpu=600|0\n",
    "descriptions": b"root|default root account\n",
    "default_accounts": b"ana|ocean\n",
    "admin_levels": b"ana|None\n",
    "qos_names": b"normal\n",
    "other_settings": b"ocean|ana||1||normal" + b"|" * 12 + b"\n",
    "config": b"ClusterName             = hpc\n",
    "counters": b" ocean|ana|batch|cpu=60,mem=1024|cpu=0\n",
    "nodes": b"n1|batch*|idle\nn1|debug|idle\nn2|batch*|down*\n",
    "reservations": b"ReservationName=r StartTime=1803891600 EndTime=1803895200 Nodes=n[1-2] "
    b"Flags=MAINT,PURGE_COMP=00:05:00 Users=ana Accounts=(null)\n",
    "jobs": b"7|RUNNING|ocean|ana|batch|normal|(null)|n[1-2]|1803891600|N/A|1-00:00:00|"
    b"cpu=2,mem=1.5G|(null)|None|\n",
    "runs": b"JobID|Start|ElapsedRaw|Account|Reservation|AllocTRES|ReservationId\n"
    b"7|1803891600|60|ocean||cpu=2|3\n",
    "reported_use": b"ocean||120\nocean|ana|120\n",
    "recent_use": b"ocean|60|cpu=2\n",
}
