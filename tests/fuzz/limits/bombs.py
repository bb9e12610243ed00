"""Small input, or input within every limit, that a careless reader would spend a great deal on."""

import json
from datetime import UTC

import tenure as t
from tenure.core import hostlist
from tenure.core.amounts import GIB, MIB
from tenure.core.placement import Graph
from tenure.formats import documents, hardware, traces, workbooks
from tenure.formats.class_list import parse_class_list
from tenure.formats.project_list import parse_project_list
from tenure.formats.quota.importing import read_trees
from tests.fuzz.limits import making
from tests.fuzz.limits.making import ROW, file, nested, nodes, send, worksheet
from tests.fuzz.parsers.samples import workbook

_ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
_DOCTYPE = f'<!DOCTYPE a [<!ENTITY e0 "x">{_ENTITIES}]>'


def _release(start, piece, end):
    """The largest body that a member may send."""
    count = (t.ReleaseLease.route.max_body - len(start + end)) // len(piece)
    send("POST", "/v1/leases/held/release", start + piece * count + end, by="ana")


def _hosts_in_a_jobspec():
    jobspec = making.jobspec(
        duration=60, constraints={"not": [{"hostlist": [nodes(500_000, "x" * 240)]}]}
    )
    send("POST", "/v1/leases", json.dumps({"jobspec": jobspec}).encode(), by="ana")
    raise AssertionError("The lease would keep every name.")


def _config_maps():
    def wrap(inner):
        return f"{{kind: ConfigMap, data: {{queues.yaml: {json.dumps(listed(inner))}}}}}"

    def listed(item):
        return f"{{kind: List, items: [&a {item}{', *a' * 99}]}}"

    read_trees([file(nested(6, wrap, "{kind: Cohort}"))])


def _features():
    features = ",".join(f"f{n}" for n in range(1500))
    hardware.read_graph(file(f"NodeName={nodes(100_000)} Features={features}")).to_document()


BOMBS = {
    "aliases of aliases": lambda: documents.load_yaml(
        "- &a0 x\n" + "".join(f"- &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(20))
    ),
    "open brackets in YAML": lambda: documents.load_yaml("[" * 10_000_000),
    "open brackets in JSON": lambda: documents.load_json("[" * 10_000_000),
    "entities in hwloc": lambda: hardware.read_graph(file(f"{_DOCTYPE}<a>&e12;</a>")),
    "entities in GraphML": lambda: hardware.read_graph(file(f"{_DOCTYPE}<graphml>&e12;</graphml>")),
    "entities in a workbook": lambda: parse_class_list(
        workbook(_DOCTYPE.encode() + worksheet(ROW.replace(b"Login", b"&e12;")))
    ),
    "a workbook that lies about its size": lambda: parse_class_list(
        making.workbook_that_lies(2 * GIB)
    ),
    "sheets that share a part": lambda: parse_class_list(making.workbook_of_one_part(2000)),
    "a row of many cells": lambda: parse_class_list(
        workbook(worksheet(b"<row>%s</row>" % (b"<c/>" * (workbooks.MAX_ELEMENTS - 9999))))
    ),
    "only a last row": lambda: parse_class_list(workbook(worksheet(b'<row r="100000"/>'))),
    "long blank dates": lambda: parse_project_list(
        b"Account,End\n" + b"".join(b"a,%d%sx\n" % (n, b" " * 100_000) for n in range(9))
    ),
    "a trace of one line": lambda: traces.read_trace(making.gzipped(4 * GIB), UTC),
    "config maps in config maps": _config_maps,
    "a product of ranges": lambda: hostlist.expand("n" + "[0-999999]" * 20),
    "one bracket of many numbers": lambda: hostlist.expand(f"n[{'1,' * 16 * MIB}1]"),
    "one name of many brackets": lambda: hostlist.expand("[1]" * 10 * MIB),
    "partitions of no nodes": lambda: Graph.from_document(
        {"templates": [], "runs": [], "partitions": {str(n): nodes(2_000_000) for n in range(10)}}
    ),
    "many features of many nodes": _features,
    "hosts in a member's jobspec": _hosts_in_a_jobspec,
    "a release of many wrong items": lambda: _release(b'{"nodes": [', b"null,", b"null]}"),
    "a release of many lists": lambda: _release(b'{"placement": {"a": [', b"[],", b"[]]}}"),
    "a release of many names": lambda: _release(b'{"nodes": "', b"n,", b'"}'),
    "a release of many paths": lambda: _release(b'{"resources": [', b'"/cluster0/n1",', b'"n1"]}'),
}
