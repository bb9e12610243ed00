"""Seeded streams of placement commands, with the graph and the files that they name.

The machine is cluster > rack (32 nodes) > node > 2 sockets. A socket has 16 cores, 2 GPUs and
2 memory pools of 64 GB, so a node is 43 vertices. Node i has id i and rank i.

fill     Allocations. A quarter take 1-8 whole nodes, the rest take cores, GPUs and memory. As many
         jobs as nodes ask for roughly 90% of the cores.
reserve  Earliest reservations, 10 minutes to 24 hours long. Four in five take whole nodes (1 to a
         quarter of the machine, log-uniform). Roughly 30 jobs ask for one machine's worth.
release  Eight large jobs, pinned by a ranks constraint, fill the machine. Then rounds: release 1-4
         nodes at a time until an eighth of the machine is free; re-use all of it with small jobs;
         cancel those; give every free node to one new large job. A job that is later shrunk had
         only one possible set of nodes, so every match must be allocated under any policy.

No command depends on which nodes an engine picks.
"""

import json
import math
import random
from dataclasses import dataclass
from pathlib import Path

RACK_NODES = 32
SOCKETS, CORES, GPUS, POOLS, POOL_GB = 2, 16, 2, 2, 64  # the last four per socket
SOCKET_PARTS = (("core", CORES, 1), ("gpu", GPUS, 1), ("memory", POOLS, POOL_GB))
DURATIONS = (600, 1800, 3600, 7200, 14400, 28800, 43200, 86400)
LARGE_JOBS = 8


def vertices(nodes):
    """Yield (type, id, rank, size, parent's index, path), parents first."""
    yield "cluster", 0, -1, 1, None, "/cluster0"
    index = 1
    for n in range(nodes):
        if n % RACK_NODES == 0:
            rack, rack_path = index, f"/cluster0/rack{n // RACK_NODES}"
            yield "rack", n // RACK_NODES, -1, 1, 0, rack_path
            index += 1
        node, node_path = index, f"{rack_path}/node{n}"
        yield "node", n, n, 1, rack, node_path
        index += 1
        for s in range(SOCKETS):
            socket, socket_path = index, f"{node_path}/socket{s}"
            yield "socket", s, n, 1, node, socket_path
            index += 1
            for kind, many, size in SOCKET_PARTS:
                for i in range(s * many, (s + 1) * many):
                    yield kind, i, n, size, socket, f"{socket_path}/{kind}{i}"
                    index += 1


def write_graph(target, nodes):
    """Stream the JGF file and return its vertex count."""
    parents = []
    with target.open("w") as out:
        out.write('{"graph":{"nodes":[')
        for index, (kind, number, rank, size, parent, path) in enumerate(vertices(nodes)):
            parents.append(parent)
            pool = f'"size":{size},"unit":"GB",' if kind == "memory" else ""
            out.write(
                f'{"," if index else ""}\n{{"id":"{index}","metadata":{{"type":"{kind}",'
                f'"id":{number},"rank":{rank},{pool}"paths":{{"containment":"{path}"}}}}}}'
            )
        out.write('\n],"edges":[')
        for index in range(1, len(parents)):
            comma = "," if index > 1 else ""
            out.write(f'{comma}\n{{"source":"{parents[index]}","target":"{index}"}}')
        out.write("\n]}}\n")
    return len(parents)


def idset(numbers):
    runs = []
    for n in sorted(numbers):
        if runs and runs[-1][1] == n - 1:
            runs[-1][1] = n
        else:
            runs.append([n, n])
    return ",".join(str(a) if a == b else f"{a}-{b}" for a, b in runs)


def want(kind, count, *children, **extra):
    entry = {"type": kind, "count": count, **extra}
    if kind == "slot":
        entry["label"] = "task"
    if children:
        entry["with"] = list(children)
    return entry


def whole_nodes(count):
    inside = want("slot", 1, want("socket", SOCKETS, want("core", CORES)))
    return f"nodes{count}", want("node", count, inside, exclusive=True)


def part_of_node(rng):
    cores = rng.choice((1, 2, 4, 8, 8, 16, 16))
    gpus = rng.choice((0, 0, 0, 1, 2)) if cores >= 8 else 0
    memory = POOL_GB * (cores // 8) if rng.random() < 0.5 else 0
    leaves = [want(k, c) for k, c in (("core", cores), ("gpu", gpus), ("memory", memory)) if c]
    return f"c{cores}g{gpus}m{memory}", want("node", 1, want("socket", 1, want("slot", 1, *leaves)))


class Script:
    """Collects commands and writes each file that they name once."""

    def __init__(self, outdir):
        self.outdir = outdir
        self.phases, self.written = [], set()
        self.commands = 0
        self.last_jobid = 0

    def file(self, name, document):
        if name not in self.written:
            self.written.add(name)
            (self.outdir / name).write_text(json.dumps(document) + "\n")
        return name

    def add(self, phase, line):
        if not self.phases or self.phases[-1][0] != phase:
            self.phases.append((phase, []))
        self.phases[-1][1].append(line)
        self.commands += 1

    def match(self, phase, operation, shape, duration, ranks=None):
        name, resource = shape
        system = {"duration": duration}
        if ranks:
            system["constraints"] = {"ranks": [idset(ranks)]}
            name += f"-from{min(ranks)}"
        jobspec = {
            "version": 9999,
            "resources": [resource],
            "tasks": [{"command": ["app"], "slot": "task", "count": {"per_slot": 1}}],
            "attributes": {"system": system},
        }
        self.add(
            phase, f"match {operation} " + self.file(f"jobspecs/{name}-{duration}s.json", jobspec)
        )
        self.last_jobid += 1
        return self.last_jobid

    def partial_cancel(self, jobid, ranks):
        children = {"core": f"0-{SOCKETS * CORES - 1}", "gpu": f"0-{SOCKETS * GPUS - 1}"}
        execution = {
            "R_lite": [{"rank": idset(ranks), "children": children}],
            "nodelist": [f"node[{idset(ranks)}]"],
        }
        name = self.file(f"releases/{self.commands}.json", {"version": 1, "execution": execution})
        self.add("partial-cancel", f"partial-cancel {jobid} rv1exec {name}")


def fill(script, rng, nodes, jobs):
    for _ in range(jobs):
        if rng.random() < 0.25:
            shape = whole_nodes(min(nodes, rng.choice((1, 1, 1, 2, 2, 4, 8))))
        else:
            shape = part_of_node(rng)
        script.match("allocate", "allocate", shape, rng.choice(DURATIONS))


def reserve(script, rng, nodes, jobs):
    for _ in range(jobs):
        if rng.random() < 0.8:
            shape = whole_nodes(round(math.exp(rng.random() * math.log(max(1, nodes // 4)))))
        else:
            shape = part_of_node(rng)
        script.match("reserve", "allocate_orelse_reserve", shape, rng.choice(DURATIONS))


def release(script, rng, nodes, jobs):
    held = {}  # large job -> the ranks it still has
    for k in range(LARGE_JOBS):
        ranks = list(range(nodes * k // LARGE_JOBS, nodes * (k + 1) // LARGE_JOBS))
        held[script.match("setup", "allocate", whole_nodes(len(ranks)), 86400, ranks)] = ranks
    while jobs:
        free = []
        while jobs and len(free) < nodes // LARGE_JOBS:
            jobid = rng.choices(list(held), [len(r) for r in held.values()])[0]
            ranks = held[jobid]
            count = min(len(ranks), rng.randint(1, 4))
            gone = [ranks.pop(rng.randrange(len(ranks))) for _ in range(count)]
            script.partial_cancel(jobid, gone)
            if not ranks:
                del held[jobid]
            free += gone
            jobs -= 1
        small, left = [], len(free)
        while left:
            count = min(left, rng.randint(1, 4))
            small.append(script.match("reuse", "allocate", whole_nodes(count), 3600))
            left -= count
        for jobid in small:
            script.add("cancel", f"cancel {jobid}")
        held[script.match("regroup", "allocate", whole_nodes(len(free)), 86400)] = free


STREAMS = {"fill": fill, "reserve": reserve, "release": release}


@dataclass(frozen=True)
class Workload:
    """The paths in the commands are relative to `folder`, which also has graph.json."""

    folder: Path
    vertices: int
    commands: int
    phases: list[tuple[str, list[str]]]


def write_workload(folder, stream, nodes, jobs, seed=1):
    """`jobs` counts matches in fill and reserve, and partial cancels in release."""
    for name in ("jobspecs", "releases"):
        (folder / name).mkdir()
    script = Script(folder)
    STREAMS[stream](script, random.Random(seed), nodes, jobs)
    vertex_count = write_graph(folder / "graph.json", nodes)
    return Workload(folder, vertex_count, script.commands, script.phases)
