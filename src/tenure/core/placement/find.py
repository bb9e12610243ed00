"""Finding vertices by their state, with expressions such as `status=up and sched-now=free`."""

import re
from collections.abc import Callable, Iterable

from tenure.core import hostlist
from tenure.core.placement import bits, holdings
from tenure.core.placement.jobs import Job, Jobs
from tenure.core.placement.vertex import Vertex
from tenure.core.refusal import invalid, quoted

MAX_TOKENS = 200

Found = list[int]  # For each element, a set of its vertices.

_TOKEN = re.compile(r"[()]|[^\s()]+")
_TERMS = (
    "status=up|down, sched-now=allocated|free, sched-future=reserved|free, names=HOSTLIST, "
    "property=NAME, jobid-alloc=ID or jobid-reserved=ID"
)


def find(jobs: Jobs, expression: str) -> dict[str, int]:
    """The size of each matching vertex, and of each that contains one, by path."""
    graph, layout = jobs.graph, jobs.graph.layout
    found = _Finder(jobs, expression).whole()
    for number, parent in enumerate(layout.parents):
        if found[number] and parent >= 0:
            found[parent] |= 1
    return {
        graph.path_of(number, inner): template.vertices[inner].size
        for number, template in enumerate(layout.templates)
        if found[number]
        for inner in bits.members(template.above(found[number]))
    }


class _Finder:
    """`and` binds more tightly than `or`, and may be left out."""

    def __init__(self, jobs: Jobs, expression: str) -> None:
        self._jobs, self._layout = jobs, jobs.graph.layout
        self._tokens = _TOKEN.findall(expression)[::-1]
        if len(self._tokens) > MAX_TOKENS:
            raise invalid(f"The expression has more than {MAX_TOKENS} words and brackets.")

    def whole(self) -> Found:
        found = self._any()
        if self._tokens:
            raise invalid("The expression has an unmatched ')'.")
        return found

    def _takes(self, token: str) -> bool:
        return self._tokens[-1:] == [token] and bool(self._tokens.pop())

    def _any(self) -> Found:
        found = self._all()
        while self._takes("or"):
            found = [a | b for a, b in zip(found, self._all(), strict=True)]
        return found

    def _all(self) -> Found:
        found = self._one()
        while self._takes("and") or self._tokens[-1:] not in ([], ["or"], [")"]):
            found = [a & b for a, b in zip(found, self._one(), strict=True)]
        return found

    def _one(self) -> Found:
        if not self._takes("("):
            return self._term(self._tokens.pop() if self._tokens else "")
        found = self._any()
        if not self._takes(")"):
            raise invalid("The expression has an unmatched '('.")
        return found

    def _term(self, term: str) -> Found:
        jobs = self._jobs.open()
        match term.split("=", 1):
            case ["status", "up" | "down" as state]:
                down = self._marked(
                    (n, 1 << i) for n, i in map(self._jobs.graph.locate, self._jobs.graph.down)
                )
                return self._inherited(down, invert=state == "up")
            case ["sched-now", "allocated" | "free" as state]:
                held = self._held(job for job in jobs if not job.start)
                return self._inherited(held, invert=state == "free")
            case ["sched-future", "reserved" | "free" as state]:
                held = self._held(job for job in jobs if job.start)
                return self._inherited(held, invert=state == "free")
            case ["jobid-alloc" | "jobid-reserved" as name, jobid] if jobid.isdecimal():
                ahead = name == "jobid-reserved"
                return self._held(j for j in jobs if str(j.id) == jobid and bool(j.start) == ahead)
            case ["names", text]:
                names = set(hostlist.expand(text))
                return self._where(lambda vertex: (vertex.label or vertex.name) in names)
            case ["property", name]:
                return self._where(lambda vertex: name in dict(vertex.properties))
        raise invalid(f"Expected {_TERMS}; found {quoted(term)}.")

    def _marked(self, marks: Iterable[tuple[int, int]]) -> Found:
        found = [0] * len(self._layout.paths)
        for number, vertices in marks:
            found[number] |= vertices
        return found

    def _held(self, jobs: Iterable[Job]) -> Found:
        claims = (claim for job in jobs for claim in holdings.claims(self._layout, job.placement))
        return self._marked((n, self._layout.templates[n].touched(use)) for n, use in claims)

    def _inherited(self, found: Found, *, invert: bool) -> Found:
        layout = self._layout
        for number in reversed(range(len(found))):
            parent = layout.parents[number]
            inherits = parent >= 0 and found[parent] & 1
            found[number] = layout.templates[number].beneath(1 if inherits else found[number])
        if invert:
            return [t.subtrees[0] ^ inner for t, inner in zip(layout.templates, found, strict=True)]
        return found

    def _where(self, test: Callable[[Vertex], bool]) -> Found:
        layout = self._layout
        inside = {
            template: bits.set_of([n for n, v in enumerate(template.vertices) if n and test(v)])
            for template in layout.by_template
        }
        pairs = zip(layout.templates, layout.vertices, strict=True)
        return [inside[template] | test(vertex) for template, vertex in pairs]
