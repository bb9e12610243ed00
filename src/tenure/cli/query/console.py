"""The command language of Fluxion's `resource-query`."""

import os
from collections.abc import Callable, Iterator
from functools import lru_cache
from io import BufferedIOBase
from typing import BinaryIO, TypeVar

from tenure.cli.query.answers import Answers, Facts
from tenure.core.placement import Shape, idset
from tenure.core.placement.find import find
from tenure.core.placement.jobs import LIFETIME, Job, Jobs
from tenure.core.refusal import Refusal, invalid, quoted, suggestion
from tenure.formats import jgf, jobspec, rv1
from tenure.formats.files import read_text

MAX_LINE_BYTES = 1 << 20
_SMALL_BYTES = 1 << 14

T = TypeVar("T")
Answer = tuple[Facts, Job | None]

_OPERATIONS = (
    "allocate",
    "allocate_orelse_reserve",
    "allocate_with_satisfiability",
    "satisfiability",
    "without_allocating",
    "without_allocating_future",
)
_USAGE = {
    "match": f"match {'|'.join(_OPERATIONS)} JOBSPEC",
    "multi-match": "multi-match OPERATION JOBSPEC...",
    "cancel": "cancel ID",
    "partial-cancel": "partial-cancel ID jgf|rv1exec FILE",
    "update": "update allocate|reserve jgf|rv1exec FILE ID AT DURATION",
    "find": "find EXPRESSION",
    "info": "info ID",
    "list": "list",
    "stat": "stat",
    "set-status": "set-status PATH up|down",
    "get-status": "get-status PATH",
    "set-property": "set-property PATH NAME=VALUE",
    "get-property": "get-property PATH",
    "attach": "attach JGF",
    "remove": "remove PATH true, or remove RANKS false",
    "help": "help",
    "quit": "quit",
}

_short_jobspec = lru_cache(maxsize=1024)(jobspec.read)


class Console:
    def __init__(self, jobs: Jobs, answers: Answers) -> None:
        self._jobs, self._answers = jobs, answers

    def run(self, commands: BufferedIOBase, output: BinaryIO) -> None:
        """Answer each line with one answer, until `quit` or the end."""
        for line in _lines(commands, before_waiting=output.flush):
            words = line.decode(errors="replace").removeprefix("\ufeff").split()
            if words == ["quit"]:
                break
            if len(words) > 2 and words[0] == "multi-match":
                output.writelines(self._written(["match", words[1], file]) for file in words[2:])
            elif words and not words[0].startswith("#"):
                output.write(self._written(words))
        output.flush()

    def _written(self, words: list[str]) -> bytes:
        try:
            return self._answers.written(*self._about_jobs(words) or self._about_graph(words))
        except Refusal as refusal:
            return self._answers.written({"status": "error", "message": refusal.message}, None)

    def _about_jobs(self, words: list[str]) -> Answer | None:
        jobs = self._jobs
        match words:
            case ["match", operation, file] if operation in _OPERATIONS:
                return self._match(operation, *self._request(operation, file))
            case ["cancel", jobid]:
                return _after_release(jobs.cancel(_number(jobid)))
            case ["partial-cancel", jobid, "rv1exec", file]:
                ranks = _read(file, rv1.released_ranks)
                return _after_release(jobs.release_ranks(_number(jobid), ranks))
            case ["partial-cancel", jobid, "jgf", file]:
                vertices = _read(file, jgf.held_vertices)
                return _after_release(jobs.release_vertices(_number(jobid), vertices))
            case ["update", "allocate" | "reserve" as how, "jgf" | "rv1exec" as form, file, *rest]:
                return (
                    self._update(how, form, file, *map(_number, rest)) if len(rest) == 3 else None
                )
            case ["info", jobid]:
                job = jobs.get(_number(jobid))
                return _described(job), job
            case ["list"]:
                return {"status": "ok", "jobs": list(map(_described, jobs.all.values()))}, None
        return None

    def _about_graph(self, words: list[str]) -> Answer:
        jobs, graph = self._jobs, self._jobs.graph
        match words:
            case ["find", *terms] if terms:
                return {"status": "ok", "resources": find(jobs, " ".join(terms))}, None
            case ["get-status", path]:
                return {
                    "status": "ok",
                    "up": graph.path_of(*graph.locate(path)) not in graph.down,
                }, None
            case ["get-property", path]:
                return {"status": "ok", "properties": dict(graph.vertex_at(path).properties)}, None
            case ["stat"]:
                sizes = {"vertices": graph.vertex_count, "nodes": len(graph.node_names)}
                return {"status": "ok", **sizes, "open_jobs": len(jobs.open())}, None
            case ["help"]:
                return {"status": "ok", "commands": list(_USAGE.values())}, None
            case ["set-status", path, "up" | "down" as status]:
                jobs.change_graph(graph.with_status([path], up=status == "up"))
            case ["set-property", path, pair] if "=" in pair.strip("="):
                jobs.change_graph(graph.with_property(path, *pair.split("=", 1)))
            case ["attach", file]:
                jobs.change_graph(graph.attach(_read(file, jgf.read_graph)))
            case ["remove", path, "true"]:
                jobs.change_graph(graph.without([path]))
            case ["remove", ranks, "false"]:
                jobs.change_graph(graph.without(graph.paths_of_ranks(idset.runs(ranks))))
            case _:
                raise _misuse(words[0])
        return {"status": "ok"}, None

    def _request(self, operation: str, file: str) -> tuple[Shape, int]:
        try:
            shape, duration = _read(file, _jobspec)
        except jobspec.Contradiction:
            if operation.startswith("allocate"):
                self._jobs.next_id()  # Fluxion finds these only once it has numbered the job.
            raise
        self._jobs.check(shape)
        return shape, duration or LIFETIME

    def _match(self, operation: str, shape: Shape, duration: int) -> Answer:
        jobs = self._jobs
        if operation == "satisfiability":
            return {
                "status": "satisfiable" if jobs.is_satisfiable(shape) else "unsatisfiable"
            }, None
        found = jobs.look(shape, duration, ahead=operation.endswith(("reserve", "future")))
        if operation.startswith("without"):
            if not found:
                return {"status": "none"}, None
            at, placement = found
            return {"status": "ok", "at": at}, Job(0, at, at + duration, placement, "reserved")
        jobid = jobs.next_id()
        if found:
            return _placed(jobs.add(jobid, found[0], duration, found[1]))
        is_hopeless = operation != "allocate" and not jobs.is_satisfiable(shape)
        return {"status": "unsatisfiable" if is_hopeless else "none", "jobid": jobid}, None

    def _update(self, how: str, form: str, file: str, *numbers: int) -> Answer:
        jobid, at, duration = numbers
        if not (jobid and 0 < duration <= LIFETIME and at < LIFETIME) or bool(at) != (
            how == "reserve"
        ):
            raise invalid("ID and DURATION are above 0. AT is 0 to allocate, and later to reserve.")
        graph = self._jobs.graph
        if form == "jgf":
            vertices = _read(file, jgf.held_vertices)
            paths = [graph.path_of(*graph.locate_same(*listed)) for listed in vertices.items()]
        else:
            paths = _read(file, lambda text: rv1.held_paths(graph, text))
        if not paths:
            raise invalid(f"{file} names nothing to hold.")
        return _placed(self._jobs.replay(jobid, at, duration, graph.placement_of(paths)))


def _lines(stream: BufferedIOBase, before_waiting: Callable[[], None]) -> Iterator[bytes]:
    unfinished = b""
    while chunk := stream.read1(_SMALL_BYTES):
        *lines, unfinished = (unfinished + chunk).split(b"\n")
        yield from lines
        if len(unfinished) > MAX_LINE_BYTES:
            raise invalid(f"A command is longer than the limit of {MAX_LINE_BYTES:,} bytes.")
        before_waiting()
    yield unfinished


def _read(file: str, reader: Callable[[str], T]) -> T:
    text = _small_text(file) or read_text(file)
    try:
        return reader(text)
    except Refusal as refusal:
        raise refusal.at(file) from None


def _small_text(file: str) -> str | None:
    """A short, plain file, read directly: `read_text` would take longer than the match does."""
    try:
        descriptor = os.open(file, os.O_RDONLY)
        try:
            data = os.pread(descriptor, _SMALL_BYTES, 0)  # It fails on a pipe, and takes nothing.
        finally:
            os.close(descriptor)
        return data.decode() if len(data) < _SMALL_BYTES else None
    except (OSError, ValueError):
        return None


def _jobspec(text: str) -> tuple[Shape, int | None]:
    return _short_jobspec(text) if len(text) < _SMALL_BYTES else jobspec.read(text)


def _number(word: str) -> int:
    if not (word.isdecimal() and len(word) <= 18):
        raise invalid(f"{quoted(word)} is not a whole number.")
    return int(word)


def _misuse(command: str) -> Refusal:
    if command in _USAGE:
        return invalid(f"Usage: {_USAGE[command]}")
    return invalid(f"There is no command {quoted(command)}.{suggestion(command, _USAGE)}")


def _placed(job: Job) -> Answer:
    return {"status": job.status, "jobid": job.id, "at": job.start}, job


def _after_release(job: Job) -> Answer:
    return {"status": job.status, "jobid": job.id}, job


def _described(job: Job) -> Facts:
    return {"status": job.status, "jobid": job.id, "at": job.start, "duration": job.end - job.start}
