"""The output of `scontrol show nodes`, with a paragraph or (with `-o`) a line for each node."""

import re
from collections.abc import Iterator
from itertools import pairwise

from tenure.core.placement import Graph
from tenure.core.refusal import invalid
from tenure.formats.node_names import NodeNames
from tenure.formats.places import located
from tenure.formats.slurm_nodes import comma_list, node_group, number

_FIRST_LINE = re.compile(r"^[ \t]*NodeName=", re.MULTILINE | re.IGNORECASE)
_SETTING = re.compile(r"(?<!\S)(\w+)=(\S*)")
# These come after the hardware, and hold whatever an administrator typed.
_FREE_TEXT = ("reason", "comment", "extra")


def read_graph(text: str, default_partition: str | None = None) -> Graph:
    names = NodeNames()
    groups = []
    partitions: dict[str, list[str]] = {}
    for place, settings in _records(text):
        with located(place):
            for key in ("CPUTot", "RealMemory"):
                if key.lower() not in settings:
                    raise invalid(f"The node has no {key}. Is the output cut short?")
            nodes = names.define(settings["nodename"], place)
            features = settings.get("availablefeatures", settings.get("features", ""))
            groups.append(node_group(nodes, number(settings, "CPUTot", 0), settings, features))
            for partition in comma_list(settings.get("partitions", "")):
                names.count(len(nodes))
                partitions.setdefault(partition, []).extend(nodes)
    if not groups:
        raise invalid("No line begins with NodeName=.")
    default = default_partition if default_partition in partitions else None
    return Graph.of_nodes(groups, partitions, default)


def read_partitions(text: str) -> dict[str, dict[str, str]]:
    """The settings of each line of `scontrol -o show partitions`, with keys in lower case."""
    lines = (line for line in text.splitlines() if line.startswith("PartitionName="))
    found = ({key.lower(): value for key, value in _SETTING.findall(line)} for line in lines)
    return {settings["partitionname"]: settings for settings in found}


def _records(text: str) -> Iterator[tuple[str, dict[str, str]]]:
    starts = [match.start() for match in _FIRST_LINE.finditer(text)]
    line, counted = 1, 0
    for start, end in pairwise([*starts, len(text)]):
        line += text.count("\n", counted, start)
        counted = start
        settings: dict[str, str] = {}
        for key, value in _SETTING.findall(text, start, end):
            if key.lower() in _FREE_TEXT:
                break
            settings.setdefault(key.lower(), value)
        yield f"line {line}", settings
