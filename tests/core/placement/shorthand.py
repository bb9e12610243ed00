"""Short spellings of graphs, jobspecs and releases, and the JSON documents that they stand for."""

import re

ENTRY = re.compile(
    r"(?P<type>\w+):(?P<min>\d+)(?P<range>\.\.(?:(?P<max>\d+)(?P<operator>[+*^])(?P<operand>\d+))?)?"
    r"(?P<exclusive>!)?"
)


def vertex(kind, number, *children, **facts):
    """A tree. A vertex has its parent's rank unless it is given one."""
    return {"type": kind, "id": number, **facts}, children


def jgf(tree):
    nodes, edges = [], []

    def add(tree, parent_path, rank):
        facts, children = tree
        path, index = f"{parent_path}/{facts['type']}{facts['id']}", str(len(nodes))
        metadata = {"rank": rank, **facts, "paths": {"containment": path}}
        nodes.append({"id": index, "metadata": metadata})
        for child in children:
            edges.append({"source": index, "target": add(child, path, metadata["rank"])})
        return index

    add(tree, "", -1)
    return {"graph": {"nodes": nodes, "edges": edges}}


def by_path(graph):
    return {node["metadata"]["paths"]["containment"]: node for node in graph["graph"]["nodes"]}


def jobspec(shape, duration=3600, constraints=None):
    """`node:2!(slot:1(core:4,gpu:1..))` is type:count, `!` for exclusive, children in brackets.

    `1..` is a count with no maximum, and `1..8*2` one with a maximum, an operator and an operand.
    """
    open_lists = [[]]
    for token in re.findall(r"[()]|[^(),]+", shape):
        if token == "(":
            open_lists.append(open_lists[-1][-1].setdefault("with", []))
        elif token == ")":
            open_lists.pop()
        else:
            open_lists[-1].append(entry(**ENTRY.fullmatch(token).groupdict()))
    system = {"duration": duration} | ({"constraints": constraints} if constraints else {})
    return {
        "version": 9999,
        "resources": open_lists[0],
        "tasks": [{"command": ["app"], "slot": "task", "count": {"per_slot": 1}}],
        "attributes": {"system": system},
    }


def entry(**parts):
    count = int(parts["min"])
    if parts["range"]:
        count = {"min": count}
    if parts["max"]:
        count.update(max=int(parts["max"]), operator=parts["operator"])
        count.update(operand=int(parts["operand"]))
    label = {"label": "task"} if parts["type"] == "slot" else {}
    exclusive = {"exclusive": True} if parts["exclusive"] else {}
    return {"type": parts["type"], "count": count, **label, **exclusive}


def release_of_ranks(ranks):
    entries = [{"rank": str(rank), "children": {"core": "0"}} for rank in sorted(ranks)]
    hosts = [f"node{rank}" for rank in sorted(ranks)]
    return {"version": 1, "execution": {"R_lite": entries, "nodelist": hosts}}


def release_of_vertices(nodes):
    return {"graph": {"nodes": list(nodes), "edges": []}}
