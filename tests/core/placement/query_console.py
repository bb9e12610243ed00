"""The console of `tenure query --json`, in this process, one command at a time."""

import io
import json

from tenure.cli.query.answers import JsonAnswers
from tenure.cli.query.console import Console
from tenure.core.placement import POLICIES
from tenure.core.placement.jobs import Jobs
from tenure.formats.jgf import read_graph
from tests.core.placement import shorthand


class Query:
    def __init__(self, folder, tree, policy="low"):
        graph = shorthand.jgf(tree)
        self.file = folder / "document.json"
        self.vertices = shorthand.by_path(graph)
        jobs = Jobs(read_graph(json.dumps(graph)), POLICIES[policy])
        self.console = Console(jobs, JsonAnswers(jobs, "paths"))

    def ask(self, command, document=None):
        """The document, if there is one, is the command's last word: a file."""
        if document:
            self.file.write_text(json.dumps(document))
            command += f" {self.file}"
        output = io.BytesIO()
        self.console.run(io.BytesIO(command.encode()), output)
        return json.loads(output.getvalue())

    def match(self, operation, shape, *terms):
        return self.ask(f"match {operation}", shorthand.jobspec(shape, *terms))

    def allocate(self, shape):
        return self.match("allocate", shape)

    def cancel(self, jobid):
        return self.ask(f"cancel {jobid}")

    def release_ranks(self, jobid, ranks):
        return self.ask(f"partial-cancel {jobid} rv1exec", shorthand.release_of_ranks(ranks))

    def release_paths(self, jobid, paths):
        release = shorthand.release_of_vertices(self.vertices[path] for path in paths)
        return self.ask(f"partial-cancel {jobid} jgf", release)

    def set_status(self, path, status):
        return self.ask(f"set-status {path} {status}")

    def set_property(self, path, name):
        return self.ask(f"set-property {path} {name}=yes")

    def attach(self, tree):
        graph = shorthand.jgf(tree)
        for node in graph["graph"]["nodes"]:
            self.vertices.setdefault(node["metadata"]["paths"]["containment"], node)
        return self.ask("attach", graph)

    def remove(self, path):
        return self.ask(f"remove {path} true")

    def remove_rank(self, rank):
        return self.ask(f"remove {rank} false")
