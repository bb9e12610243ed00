"""A cluster's graph from a file in any format that describes hardware, known by its content."""

import re
from collections.abc import Collection
from pathlib import Path

from tenure.core.placement import Graph
from tenure.core.refusal import invalid
from tenure.formats import files
from tenure.formats.places import located

_FIRST_CHARACTER = re.compile(r"\s*(.?)")
_GRAPHML = re.compile(r"<(?:\w{1,64}:)?graphml[\s/>]")
_SCONTROL = re.compile(r"^[^#\n]*\bCPUTot=", re.MULTILINE | re.IGNORECASE)
_SLURM_CONF = re.compile(r"^[ \t]*(?:\w+[ \t]*=|include\s)", re.MULTILINE | re.IGNORECASE)


def read_graph(
    path: Path, topology: Path | None = None, allowlist: Collection[str] | None = None
) -> Graph:
    """`topology` is a topology.conf, and `allowlist` names the types to keep of an hwloc file."""
    graph = _read(path, allowlist)
    if topology is None:
        return graph
    from tenure.formats.topology import read_switches

    switches = read_switches(topology, set(graph.node_names))
    with located(str(topology)):
        return graph.under_switches(switches)


def _read(path: Path, allowlist: Collection[str] | None) -> Graph:
    # A comment in another encoding must not stop a slurm.conf, as it does not stop Slurm.
    text = files.read_text(path, errors="replace")
    first = _FIRST_CHARACTER.findall(text[:4096])[0]
    if first not in ("{", "<") and _SLURM_CONF.search(text) and not _SCONTROL.search(text):
        from tenure.formats import slurm_conf

        return slurm_conf.read_graph(text, path)
    with located(str(path)):
        if first == "<" and _GRAPHML.search(text):
            from tenure.formats import fabric

            return fabric.read_graph(text)
        if first == "<":
            from tenure.formats import hwloc

            return hwloc.read_graph(text, allowlist)
        if first == "{" and '"R_lite"' in text:
            from tenure.formats import rv1

            return rv1.read_graph(text)
        if first == "{":
            from tenure.formats import jgf

            return jgf.read_graph(text)
        if _SCONTROL.search(text):
            from tenure.formats import scontrol

            return scontrol.read_graph(text)
        raise invalid(
            "This is not a slurm.conf, the output of `scontrol show nodes`, JGF, R, hwloc XML "
            "or FABRIC's GraphML."
        )
