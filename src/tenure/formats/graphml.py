"""GraphML, as vertices with attributes and neighbours."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.parsers import expat

from tenure.core.refusal import invalid, quoted

MAX_XML_DEPTH = 32
MAX_ELEMENTS = 5_000_000


@dataclass(eq=False)
class Item:
    """A vertex of the file. Edges have no direction."""

    line: int
    attributes: dict[str, str] = field(default_factory=dict)
    neighbours: dict["Item", None] = field(default_factory=dict, repr=False)

    def __getitem__(self, attribute: str) -> str:
        return self.attributes.get(attribute, "")


def read_items(text: str) -> list[Item]:
    reader = _Reader()
    try:
        reader.parser.Parse(text.lstrip("\ufeff \t\r\n"), True)
    except (expat.ExpatError, UnicodeError) as error:
        raise invalid(f"This is not valid XML: {error}.") from None
    return list(reader.linked())


class _Reader:
    def __init__(self) -> None:
        self.parser = parser = expat.ParserCreate(namespace_separator=" ")
        parser.buffer_text = True
        parser.StartElementHandler = self._start
        parser.EndElementHandler = self._end
        parser.CharacterDataHandler = self._characters
        parser.EntityDeclHandler = self._refuse_entities
        self._opened: list[tuple[str, dict[str, str], list[str]]] = []
        self._elements = 0
        self._names: dict[str, str] = {}
        self._items: dict[str, Item] = {}
        self._edges: list[tuple[int, str, str]] = []

    def linked(self) -> Iterator[Item]:
        for line, *ends in self._edges:
            for end in ends:
                if end not in self._items:
                    raise invalid(f"line {line}: An edge names {quoted(end)}, which is no node.")
            source, target = (self._items[end] for end in ends)
            source.neighbours[target] = target.neighbours[source] = None
        for item in self._items.values():
            # The ids of keys differ from file to file, and only their names mean anything.
            item.attributes = {self._names.get(k, k): v for k, v in item.attributes.items()}
            yield item

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        tag, id_ = name.rpartition(" ")[2], attributes.get("id", "")
        line = self.parser.CurrentLineNumber
        self._elements += 1
        if len(self._opened) >= MAX_XML_DEPTH or self._elements > MAX_ELEMENTS:
            raise invalid(
                f"The XML is over {MAX_XML_DEPTH} deep, or has over {MAX_ELEMENTS:,} elements."
            )
        if tag == "key":
            self._names[id_] = attributes.get("attr.name", id_)
        elif tag == "node":
            if id_ in self._items:
                raise invalid(f"line {line}: Two nodes have the id {quoted(id_)}.")
            self._items[id_] = Item(line)
        elif tag == "edge":
            self._edges.append((line, attributes.get("source", ""), attributes.get("target", "")))
        self._opened.append((tag, attributes, []))

    def _characters(self, text: str) -> None:
        tag, _, texts = self._opened[-1]
        if tag == "data":
            texts.append(text)

    def _end(self, _name: str) -> None:
        tag, attributes, texts = self._opened.pop()
        if tag == "data" and self._opened and self._opened[-1][0] == "node":
            item = self._items[self._opened[-1][1].get("id", "")]
            item.attributes[attributes.get("key", "")] = "".join(texts).strip()

    def _refuse_entities(self, *_: object) -> None:
        raise invalid("The XML declares an entity. GraphML needs none, and none is read.")
