"""The elements of a layout after a change."""

from collections.abc import Iterable

from msgspec.structs import replace

from tenure.core.placement.layout import Element, Layout, Templates
from tenure.core.placement.template import Template
from tenure.core.placement.vertex import NODE_TYPES, Vertex
from tenure.core.refusal import Refusal


def attached(layout: Layout, other: Layout) -> dict[str, Element]:
    elements, templates = layout.elements(), _templates(layout)
    for path, (vertex, template) in other.elements().items():
        if path in elements:
            own = elements[path]
            if own.vertex.type != vertex.type:
                raise Refusal("conflict", f"{path} is a {own.vertex.type}, not a {vertex.type}.")
            contents = _contents(template) | _contents(own.template)
            elements[path] = _element(templates, own.vertex, _contents(own.template) | contents)
        elif vertex.type in NODE_TYPES and vertex.name in layout.by_key:
            there = layout.paths[layout.by_key[vertex.name]]
            raise Refusal("conflict", f"{path} cannot be attached: that node is at {there}.")
        else:
            elements[path] = Element(vertex, templates.setdefault(template.outline, template))
    return elements


def without(layout: Layout, places: Iterable[tuple[int, int]]) -> dict[str, Element]:
    gone: dict[int, int] = {}
    for number, inner in places:
        gone[number] = gone.get(number, 0) | layout.templates[number].subtrees[inner]
    elements, templates = layout.elements(), _templates(layout)
    for number in sorted(gone):
        if gone[number] & 1:
            for path in layout.paths[layout.firsts[number] : number + 1]:
                elements.pop(path, None)
        else:
            contents = _contents(layout.templates[number], gone[number])
            elements[layout.paths[number]] = _element(templates, layout.vertices[number], contents)
    return elements


def with_property(
    layout: Layout, number: int, inner: int, name: str, value: str
) -> dict[str, Element]:
    def marked(vertex: Vertex) -> Vertex:
        return replace(vertex, properties=tuple((dict(vertex.properties) | {name: value}).items()))

    root, template = layout.vertices[number], layout.templates[number]
    contents = _contents(template)
    if inner:
        contents[template.paths[inner]] = marked(template.vertices[inner])
    element = _element(_templates(layout), root if inner else marked(root), contents)
    return layout.elements() | {layout.paths[number]: element}


def _templates(layout: Layout) -> Templates:
    return Templates({template.outline: template for template in layout.by_template})


def _contents(template: Template, but: int = 0) -> dict[str, Vertex]:
    numbers = range(1, len(template.paths))
    return {template.paths[n]: template.vertices[n] for n in numbers if not but >> n & 1}


def _element(templates: Templates, root: Vertex, contents: dict[str, Vertex]) -> Element:
    numbers = {path: number for number, path in enumerate(["", *contents])}
    inside = ((numbers[path.rpartition("/")[0]], vertex) for path, vertex in contents.items())
    return templates.element(root, inside)
