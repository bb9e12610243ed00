"""Every limit on input, with a way to make input of any size, and its row in docs/limits.md.

A limit is named after its constant, if it has one in the core, the formats or the contract.
"""

import io
import json
from collections.abc import Callable
from datetime import UTC
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import tenure as t
from tenure.authority.leases.creating import MAX_NOTICE
from tenure.authority.reports.summaries import MAX_MONTHS
from tenure.cli.query import console
from tenure.cli.query.answers import JsonAnswers
from tenure.cli.simulate import setting
from tenure.contract import (
    adoption,
    fields,
    keys,
    members,
    money,
    old_records,
    operation,
    slices,
    usage,
)
from tenure.contract.adoption import ImportSlurmFiles
from tenure.contract.old_records import ImportProjects
from tenure.contract.usage import RecordJobs
from tenure.core import hostlist
from tenure.core.ledger.money import MAX_SU, SU, parse_su
from tenure.core.ledger.months import Month
from tenure.core.placement import POLICIES, Graph, Vertex, find, pools, shape, vertex
from tenure.core.placement.jobs import Jobs
from tenure.core.refusal import invalid
from tenure.core.times import DAY, moment
from tenure.formats import (
    documents,
    files,
    graphml,
    hardware,
    hwloc,
    jobspec,
    node_groups,
    node_names,
    rv1,
    sacct,
    sacctmgr,
    sheets,
    slurm_lines,
    slurm_nodes,
    times,
    traces,
    workbooks,
)
from tenure.formats.class_list import parse_class_list
from tenure.formats.kubernetes import memberships
from tenure.formats.kubernetes.objects import Metadata
from tenure.formats.pools import pools_of
from tenure.formats.quota import importing, nesting
from tenure.formats.sacct import parsable, rows
from tenure.formats.sacctmgr import associations
from tenure.formats.sizes import format_size
from tenure.web.sessions import MAX_FORM_BYTES
from tests.core.placement.machines import racks
from tests.fuzz.limits import making
from tests.fuzz.limits.making import call, file, nested, nodes, send
from tests.fuzz.parsers import samples
from tests.jobs import report, run


class Limit(NamedTuple):
    row: str
    most: int
    # Takes a size, and gives Tenure input of that size.
    attempt: Callable[[int], object]
    spell: Callable[[int], str] = "{:,}".format
    # Input of this size takes seconds, however well it is read.
    is_large: bool = False


def _body(kind, path, document, is_large=False):
    def attempt(size):
        send(kind.route.method, path, json.dumps(document).encode().ljust(size))

    return Limit("A request's body", kind.route.max_body, attempt, format_size, is_large)


def _lease(**given):
    return t.CreateLease.parse({"user": "ana", "nodes": 1, "duration": "1h"} | given)


def _slice(machines=1, networks=0):
    network = {"name": "a", "machines": "a", "labels": "vlan"}
    t.CreateSlice.parse({"machines": [{"name": "a"}] * machines, "networks": [network] * networks})


def _refund(jobs):
    with making.small_site() as site:
        for first in range(0, jobs, usage.MAX_RUNS):
            report(site, *(run(str(n)) for n in range(first, min(first + usage.MAX_RUNS, jobs))))
        site.call(t.RefundJobs(cluster="hpc", start="-1d", end="now", reason="Outage"))


def _summary(months):
    with making.small_site() as site:
        for month in (Month(2000, 1), Month(2000, 1).plus(months - 1)):
            site.call(t.PostUsage(allocation="tides", amount=1, at=f"{month}-02"))
        site.call(t.SummarizeUsage(by="month"))


def _unpacked_size(size):
    used = sum(map(len, making.workbook_parts().values()))
    parse_class_list(making.workbook_with(bytes(size - used)))


def _elements(count):
    used = sum(part.count(b"<") - part.count(b"</") for part in making.workbook_parts().values())
    parse_class_list(making.workbook_with(b"<a/>" * (count - used)))


def _aliases(size):
    whole, rest = divmod(size, 1000)
    aliases = ["*a"] * whole + ["*b"] * rest
    documents.load_yaml(f"[&a {'x' * 999}, &b '', {', '.join(aliases)}]")


def _host_characters(size):
    whole, rest = divmod(size, 200)
    hostlist.expand(f"{'n' * 194}[000001-{whole}],{'n' * rest}")


def _mentions(count):
    whole, rest = divmod(count - 1000, 1000)
    partitions = {str(n): nodes(1000) for n in range(whole)} | {"rest": ",".join(["n1"] * rest)}
    node_groups.graph_of([{"names": nodes(1000), "cpus": 1}], partitions)


def _slurm_conf(text):
    hardware.read_graph(file(f"NodeName=n1 {text}"))


def _includes(count):
    file("", "empty")
    _slurm_conf("\nInclude empty" * count)


def _nested_includes(depth):
    for level in range(1, depth + 1):
        file(f"Include {level + 1}" if level < depth else "", str(level))
    _slurm_conf("\nInclude 1")


def _sacct_row(name):
    text = f"JobID|Account|ElapsedRaw|AllocCPUS|JobName\n1|a|1|1|{name}"
    (row,) = sacct.parse_jobs(io.StringIO(text), UTC)
    if isinstance(row, sacct.BadRow):
        raise invalid(row.problem)


def _swf(jobs):
    traces.read_swf("1 0 0 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1" for _ in range(jobs))


def _dump(text):
    sacctmgr.read_report(f"Account - 'a0'{text}", "hpc")


def _account_tree(levels):
    _dump("".join(f"\nParent - 'a{n}'\nAccount - 'a{n + 1}'" for n in range(levels - 2)))


def _hwloc(inside):
    machine = f'<object type="Machine"><info name="HostName" value="n"/>{inside}</object>'
    hwloc.read_graph(f"<topology>{machine}</topology>")


def _graph_levels(levels):
    Graph.of_vertices({"/a" * level: Vertex("rack", "a") for level in range(1, levels + 1)})


def _graph_vertices(count):
    """The cluster, nodes of 10,000 vertices, and one more node with the rest."""
    whole, rest = divmod(count - 1, 10_000)
    document = json.loads(making.resource_set(whole, 9999))
    if rest:
        last = {"rank": str(whole), "children": {"core": f"0-{rest - 2}"} if rest > 1 else {}}
        document["execution"]["R_lite"].append(last)
        document["execution"]["nodelist"].append("last")
    rv1.read_graph(json.dumps(document))


def _jobspec_levels(levels):
    def wrap(inner):
        return {"type": "rack", "count": 1, "with": [inner]}

    jobspec.from_document(making.jobspec([nested(levels, wrap, {"type": "node", "count": 1})]))


def _command(size):
    jobs = Jobs(racks(), POLICIES["low"])
    console.Console(jobs, JsonAnswers(jobs, None)).run(io.BytesIO(b"#" * size), io.BytesIO())


def _cohorts(levels):
    items = [
        {"kind": "Cohort", "metadata": {"name": name}, "spec": {"parent": parent}}
        for parent, name in pairwise([None, *map(str, range(levels))])
    ]
    importing.read_trees([file(json.dumps({"kind": "List", "items": items}))])


def _gang(pods):
    labels = {"kueue.x-k8s.io/pod-group-name": "g"}
    count = {"kueue.x-k8s.io/pod-group-total-count": str(pods)}
    memberships.membership_of(Metadata(labels=labels, annotations=count))


_large = partial(Limit, is_large=True)
_PERSON, _ACCOUNT = {"row": 1, "login": "cho"}, {"row": 1, "account": "tides"}

LIMITS = {
    "contract.operation.MAX_BODY": _body(t.AddUser, "/v1/users", {"name": "dee"}),
    "body of a class list": _body(
        t.ImportMembers, "/v1/allocations/tides/member-imports", {"people": [_PERSON]}
    ),
    "body of a release": _body(t.ReleaseLease, "/v1/leases/held/release", {}),
    "body of projects": _body(ImportProjects, "/v1/project-imports", {"rows": [_ACCOUNT]}),
    "body of jobs": _body(RecordJobs, "/v1/clusters/hpc/jobs", {"runs": []}, True),
    "contract.operation.MAX_LARGE_BODY": _body(t.ApplySite, "/v1/site/apply", {"site": {}}, True),
    "form": Limit("A form in the portal", MAX_FORM_BYTES, making.post_form, format_size),
    "contract.operation.MAX_PAGE": Limit(
        "A page", operation.MAX_PAGE, lambda n: send("GET", f"/v1/users?limit={n}")
    ),
    "contract.fields.MAX_NAME_LENGTH": Limit(
        "Text", fields.MAX_NAME_LENGTH, lambda n: t.AddUser.parse({"name": "x" * n})
    ),
    "line": Limit("Text", 255, lambda n: t.AddUser.parse({"full_name": "x" * n})),
    "reason": Limit("Text", 10_000, lambda n: _lease(reason="x" * n)),
    "contract.keys.MAX_KEY_LENGTH": Limit(
        "An idempotency key", keys.MAX_KEY_LENGTH, lambda n: keys.parse_key("k" * n)
    ),
    "core.ledger.money.MAX_SU": Limit("An amount", MAX_SU // SU, lambda n: parse_su(str(n))),
    "formats.times.MAX_DURATION": Limit(
        "A lease", times.MAX_DURATION // DAY, lambda n: times.parse_duration(f"{n}d")
    ),
    "notice": Limit(
        "A lease",
        MAX_NOTICE // DAY,
        lambda n: call(_lease(user="cho", start=f"{moment(1_803_891_600 + n * DAY):%Y-%m-%d}")),
        lambda days: f"{days // 366} years",
    ),
    "devices": Limit("A lease", 128, lambda n: _lease(devices=["gpu:name=a"] * n)),
    "labels": Limit("A lease", 64, lambda n: _lease(labels=["vlan"] * n)),
    "contract.slices.MAX_MACHINES": Limit("A slice", slices.MAX_MACHINES, _slice),
    "contract.slices.MAX_NETWORKS": Limit("A slice", slices.MAX_NETWORKS, partial(_slice, 1)),
    "formats.kubernetes.memberships.MAX_MEMBERS": Limit("A gang", memberships.MAX_MEMBERS, _gang),
    "link": Limit(
        "A sign-in link",
        7,
        lambda n: call(t.CreateLoginLink(user="ana", expires=f"+{n}d", server="https://a.test")),
    ),
    "contract.members.MAX_PEOPLE": Limit(
        "One import",
        members.MAX_PEOPLE,
        lambda n: t.ImportMembers.parse({"allocation": "a", "people": [_PERSON] * n}),
    ),
    "contract.old_records.MAX_ROWS": Limit(
        "One import",
        old_records.MAX_ROWS,
        lambda n: ImportProjects.parse({"rows": [_ACCOUNT] * n}),
    ),
    "contract.usage.MAX_RUNS": Limit(
        "One import",
        usage.MAX_RUNS,
        lambda n: RecordJobs.parse({"cluster": "a", "runs": [run()] * n}),
    ),
    "contract.money.MAX_REFUNDED": _large("One refund", money.MAX_REFUNDED, _refund),
    "months": Limit("A summary by month", MAX_MONTHS, _summary),
    "formats.files.MAX_BYTES": _large(
        "A file, unpacked",
        files.MAX_BYTES,
        lambda n: files.read_text(making.gzipped(n)),
        format_size,
    ),
    "formats.documents.MAX_YAML_CHARACTERS": _large(
        "YAML", documents.MAX_YAML_CHARACTERS, lambda n: documents.load_yaml("x" * n)
    ),
    "formats.documents.MAX_ALIASED_SIZE": Limit("YAML", documents.MAX_ALIASED_SIZE, _aliases),
    "formats.documents.MAX_DEPTH": Limit(
        "YAML", documents.MAX_DEPTH, lambda n: documents.load_yaml("[" * n + "]" * n)
    ),
    "depth of JSON": Limit(
        "JSON", documents.MAX_DEPTH, lambda n: documents.load_json("[" * n + "]" * n)
    ),
    "core.hostlist.MAX_NAMES": _large(
        "A host list", hostlist.MAX_NAMES, lambda n: hostlist.expand(nodes(n))
    ),
    "core.hostlist.MAX_NAME_LENGTH": Limit(
        "A host list", hostlist.MAX_NAME_LENGTH, lambda n: hostlist.expand("n" * n)
    ),
    "core.hostlist.MAX_CHARACTERS": Limit("A host list", hostlist.MAX_CHARACTERS, _host_characters),
    "formats.node_names.MAX_MENTIONS": _large(
        "All host lists of a file", node_names.MAX_MENTIONS, _mentions
    ),
    "formats.slurm_lines.MAX_LINES": _large(
        "slurm.conf", slurm_lines.MAX_LINES, lambda n: _slurm_conf("\n" * n)
    ),
    "formats.slurm_lines.MAX_INCLUDES": Limit("slurm.conf", slurm_lines.MAX_INCLUDES, _includes),
    "formats.slurm_lines.MAX_INCLUDE_DEPTH": Limit(
        "slurm.conf", slurm_lines.MAX_INCLUDE_DEPTH, _nested_includes
    ),
    "formats.slurm_nodes.MAX_LIST_LENGTH": Limit(
        "slurm.conf", slurm_nodes.MAX_LIST_LENGTH, lambda n: _slurm_conf(f"Features={'f' * n}")
    ),
    "formats.sacct.rows.MAX_ROW_LENGTH": Limit(
        "sacct's output", rows.MAX_ROW_LENGTH, lambda n: _sacct_row("x" * (n - 8))
    ),
    "formats.sacct.parsable.MAX_SURPLUS_FIELDS": Limit(
        "sacct's output", parsable.MAX_SURPLUS_FIELDS, lambda n: _sacct_row("|" * n)
    ),
    "contract.adoption.MAX_ASSOCIATIONS_LENGTH": Limit(
        "sacctmgr's output",
        adoption.MAX_ASSOCIATIONS_LENGTH,
        lambda n: ImportSlurmFiles.parse({"cluster": "a", "associations": "x" * n}),
    ),
    "formats.sacctmgr.MAX_LINES": _large(
        "sacctmgr's output", sacctmgr.MAX_LINES, lambda n: _dump("\n" * (n - 1))
    ),
    "formats.sacctmgr.MAX_LINE_LENGTH": Limit(
        "sacctmgr's output", sacctmgr.MAX_LINE_LENGTH, lambda n: _dump("\n" + "#" * n)
    ),
    "formats.sacctmgr.associations.MAX_DEPTH": Limit(
        "sacctmgr's output", associations.MAX_DEPTH, _account_tree
    ),
    "formats.sacctmgr.associations.MAX_QOS": Limit(
        "sacctmgr's output", associations.MAX_QOS, lambda n: _dump(f":QOS={','.join('q' * n)}")
    ),
    "formats.workbooks.MAX_BYTES": Limit(
        "A spreadsheet",
        workbooks.MAX_BYTES,
        _unpacked_size,
        format_size,
    ),
    "formats.workbooks.MAX_ELEMENTS": Limit("A spreadsheet", workbooks.MAX_ELEMENTS, _elements),
    "formats.workbooks.MAX_ROWS": _large(
        "A spreadsheet",
        workbooks.MAX_ROWS,
        lambda n: parse_class_list(b"Login" + b"\nana" * (n - 1)),
    ),
    "formats.sheets.MAX_CELL_LENGTH": Limit(
        "A spreadsheet", sheets.MAX_CELL_LENGTH, lambda n: parse_class_list(b"Login\n" + b"a" * n)
    ),
    "formats.hwloc.MAX_XML_DEPTH": Limit(
        "hwloc XML", hwloc.MAX_XML_DEPTH, lambda n: _hwloc("<a>" * (n - 2) + "</a>" * (n - 2))
    ),
    "formats.hwloc.MAX_OBJECTS": _large(
        "hwloc XML", hwloc.MAX_OBJECTS, lambda n: _hwloc("<object/>" * (n - 1))
    ),
    "formats.graphml.MAX_XML_DEPTH": Limit(
        "GraphML", graphml.MAX_XML_DEPTH, lambda n: graphml.read_items("<a>" * n + "</a>" * n)
    ),
    "formats.graphml.MAX_ELEMENTS": _large(
        "GraphML", graphml.MAX_ELEMENTS, lambda n: graphml.read_items(f"<a>{'<a/>' * (n - 1)}</a>")
    ),
    "core.placement.vertex.MAX_ELEMENTS": _large(
        "A cluster",
        vertex.MAX_ELEMENTS,
        lambda n: node_groups.graph_of([{"names": nodes(n - 1), "cpus": 1}]),
    ),
    "core.placement.vertex.MAX_VERTICES": Limit("A cluster", vertex.MAX_VERTICES, _graph_vertices),
    "core.placement.vertex.MAX_NODE_VERTICES": Limit(
        "A cluster",
        vertex.MAX_NODE_VERTICES,
        lambda n: rv1.read_graph(making.resource_set(1, n - 1)),
    ),
    "core.placement.vertex.MAX_DEPTH": Limit("A cluster", vertex.MAX_DEPTH, _graph_levels),
    "core.placement.pools.MAX_POOLS": Limit(
        "A cluster",
        pools.MAX_POOLS,
        lambda n: pools_of([{"name": f"p{i}", "type": "vlan", "range": "1"} for i in range(n)]),
    ),
    "formats.jobspec.MAX_CHARACTERS": Limit(
        "A jobspec",
        jobspec.MAX_CHARACTERS,
        lambda n: jobspec.read(json.dumps(samples.JOBSPEC).ljust(n)),
    ),
    "core.placement.shape.MAX_ENTRIES": Limit(
        "A jobspec",
        shape.MAX_ENTRIES,
        lambda n: jobspec.from_document(
            making.jobspec({"type": f"t{i}", "count": 1} for i in range(n))
        ),
    ),
    "core.placement.shape.MAX_NESTING": Limit("A jobspec", shape.MAX_NESTING, _jobspec_levels),
    "formats.quota.nesting.MAX_DEPTH": Limit("An imported quota tree", nesting.MAX_DEPTH, _cohorts),
    "command": Limit("`tenure query`", console.MAX_LINE_BYTES, _command),
    "core.placement.find.MAX_TOKENS": Limit(
        "`tenure query`",
        find.MAX_TOKENS,
        lambda n: find.find(Jobs(racks(), POLICIES["low"]), "status=up " * n),
    ),
    "formats.traces.MAX_JOBS": _large("`tenure simulate`", traces.MAX_JOBS, _swf),
    "cpus": Limit(
        "`tenure simulate`",
        setting.MAX_CPUS,
        lambda n: setting.Setting(None).hardware(n, None, None),
    ),
}
