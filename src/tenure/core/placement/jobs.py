"""Numbered jobs on a graph whose clock stands at 0: the state behind `tenure query`."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from tenure.core.placement import holdings, idset
from tenure.core.placement.calendar import Calendar
from tenure.core.placement.graph import Graph
from tenure.core.placement.placement import Placement
from tenure.core.placement.policy import Policy
from tenure.core.placement.shape import Shape
from tenure.core.placement.vertex import CLUSTER, CORE, NODE_TYPES, SLOT, Vertex
from tenure.core.refusal import Refusal, invalid, quoted, suggestion

LIFETIME = 3_153_600_000  # A hundred years: the term of a job that names no duration.

# A jobspec may name these even where the graph has none.
_COMMON_TYPES = NODE_TYPES | {CLUSTER, "rack", "socket", CORE, "gpu", "ssd", SLOT}


@dataclass(slots=True)
class Job:
    id: int
    start: int
    end: int
    placement: Placement
    status: Literal["allocated", "reserved", "partial", "cancelled"]


class Jobs:
    def __init__(self, graph: Graph, policy: Policy) -> None:
        self.graph = graph
        self.all: dict[int, Job] = {}
        self._policy = policy
        self._calendar = Calendar(graph)
        self._types = _COMMON_TYPES | graph.types
        self._last_id = 0

    def open(self) -> list[Job]:
        return [job for job in self.all.values() if job.status != "cancelled"]

    def check(self, shape: Shape) -> None:
        for type_ in _types_in(shape):
            if type_ not in self._types:
                hint = suggestion(type_, self._types)
                raise invalid(f"The graph has no resource of type {quoted(type_)}.{hint}")

    def is_satisfiable(self, shape: Shape) -> bool:
        return self._calendar.ideal(shape, self._policy) is not None

    def look(self, shape: Shape, duration: int, *, ahead: bool) -> tuple[int, Placement] | None:
        latest = LIFETIME - 1 if ahead else 0
        return self._calendar.earliest(shape, 0, duration, latest, self._policy)

    def next_id(self) -> int:
        self._last_id += 1
        return self._last_id

    def add(self, jobid: int, start: int, duration: int, placement: Placement) -> Job:
        job = Job(jobid, start, start + duration, placement, "reserved" if start else "allocated")
        self._calendar.hold(placement, job.start, job.end)
        self.all[jobid] = job
        return job

    def replay(self, jobid: int, start: int, duration: int, placement: Placement) -> Job:
        """Add a job whose placement is known already, as after a restart."""
        if jobid in self.all:
            raise Refusal("conflict", f"There is a job {jobid} already.")
        if self._calendar.free_until(placement, start) < start + duration:
            raise Refusal("busy", "Another job holds some of that during the term.")
        self._last_id = max(self._last_id, jobid)
        return self.add(jobid, start, duration, placement)

    def get(self, jobid: int) -> Job:
        if jobid not in self.all:
            raise Refusal("not_found", f"There is no job {jobid}.")
        return self.all[jobid]

    def _get_open(self, jobid: int) -> Job:
        job = self.get(jobid)
        if job.status == "cancelled":
            raise Refusal("conflict", f"Job {jobid} is cancelled already.")
        return job

    def _get_allocated(self, jobid: int) -> Job:
        job = self._get_open(jobid)
        if job.start:
            raise Refusal("conflict", f"Job {jobid} is a reservation, which is cancelled whole.")
        return job

    def cancel(self, jobid: int) -> Job:
        job = self._get_open(jobid)
        self._calendar.free(job.placement, job.start, job.end)
        job.placement, job.status = Placement(), "cancelled"
        return job

    def release_ranks(self, jobid: int, ranks: idset.Runs) -> Job:
        """Release all that the job holds on these ranks. It must hold something on each."""
        job, layout = self._get_allocated(jobid), self.graph.layout
        vertices: dict[int, int] = {}
        for rank in layout.known_ranks(ranks):
            held = False
            for number, inner in layout.by_rank[rank]:
                if self._held(job, number) & inner:
                    vertices[number] = vertices.get(number, 0) | inner
                    held = True
            if not held:
                raise Refusal("conflict", f"Job {jobid} holds nothing on rank {rank}.")
        return self._release(job, vertices)

    def release_vertices(self, jobid: int, listed: Mapping[str, Vertex]) -> Job:
        """Release exactly these vertices, each of which the job must hold."""
        job = self._get_allocated(jobid)
        vertices: dict[int, int] = {}
        for path, vertex in listed.items():
            number, inner = self.graph.locate_same(path, vertex)
            if not self._held(job, number) >> inner & 1:
                raise Refusal("conflict", f"Job {jobid} does not hold {path}.")
            vertices[number] = vertices.get(number, 0) | 1 << inner
        return self._release(job, vertices)

    def _held(self, job: Job, number: int) -> int:
        layout = self.graph.layout
        return layout.templates[number].touched(holdings.claim_on(layout, job.placement, number))

    def _release(self, job: Job, vertices: Mapping[int, int]) -> Job:
        if not vertices:
            raise invalid("The release names nothing.")
        released, job.placement = holdings.divide(self.graph.layout, job.placement, vertices)
        self._calendar.free(released, job.start, job.end)
        job.status = "partial" if job.placement else "cancelled"
        return job

    def change_graph(self, graph: Graph) -> None:
        """Jobs keep what the new graph still has, and gain nothing that it adds."""
        calendar = Calendar(graph)
        for job in self.open():
            if graph.layout is not self.graph.layout:
                job.placement = holdings.carried(job.placement, self.graph.layout, graph.layout)
            calendar.hold(job.placement, job.start, job.end)
        self.graph, self._calendar = graph, calendar
        self._types |= graph.types


@lru_cache(maxsize=1024)
def _types_in(shape: Shape) -> list[str]:
    return [entry.type for entry in shape.walk()]
