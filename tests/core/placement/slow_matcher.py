"""A slow, obvious matcher, which shares no code with the engine that it checks.

It keeps nothing but the tree and each job's held paths, and walks the whole tree for each question.
It takes JGF and jobspecs as parsed JSON, trusts them, and answers as `tenure query --json` does.

Where the rules leave a choice (equal scores, or a policy without scores), it leans towards the
`preferred` paths. So, given another matcher's placement, it arrives at that same placement if the
rules allow it, and at a different one if they do not.

The rules are Fluxion's. `best-fit` has two more, because a lease pays for what it holds: an
exclusive vertex is held with all that is up beneath it, and an exclusive rack or cluster needs each
of its nodes and devices to be up and to meet the constraints.
"""

import math
import re
from dataclasses import dataclass, field

LIFETIME = 3_153_600_000
NODE_TYPES = ("node", "storage_node")
BEST_FIT = "best-fit"
ERROR = {"status": "error"}


@dataclass(eq=False)
class Vertex:
    path: str
    type: str
    id: int
    size: int
    rank: int
    properties: set
    up: bool
    parent: "Vertex | None" = field(default=None, repr=False)
    children: list = field(default_factory=list, repr=False)

    def subtree(self):
        return [self, *(vertex for child in self.children for vertex in child.subtree())]

    def lineage(self):
        return [self, *(self.parent.lineage() if self.parent else [])]


@dataclass
class Job:
    start: int
    end: int
    held: set


@dataclass
class Candidate:
    """A vertex or a slot, and all that taking it would hold."""

    score: int
    size: int
    held: set


class SlowMatcher:
    def __init__(self, jgf, policy):
        self.policy = policy
        self.vertices = {}
        self.jobs = {}
        self.last_jobid = 0
        self.attach(jgf)

    def attach(self, jgf):
        described = {n["metadata"]["paths"]["containment"]: n for n in jgf["graph"]["nodes"]}
        for path in sorted(described.keys() - self.vertices.keys()):
            facts = described[path]["metadata"]
            vertex = self.vertices[path] = Vertex(
                path,
                facts["type"],
                facts["id"],
                facts.get("size", 1),
                facts.get("rank", -1),
                set(facts.get("properties", ())),
                up=not facts.get("status"),
                parent=self.vertices.get(path.rpartition("/")[0]),
            )
            if vertex.parent:
                vertex.parent.children.append(vertex)
        return {"status": "ok"}

    def remove(self, path):
        if path not in self.vertices:
            return ERROR
        self.vertices[path].parent.children.remove(self.vertices[path])
        gone = set(self.vertices[path].subtree())
        for vertex in gone:
            del self.vertices[vertex.path]
        for job in self.jobs.values():
            job.held -= gone
        return {"status": "ok"}

    def set_status(self, path, status):
        if path not in self.vertices:
            return ERROR
        self.vertices[path].up = status == "up"
        return {"status": "ok"}

    def set_property(self, path, name):
        if path not in self.vertices:
            return ERROR
        self.vertices[path].properties.add(name)
        return {"status": "ok"}

    def match(self, operation, jobspec, preferred=()):
        def attempt(at, *, ideal=False):
            return Search(self, jobspec, range(at, at + duration), preferred, ideal).run()

        duration = math.ceil(jobspec["attributes"]["system"].get("duration", 0)) or LIFETIME
        if operation == "satisfiability":
            return {"status": "satisfiable" if attempt(0, ideal=True) else "unsatisfiable"}

        self.last_jobid += 1
        starts = {0}
        if operation == "allocate_orelse_reserve":
            starts |= {job.end for job in self.jobs.values() if job.end < LIFETIME}
        for at in sorted(starts):
            if held := attempt(at):
                self.jobs[self.last_jobid] = Job(at, at + duration, held)
                status = "reserved" if at else "allocated"
                return {"status": status, "jobid": self.last_jobid, "at": at, **resources(held)}
        hopeless = operation != "allocate" and not attempt(0, ideal=True)
        return {"status": "unsatisfiable" if hopeless else "none", "jobid": self.last_jobid}

    def cancel(self, jobid):
        return {"status": "cancelled", "jobid": jobid} if self.jobs.pop(jobid, None) else ERROR

    def release_ranks(self, jobid, ranks):
        held = self.jobs[jobid].held if jobid in self.jobs else set()
        if not set(ranks) <= {vertex.rank for vertex in held}:
            return ERROR
        return self.release_paths(jobid, [vertex.path for vertex in held if vertex.rank in ranks])

    def release_paths(self, jobid, paths):
        job = self.jobs.get(jobid)
        if not job or job.start > 0 or not set(paths) <= {vertex.path for vertex in job.held}:
            return ERROR
        job.held = {vertex for vertex in job.held if vertex.path not in paths}
        if not job.held:
            return self.cancel(jobid)
        return {"status": "partial", "jobid": jobid, **resources(job.held)}


class Search:
    """One attempt to match a jobspec over one term. `ideal` is with no jobs and everything up."""

    def __init__(self, matcher, jobspec, term, preferred, ideal):
        self.policy = matcher.policy
        self.roots = [vertex for vertex in matcher.vertices.values() if not vertex.parent]
        self.entries = jobspec["resources"]
        self.constraint = jobspec["attributes"]["system"].get("constraints", {})
        self.preferred = {vertex for path, vertex in matcher.vertices.items() if path in preferred}
        self.ideal = ideal
        self.taken = {
            vertex
            for job in matcher.jobs.values()
            if not ideal and job.start < term.stop and term.start < job.end
            for vertex in job.held
        }
        self.whole_types = {e["type"] for e in every_entry(self.entries) if e.get("exclusive")}
        if self.policy.endswith("nodex"):
            self.whole_types.add("node")

    def run(self):
        """The vertices to hold; none if there is no match."""
        held = set()
        for entry in self.entries:
            found = [c for root in self.roots for c in self.at_any_depth(entry, root)]
            if not (chosen := self.choose(entry, found)):
                return set()
            held |= held_by(chosen)
        return held

    def usable(self, vertex):
        if vertex in self.taken or (vertex.type in self.whole_types and not self.idle(vertex)):
            return False
        return self.allowed(vertex)

    def allowed(self, vertex):
        is_wanted = vertex.type not in NODE_TYPES or meets(vertex, self.constraint)
        return is_wanted and (vertex.up or self.ideal)

    def idle(self, vertex):
        if self.policy == BEST_FIT and not all(map(self.allowed, down_to_nodes(vertex))):
            return False
        return self.taken.isdisjoint(vertex.subtree())

    def whole(self, vertex):
        if self.policy != BEST_FIT or self.ideal:
            return vertex.subtree()
        return [v for v in vertex.subtree() if all(above.up for above in v.lineage())]

    def at_any_depth(self, entry, vertex):
        if not self.usable(vertex):
            return []
        if entry["type"] == vertex.type:
            return self.candidates(entry, [vertex], in_slot=False)
        if entry["type"] == "slot" and has_members(vertex, entry):
            return self.slots(entry, vertex)
        return [found for child in vertex.children for found in self.at_any_depth(entry, child)]

    def directly_under(self, entry, parent, in_slot):
        if entry["type"] != "slot":
            return self.candidates(entry, parent.children, in_slot)
        if has_members(parent, entry):
            return self.slots(entry, parent)
        one_lower = [child for child in parent.children if self.usable(child)]
        return [slot for child in one_lower for slot in self.slots(entry, child)]

    def candidates(self, entry, vertices, in_slot):
        exclusive = in_slot or entry.get("exclusive")
        found = []
        for vertex in vertices:
            if vertex.type != entry["type"] or not self.usable(vertex):
                continue
            if exclusive and not self.idle(vertex):
                continue
            parts = [
                self.choose(inner, self.directly_under(inner, vertex, in_slot))
                for inner in entry.get("with", [])
            ]
            if all(parts):
                held = set()
                if exclusive:
                    held.update(self.whole(vertex) if self.policy == BEST_FIT else [vertex])
                held.update(*(held_by(part) for part in parts))
                held.update(
                    *(self.whole(v) for v in vertex.lineage() if v.type in self.whole_types)
                )
                found.append(Candidate(self.score(vertex), vertex.size, held))
        return found

    def slots(self, entry, parent):
        dealt = []
        for member in entry["with"]:
            left = self.directly_under(member, parent, in_slot=True)
            count = largest_allowed(member["count"], size_of(left))
            bundles = []
            while count and size_of(left) >= count:
                bundles.append(self.take(left, count))
            dealt.append(bundles)
        slots = [[part for bundle in row for part in bundle] for row in zip(*dealt, strict=False)]
        return [Candidate(sum(part.score for part in slot), 1, held_by(slot)) for slot in slots]

    def choose(self, entry, candidates):
        return self.take(candidates, largest_allowed(entry["count"], size_of(candidates)))

    def take(self, candidates, count):
        """Move whole candidates out of the list, best first, until their sizes reach `count`."""

        def merit(candidate):
            strays = not candidate.held <= self.preferred
            adds_nothing = candidate.held <= covered
            return candidate.score, strays, adds_nothing, candidate.size

        chosen, covered = [], set()
        while size_of(chosen) < count:
            chosen.append(min(candidates, key=merit))
            candidates.remove(chosen[-1])
            covered |= chosen[-1].held
        return chosen

    def score(self, vertex):
        """The lowest is the best."""
        score = vertex.id + 1
        if "node" in self.policy:
            score += sum(10_000 * (v.id + 2) for v in vertex.lineage()[1:] if v.type == "node")
        return {"lo": score, "hi": -score}.get(self.policy[:2], 0)


def resources(held):
    return {"resources": {vertex.path: vertex.size for vertex in held}}


def down_to_nodes(vertex):
    """The subtree, without what is inside a node."""
    return [v for v in vertex.subtree() if all(a.type not in NODE_TYPES for a in v.lineage()[1:])]


def held_by(candidates):
    return {vertex for candidate in candidates for vertex in candidate.held}


def size_of(candidates):
    return sum(candidate.size for candidate in candidates)


def every_entry(entries):
    return [each for entry in entries for each in (entry, *every_entry(entry.get("with", [])))]


def has_members(vertex, slot):
    return {member["type"] for member in slot["with"]} <= {child.type for child in vertex.children}


def largest_allowed(count, available):
    """The largest value of a count or a range that is not above `available`; 0 if none is."""
    if isinstance(count, int):
        count = {"min": count, "max": count}
    operand = count.get("operand", 1)
    best, value = 0, count["min"]
    while value <= min(available, count.get("max", available)):
        best = value
        steps = {"+": value + operand, "*": value * operand, "^": value**operand}
        value = steps[count.get("operator", "+")]
    return best


def meets(node, constraint):
    match list(constraint.items()):
        case []:
            return True
        case [("properties", names)]:
            return all((n.lstrip("^") in node.properties) != n.startswith("^") for n in names)
        case [("hostlist", hostlists)]:
            return any(node.path.rpartition("/")[2] in hosts(text) for text in hostlists)
        case [("ranks", idsets)]:
            return any(node.rank in ids(text) for text in idsets)
        case [("and", parts)]:
            return all(meets(node, part) for part in parts)
        case [("or", parts)]:
            return any(meets(node, part) for part in parts)
        case [("not", parts)]:
            return not all(meets(node, part) for part in parts)
    raise ValueError(constraint)


def ids(idset):
    runs = [run.split("-") for run in idset.strip("[]").split(",")]
    return [number for run in runs for number in range(int(run[0]), int(run[-1]) + 1)]


def hosts(hostlist):
    found = re.findall(r"([^,\[]+)(?:\[(.*?)\])?", hostlist)
    return [f"{stem}{n}" for stem, idset in found for n in (ids(idset) if idset else [""])]
