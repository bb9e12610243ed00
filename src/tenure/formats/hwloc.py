"""One node, from the XML that hwloc's `lstopo` writes (versions 1 to 3)."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from xml.parsers import expat

from tenure.core.amounts import GPU
from tenure.core.placement import Graph, Vertex
from tenure.core.placement.groups import ROOT, ROOT_PATH
from tenure.core.placement.vertex import CORE, NODE, check_name, numeric_suffix
from tenure.core.refusal import invalid, quoted, suggestion

MAX_XML_DEPTH = 64
MAX_OBJECTS = 100_000

_TYPES = {
    "Package": "socket",
    "Socket": "socket",
    "Group": "group",
    "NUMANode": "numanode",
    "Core": CORE,
    "PU": "pu",
}
_CACHES = ("L1cache", "L2cache", "L3cache")
_KNOWN = {"cluster", NODE, GPU, "storage", "cache", *_CACHES, *_TYPES.values()}
_GPU_NAME = re.compile(r"(?:cuda|rsmi|opencl[0-9]+d)([0-9]{1,9})")


@dataclass
class _Object:
    attributes: dict[str, str]
    info: dict[str, str] = field(default_factory=dict)
    children: list["_Object"] = field(default_factory=list)

    @property
    def type(self) -> str:
        return self.attributes.get("type", "")

    @property
    def is_cache(self) -> bool:
        return self.type.endswith("Cache")

    @property
    def has_cpus(self) -> bool:
        return "cpuset" in self.attributes and self.type not in ("NUMANode", "MemCache", "Misc")


def read_graph(text: str, allowlist: Collection[str] | None = None) -> Graph:
    """An allowlist drops other types, and lifts their children to the nearest vertex kept."""
    for word in allowlist or ():
        if word not in _KNOWN:
            raise invalid(f"hwloc gives no type {quoted(word)}.{suggestion(word, _KNOWN)}")
    top, flags = _parse(text)
    machine = next((child for child in top.children if child.type == "Machine"), None)
    if machine is None or not (host := machine.info.get("HostName") or top.info.get("HostName")):
        raise invalid("This is not hwloc XML of a machine with a HostName.")
    check_name(host)
    _simplify(machine)
    reader = _Reader(allowlist or _KNOWN, flags)
    path = f"{ROOT_PATH}/{host}"
    reader.vertices[path] = Vertex(NODE, host, numeric_suffix(host), rank=0)
    reader.read(machine, path)
    return Graph.of_vertices(reader.vertices)


def _parse(text: str) -> tuple[_Object, bool]:
    """The objects, and whether the kind of a device is a set of flags, as from version 3."""
    top = _Object({})
    opened, objects = [top], 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal objects
        objects += tag == "object"
        if len(opened) > MAX_XML_DEPTH or objects > MAX_OBJECTS:
            raise invalid(
                f"The XML is over {MAX_XML_DEPTH} deep, or has over {MAX_OBJECTS:,} objects."
            )
        element = top if tag == "topology" else _Object(attributes)
        if tag == "topology":
            top.attributes = attributes
        elif tag == "object":
            opened[-1].children.append(element)
        elif tag == "info":
            opened[-1].info.setdefault(attributes.get("name", ""), attributes.get("value", ""))
        opened.append(element)

    def refuse_entities(*_: object) -> None:
        raise invalid("The XML declares an entity. hwloc writes none, and none is read.")

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: opened.pop()
    parser.EntityDeclHandler = refuse_entities
    try:
        parser.Parse(text.lstrip("\ufeff \t\r\n"), True)
    except (expat.ExpatError, UnicodeError) as error:
        raise invalid(f"This is not valid XML: {error}.") from None
    return top, top.attributes.get("version", "").startswith("3")


def _simplify(parent: _Object) -> None:
    """Arrange the tree as hwloc 2 loads it for Fluxion.

    A NUMA node is a leaf, and a cache or a group stays only if it divides its parent into parts
    that are themselves divided.
    """
    for child in parent.children:
        if child.type == "NUMANode" and any(inner.has_cpus for inner in child.children):
            child.children.insert(0, _Object(child.attributes))
            child.attributes = child.attributes | {"type": "Group"}
        _simplify(child)
    is_divided = sum(child.has_cpus for child in parent.children) > 1
    kept = []
    for child in parent.children:
        parts = [inner for inner in child.children if inner.has_cpus]
        if not (child.is_cache or child.type == "Group") or (is_divided and len(parts) > 1):
            kept.append(child)
        elif len(parts) == 1 and is_divided:
            parts[0].children += [inner for inner in child.children if not inner.has_cpus]
            kept += parts
        else:
            kept += child.children
    parent.children = kept


class _Reader:
    def __init__(self, allowed: Collection[str], flags: bool) -> None:
        self.vertices = {ROOT_PATH: ROOT}
        self._allowed, self._flags = allowed, flags
        self._seen: Counter[str] = Counter()

    def read(self, parent: _Object, path: str) -> None:
        for child in parent.children:
            vertex = self._vertex(child)
            if vertex and (vertex.type in self._allowed or vertex.basename in self._allowed):
                self.vertices[f"{path}/{vertex.name}"] = vertex
                self.read(child, f"{path}/{vertex.name}")
            else:
                self.read(child, path)

    def _next(self, kind: str) -> int:
        self._seen[kind] += 1
        return self._seen[kind] - 1

    def _vertex(self, item: _Object) -> Vertex | None:
        if type_ := _TYPES.get(item.type):
            number = self._next(type_)
            return Vertex(type_, f"{type_}{number}", number, rank=0)
        if item.is_cache:
            return self._cache(item)
        return self._device(item, self._next(item.type)) if item.type == "OSDev" else None

    def _cache(self, item: _Object) -> Vertex | None:
        basename = f"L{item.attributes.get('depth')}cache"
        if basename not in _CACHES or item.attributes.get("cache_type") == "2":  # Instructions.
            return None
        number, size = self._next(basename), _number(item.attributes, "cache_size") // 1024
        return Vertex("cache", f"{basename}{number}", number, size, rank=0, basename=basename)

    def _device(self, item: _Object, position: int) -> Vertex | None:
        kind, name = _number(item.attributes, "osdev_type"), item.attributes.get("name", "")
        is_block, is_coprocessor = (kind & 1, kind & 8) if self._flags else (kind == 0, kind == 5)
        if is_coprocessor or name.startswith("rsmi"):
            number = int(match[1]) if (match := _GPU_NAME.match(name)) else position
            return Vertex(GPU, f"{GPU}{number}", number, rank=0)
        if is_block and "Size" in item.info:
            size = _number(item.info, "Size") // 10**6
            return Vertex("storage", f"storage{position}", position, size, rank=0)
        return None


def _number(values: dict[str, str], name: str) -> int:
    text = values.get(name, "0").removesuffix("KiB")
    if not re.fullmatch(r"[0-9]{1,18}", text):
        raise invalid(f"The XML has {quoted(text)} for {name}, where a number belongs.")
    return int(text)
