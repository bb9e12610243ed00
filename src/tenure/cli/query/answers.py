"""The console's answers, as JSON for programs and as text for people."""

from abc import ABC, abstractmethod
from functools import lru_cache
from typing import Any, Literal

from msgspec.json import encode

from tenure.core.placement import Placement
from tenure.core.placement.jobs import Job, Jobs
from tenure.core.placement.placement import Share
from tenure.core.placement.template import Template
from tenure.formats import jgf, rv1

Facts = dict[str, Any]


class Answers(ABC):
    """With no `form`, placements are left out."""

    def __init__(self, jobs: Jobs, form: Literal["paths", "rv1", "jgf"] | None) -> None:
        self._jobs, self._form = jobs, form

    def written(self, facts: Facts, job: Job | None) -> bytes:
        """The facts, and what the job holds. Like Fluxion, R and JGF do not follow a release."""
        if job and job.placement and self._form == "paths":
            return self._with_paths(facts, job.placement)
        if job and job.placement and self._form and "at" in facts:
            graph = self._jobs.graph
            if self._form == "rv1":
                facts["R"] = rv1.write(graph, job.placement, job.start, job.end)
            else:
                facts |= jgf.write(graph, job.placement)
        return self._plain(facts)

    @abstractmethod
    def _plain(self, facts: Facts) -> bytes: ...

    def _with_paths(self, facts: Facts, placement: Placement) -> bytes:
        return self._plain(facts | {"resources": self._jobs.graph.resources_of(placement)})


class JsonAnswers(Answers):
    def _plain(self, facts: Facts) -> bytes:
        return encode(facts) + b"\n"

    def _with_paths(self, facts: Facts, placement: Placement) -> bytes:
        """The same as the plain way, but in one step for each element rather than each vertex."""
        layout = self._jobs.graph.layout
        numbers = map(layout.by_key.__getitem__, placement.shares)
        members = [
            encode(layout.paths[number])[:-1].join(_tails(layout.templates[number], share))
            for number, share in zip(numbers, placement.shares.values(), strict=True)
        ]
        return b"".join([encode(facts)[:-1], b',"resources":{', b",".join(members), b"}}\n"])


@lru_cache(maxsize=4096)
def _tails(template: Template, share: Share) -> list[bytes]:
    """The JSON that an element's path joins into the members for all that is held of it."""
    sizes = template.sizes(template.claim(share))
    tails = [b"%s:%d," % (encode(template.paths[inner])[1:], size) for inner, size in sizes]
    return [b"", *tails[:-1], tails[-1][:-1]]


class TextAnswers(Answers):
    def _plain(self, facts: Facts) -> bytes:
        below = [_line(job) for job in facts.pop("jobs", ())] + facts.pop("commands", [])
        below += [path + f" [{n}]" * (n != 1) for path, n in facts.pop("resources", {}).items()]
        return ("\n  ".join([_line(facts), *below]) + "\n").encode(errors="replace")


def _line(facts: Facts) -> str:
    if "message" in facts:
        return f"{facts['status']}: {facts['message']}"
    shown = (f"{key}={encode(value).decode()}" for key, value in facts.items() if key != "status")
    return " ".join([facts["status"], *shown])
