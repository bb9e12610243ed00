"""A graph as compact JSON, for the store and for HTTP."""

from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from tenure.core import hostlist
from tenure.core.placement.layout import Element, Layout, Templates
from tenure.core.placement.pools import Pool
from tenure.core.placement.template import Outline
from tenure.core.placement.vertex import (
    MAX_ELEMENTS,
    MAX_VERTICES,
    NO_RANK,
    NODE_TYPES,
    Pairs,
    Vertex,
    check_limit,
    check_name,
)
from tenure.core.refusal import invalid, quoted


class Run(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """Siblings of one template, whose ids count up from `id`, and ranks from `rank` if any."""

    parent: str
    names: str
    template: int
    id: int
    rank: int = NO_RANK
    properties: Pairs = ()
    label: str = ""


class GraphDocument(Struct, omit_defaults=True, forbid_unknown_fields=True):
    templates: list[Outline]
    runs: list[Run]
    partitions: dict[str, str] = {}
    default_partition: str | None = None
    down: list[str] = []
    pools: list[Pool] = []

    @classmethod
    def of(cls, layout: Layout) -> "GraphDocument":
        numbers = {template: number for number, template in enumerate(layout.by_template)}
        runs: list[tuple[Run, list[str]]] = []
        for path, (vertex, template) in layout.elements().items():
            parent = path.rpartition("/")[0]
            run = Run(
                parent,
                "",
                numbers[template],
                vertex.id,
                vertex.rank,
                vertex.properties,
                vertex.label,
            )
            if runs and run == _advanced(runs[-1][0], len(runs[-1][1])):
                runs[-1][1].append(vertex.name)
            else:
                runs.append((run, [vertex.name]))
        return cls(
            [template.outline for template in numbers],
            [replace(run, names=hostlist.compress(names)) for run, names in runs],
        )

    @classmethod
    def read(cls, document: Any) -> "GraphDocument":
        try:
            return msgspec.convert(document, cls)
        except msgspec.ValidationError as error:
            raise invalid(f"This is not a resource graph: {error}.") from None

    def written(self) -> dict[str, Any]:
        document: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        return document

    def elements(self) -> dict[str, Element]:
        check_limit(sum(map(len, self.templates)), MAX_VERTICES, "vertices")
        check_limit(sum(hostlist.count(run.names) for run in self.runs), MAX_ELEMENTS, "nodes")
        for outline in self.templates:
            if not outline or (len(outline) > 1 and outline[0][1].type not in NODE_TYPES):
                raise invalid("A template of the graph is neither a node nor a single vertex.")
        made = Templates()
        templates = [made.element(rows[0][1], rows[1:]).template for rows in self.templates]
        elements = {}
        for run in self.runs:
            if not 0 <= run.template < len(templates):
                raise invalid(f"The graph has no template {run.template}.")
            template = templates[run.template]
            root = replace(template.vertices[0], properties=run.properties, label=run.label)
            for offset, name in enumerate(hostlist.expand(run.names)):
                check_name(name)
                path = f"{run.parent}/{name}"
                if path in elements:
                    raise invalid(f"The graph has two vertices at {quoted(path)}.")
                vertex: Vertex = replace(
                    root, name=name, id=run.id + offset, rank=_rank(run, offset)
                )
                elements[path] = Element(vertex, template)
        return elements


def _rank(run: Run, offset: int) -> int:
    return NO_RANK if run.rank < 0 else run.rank + offset


def _advanced(run: Run, offset: int) -> Run:
    return replace(run, id=run.id + offset, rank=_rank(run, offset))
