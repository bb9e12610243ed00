"""Every parser, with valid samples. Each is given a file, and what it reads is then put to use.

A parser returns or refuses. An assertion here is a property of whatever it accepts.
"""

import gzip
import io
import json
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

import msgspec

from tenure.cli.query.answers import JsonAnswers, TextAnswers
from tenure.cli.query.console import Console
from tenure.connectors.handlers.running import answer_in
from tenure.connectors.slurm.commands import Slurm
from tenure.contract.quota import ImportQuota, QuotaEntry
from tenure.contract.site_file import SiteDocument
from tenure.core import hostlist
from tenure.core.ledger.money import decimal_su, parse_su
from tenure.core.placement import POLICIES, Calendar, Graph, Shape, idset
from tenure.core.placement.find import find
from tenure.core.placement.jobs import Jobs
from tenure.core.quota.forest import Forest
from tenure.core.refusal import Refusal, Unreachable
from tenure.core.times import iso, show_duration, show_time
from tenure.formats import (
    class_list,
    documents,
    files,
    hardware,
    jgf,
    jobspec,
    node_groups,
    pools,
    project_list,
    rv1,
    sacctmgr,
    scontrol,
    secrets,
    site_file,
    sizes,
    slurm_conf,
    slurm_partitions,
    times,
    traces,
    tres,
)
from tenure.formats.kubernetes import cluster, owners, pods, quantities
from tenure.formats.quota import importing, scenario, trees
from tenure.formats.sacct.batches import read_batches
from tests.core.placement import machines, shorthand
from tests.formats import fabric_models
from tests.formats.test_hwloc import XML as HWLOC
from tests.fuzz.parsers import samples

_NOW, _ZONE = 1_803_891_600, ZoneInfo("Europe/Berlin")
# The mirror of a cluster reports an object that cannot be decoded, and goes on.
_UNDECODED = (Refusal, msgspec.DecodeError, UnicodeDecodeError)
_SLURM_ARGUMENTS = {"runs": (1,), "reported_use": ("cpu", 0, 1), "recent_use": ("cpu", 0, 1)}
_racks = cache(machines.racks)

# What samples name, in the working folder.
NEIGHBOURS = {
    "more.conf": b"NodeName=x1 CPUs=1\n",
    "slurm.conf": samples.SLURM_CONF,
    "switches": samples.SWITCHES,
    "job": json.dumps(shorthand.jobspec("node:2(slot:1(core:1))", 60)).encode(),
    "ranks": b'{"version": 1, "execution": {"R_lite": [{"rank": "0", "children": {"core": "0"}}]}}',
    "graph": json.dumps(shorthand.jgf(shorthand.vertex("cluster", 0))).encode(),
}


class Parser(NamedTuple):
    read: Callable[[Path], object]
    samples: list
    refusals: tuple = (Refusal,)


def _of_text(read, *texts, errors="replace", refusals=(Refusal,)):
    return Parser(lambda path: read(path.read_bytes().decode(errors=errors)), texts, refusals)


def _of_words(read, *words):
    """As arguments of a command, which need not be UTF-8."""
    return _of_text(read, *map(str.encode, words), errors="surrogateescape")


def _of_document(read, *given):
    return _of_text(lambda text: read(documents.load_json(text)), *given)


def _of_object(read, *given):
    return Parser(lambda path: read(path.read_bytes()), given, _UNDECODED)


def _use_graph(graph):
    """It can be stored, exported and leased. Large ones are left to the tests of limits."""
    if graph.vertex_count < 2000:
        assert Graph.from_document(json.loads(json.dumps(graph.to_document()))) == graph
        documents.dump_yaml(node_groups.hardware_of(graph))
        if placement := Calendar(graph).ideal(Shape.of_nodes(1, None)):
            jgf.write(graph, placement)


def _hardware(path):
    _use_graph(hardware.read_graph(path))


def _listed_hardware(text):
    entry = SiteDocument.parse({"clusters": [{"name": "a"} | _mapping(text)]}).clusters[0]
    graph = node_groups.graph_of(entry.nodes or [], entry.partitions, entry.default_partition)
    _use_graph(graph.with_pools(pools.pools_of(entry.pools or []).values()))


def _mapping(text):
    document = documents.load_json(text)
    return document if isinstance(document, dict) else {}


def _slurm_policy(path):
    text = files.read_text(path, errors="replace")
    slurm_partitions.policy_of(*slurm_conf.read_policy(text, path))


def _jobspec(text):
    shape, _ = jobspec.read(text)
    assert Shape.from_document(shape.to_document()) == shape
    assert shape.constraint.nodes(_racks()) & ~_racks().layout.nodes == 0
    Calendar(_racks()).ideal(shape)


def _release(reader, text):
    reader.released_paths(_racks(), text, Calendar(_racks()).ideal(Shape.of_nodes(4, None)))


def _console(kind, form, path):
    jobs = Jobs(_racks(), POLICIES["lonode"])
    Console(jobs, kind(jobs, form)).run(io.BytesIO(path.read_bytes()), io.BytesIO())


def _yaml(text):
    for document in documents.load_yaml_documents(text):
        assert documents.load_yaml(documents.dump_yaml(document)) == document


def _json(path):
    document = documents.load_json(path.read_bytes())
    assert document == json.loads(path.read_bytes())


def _host_list(text):
    if hostlist.count(text) < 100_000:
        names = hostlist.expand(text)
        assert len(names) == hostlist.count(text)
        assert hostlist.expand(hostlist.compress(names)) == names


def _id_set(text):
    if 0 < idset.count(runs := idset.runs(text)) < 100_000:
        ids = sorted(set(idset.expand(runs)))
        assert idset.expand(idset.runs(idset.compress(ids))) == ids


def _time(text):
    for end in (False, True):
        time = times.parse_time(text, _NOW, _ZONE, end=end)
        assert times.parse_time(iso(time), 0, _ZONE) == time
        assert show_time(time, _ZONE)


def _duration(text):
    assert times.parse_duration(show_duration(seconds := times.parse_duration(text))) == seconds


def _amount(type_, text):
    amount = sizes.parse_amount(type_, text)
    assert sizes.parse_amount(type_, sizes.format_amount(type_, amount)) == amount


def _service_units(text):
    amount = parse_su(text, signed=True)
    assert parse_su(f"{decimal_su(amount):f}", signed=True) == amount


def _tres(text):
    amounts, models = tres.parse_tres(text)
    assert all(amounts[type_] >= sum(counts.values()) for type_, counts in models.items())


def _quota_tree(document):
    tree = trees.read_tree(QuotaEntry.parse(document).model_dump(), "quota")
    written = QuotaEntry.parse(trees.write_tree(tree)).model_dump()
    assert trees.read_tree(written, "quota") == tree
    Forest({"t": tree})


def _sacct(columns, path):
    list(read_batches(path, _ZONE, columns, (), 2))


def _ask_slurm(method, text):
    slurm = Slurm("hpc")
    slurm._run = lambda *_, **__: text
    list(getattr(slurm, method)(*_SLURM_ARGUMENTS.get(method, ())))


PARSERS = {
    "yaml": _of_text(_yaml, samples.YAML),
    "json": Parser(_json, [samples.R, b'{"a": ["\\\\", "\\"]", "\\u00e9", -1.5e3, null]}']),
    "gzip": Parser(files.read_text, [gzip.compress(samples.SWITCHES, mtime=0)]),
    "secret": Parser(lambda path: secrets.read_secret(None, str(path)), [b"secret\n"]),
    "host list": _of_words(_host_list, "n[01-04,09],r[1-2]g[0-3]x, login", "a9,a10,a011"),
    "id set": _of_words(_id_set, "[0-3,7]", "5,1-9"),
    "time": _of_words(
        _time, "2027-03-28 1:30", "2027/03/01T09:00:00.5-05:00", "20270301T09", "thu 09:00", "+2h"
    ),
    "duration": _of_words(_duration, "1.5h 30m", "1-12:00:00", "2-3"),
    "time zone": _of_words(times.parse_zone, "Europe/Berlin"),
    "cpus": _of_words(partial(_amount, "cpu"), "1.5", "500m"),
    "size": _of_words(partial(_amount, "memory"), "1.5 GiB", "512M"),
    "count": _of_words(partial(_amount, "gpu"), "4"),
    "service units": _of_words(_service_units, "-1_536.5", "1e3"),
    "tres": _of_words(_tres, "billing=2,cpu=1,gres/gpu:a100=2,gres/gpu=2,mem=1.5G"),
    "tres limits": _of_words(
        lambda text: list(map(tres.type_and_model, tres.parse_counts(text))),
        "cpu=-1,mem=4G,gres/gpu:a100=1K",
    ),
    "slurm.conf": Parser(_hardware, [samples.SLURM_CONF]),
    "slurm.conf policy": Parser(_slurm_policy, [samples.SLURM_CONF]),
    "topology.conf": Parser(
        lambda path: _use_graph(hardware.read_graph(Path("slurm.conf"), path)),
        [samples.SWITCHES, samples.BLOCKS],
    ),
    "scontrol nodes": Parser(_hardware, [samples.SCONTROL]),
    "scontrol partitions": _of_text(
        lambda text: slurm_partitions.policy_of(scontrol.read_partitions(text), {}),
        b"PartitionName=batch AllowAccounts=ALL DenyQos=low TRESBillingWeights=CPU=.5,Mem=1T\n",
    ),
    "jgf": Parser(_hardware, [samples.JGF]),
    "jgf release": _of_text(partial(_release, jgf), shorthand.jgf(shorthand.vertex("cluster", 0))),
    "r": Parser(_hardware, [samples.R, samples.R | {"scheduling": samples.JGF}]),
    "r release": _of_text(partial(_release, rv1), samples.R),
    "hwloc": Parser(_hardware, [HWLOC.encode()]),
    "graphml": Parser(
        _hardware,
        [
            str(model()).encode()
            for model in (fabric_models.small_site, fabric_models.small_network)
        ],
    ),
    "graph document": _of_document(
        lambda document: _use_graph(Graph.from_document(document)),
        *(graph.to_document() for graph in (machines.small_site(), _racks())),
    ),
    "listed hardware": _of_text(_listed_hardware, samples.HARDWARE),
    "site file": Parser(lambda path: SiteDocument.parse(site_file.read_site(path)), [samples.SITE]),
    "jobspec": _of_text(_jobspec, samples.JOBSPEC, samples.JOBSPEC_YAML),
    "find": _of_words(
        lambda text: find(Jobs(_racks(), POLICIES["low"]), text),
        "(status=up and sched-future=free) or names=node[0-1] property=a jobid-alloc=1",
    ),
    "console": Parser(partial(_console, JsonAnswers, "paths"), [samples.CONSOLE]),
    "console in R": Parser(partial(_console, TextAnswers, "rv1"), [samples.CONSOLE]),
    "sacct": Parser(
        partial(_sacct, None), [samples.SACCT, samples.SACCT_CSV, samples.SACCT_COLUMNS]
    ),
    "sacct without header": Parser(
        partial(_sacct, ["JobID", "Account", "ElapsedRaw", "NCPUS"]), [b"1|a|60|2|\n2|a|0|1K|\n"]
    ),
    "trace": Parser(partial(traces.read_trace, zone=_ZONE), [samples.SWF, samples.SACCT_CSV]),
    "sacctmgr": _of_text(
        partial(sacctmgr.read_report, cluster="hpc"),
        *(samples.DUMP, samples.LISTING, samples.LISTING_COLUMNS),
    ),
    "class list": Parser(
        class_list.read_class_list, [samples.CLASS_LIST, samples.workbook(samples.SHEET)]
    ),
    "worksheet": Parser(
        lambda path: class_list.parse_class_list(samples.workbook(path.read_bytes())),
        [samples.SHEET],
    ),
    "project list": Parser(project_list.read_project_list, [samples.PROJECT_LIST]),
    "quota tree": _of_document(_quota_tree, samples.QUOTA_TREE),
    "quota scenario": Parser(
        lambda path: list(scenario.play(scenario.read_scenario(path))), [samples.SCENARIO]
    ),
    "quota import": Parser(
        lambda path: ImportQuota.parse({"trees": importing.read_trees([path]).trees}),
        [samples.MCAD, samples.KUEUE, samples.YUNIKORN, samples.CONFIG_MAP],
    ),
    "kubernetes quantity": _of_words(quantities.parse_quantity, "1.5Gi", "+5e-3", ".5m"),
    "pod": _of_object(pods.read_pod, samples.POD, *samples.MEMBERS),
    **{
        kind.__name__: _of_object(partial(owners.read_owner, kind), samples.WORKLOAD)
        for kind in owners.Workload.__subclasses__()
    },
    **{
        f"kubernetes {name}": _of_object(getattr(cluster, f"read_{name}"), samples.NODE_OR_STORAGE)
        for name in ("node", "namespace", "claim", "volume", "storage_class")
    },
    "handler's answer": _of_text(answer_in, b'Done.\n{"address": "192.0.2.2", "leases": [1]}\n'),
    **{
        f"slurm {method}": _of_text(
            partial(_ask_slurm, method), output, refusals=(Refusal, Unreachable)
        )
        for method, output in samples.SLURM_OUTPUT.items()
    },
}
