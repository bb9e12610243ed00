"""Slurm's topology.conf: switches, or blocks or rings, which stand in the graph as switches."""

from collections.abc import Collection
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path

from tenure.core.batches import batched
from tenure.core.refusal import invalid, quoted
from tenure.formats import files
from tenure.formats.node_names import NodeNames, check_defined
from tenure.formats.places import located
from tenure.formats.slurm_lines import Line, read_lines
from tenure.formats.slurm_nodes import comma_list
from tenure.formats.tres import parse_quantity

_KINDS = ("switchname", "blockname", "ringname")
_KEYS = ("nodes", "switches", "linkspeed")


def read_switches(path: Path, nodes: Collection[str]) -> dict[str, list[str]]:
    """Each switch with its child switches and nodes, as a tree over the cluster's `nodes`.

    Whatever has several parents, as in a fat tree, stays under the first. Nodes that the cluster
    lacks are passed over, as Slurm passes them over, and so is a switch that is left empty.
    """
    lines, block_sizes = _definitions(path)
    names = NodeNames()
    switches: dict[str, list[str]] = {}
    children: dict[str, list[str]] = {}
    for name, line in lines.items():
        with located(line.place):
            if name in nodes:
                raise invalid(f"The switch {quoted(name)} has the name of a node.")
            switches[name] = names.expand(line.settings.get("switches", ""))
            check_defined(switches[name], lines, f"The switch {quoted(name)}", "switches")
            attached = names.expand(line.settings.get("nodes", ""))
            children[name] = switches[name] + [node for node in attached if node in nodes]
    tree = _as_tree(children, _children_first(switches, lines))
    if not tree:
        raise invalid(f"{path} puts none of the cluster's nodes under a switch or in a block.")
    if block_sizes:
        with located(block_sizes.place):
            tree |= _larger_blocks(list(lines), block_sizes.name, tree)
    return tree


def _definitions(path: Path) -> tuple[dict[str, Line], Line | None]:
    lines: dict[str, Line] = {}
    block_sizes = None
    for line in read_lines(files.read_text(path, errors="replace"), path):
        with located(line.place):
            if line.kind == "blocksizes":
                block_sizes = line
                continue
            if line.kind not in _KINDS or not line.name:
                raise invalid("Expected SwitchName, BlockName or RingName, with a name.")
            if unknown := [key for key in line.settings if key not in _KEYS]:
                raise invalid(f"Expected Nodes or Switches, but found {quoted(unknown[0])}.")
            if line.name in lines:
                raise invalid(
                    f"{quoted(line.name)} is already defined at {lines[line.name].place}."
                )
            lines[line.name] = line
    return lines, block_sizes


def _children_first(switches: dict[str, list[str]], lines: dict[str, Line]) -> list[str]:
    try:
        return list(TopologicalSorter(switches).static_order())
    except CycleError as error:
        name = error.args[1][0]
        refusal = invalid(f"The switch {quoted(name)} is beneath itself.")
        raise refusal.at(lines[name].place) from None


def _as_tree(children: dict[str, list[str]], children_first: list[str]) -> dict[str, list[str]]:
    parents: dict[str, str] = {}
    for name, listed in children.items():
        for child in listed:
            parents.setdefault(child, name)
    kept: dict[str, list[str]] = {}
    for name in children_first:
        own = (child for child in dict.fromkeys(children[name]) if parents[child] == name)
        kept[name] = [child for child in own if child not in children or kept[child]]
    return {name: kept[name] for name in children if kept[name]}


def _larger_blocks(level: list[str], text: str, blocks: Collection[str]) -> dict[str, list[str]]:
    """`BlockSizes=16,64` joins each four neighbouring blocks into a larger one."""
    larger: dict[str, list[str]] = {}
    for smaller, size in pairwise(map(parse_quantity, comma_list(text))):
        if not 0 < smaller < size or size % smaller:
            raise invalid("Each of BlockSizes must be a multiple of the one before.")
        runs = list(batched(level, size // smaller))
        level = [f"{run[0]}+{size}" for run in runs]
        for name, run in zip(level, runs, strict=True):
            if members := [block for block in run if block in blocks or block in larger]:
                larger[name] = members
    return larger
