"""YAML and JSON documents, read into plain JSON values within stated limits.

YAML 1.1 would turn `no` into false, `010` into 8 and `12:00:00` into 43200. Here a bare word is
text unless it is `true`, `false`, `null` or a decimal number that a Python number holds exactly.
Keys are always text. The values are built from the parser's events, because PyYAML's own builder
recurses in C, and a deep document would crash the process before any limit could be applied.
"""

import re
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import msgspec
import yaml

from tenure.core.refusal import Refusal, invalid, quoted

MAX_DEPTH = 100
MAX_YAML_CHARACTERS = 64_000_000
MAX_ALIASED_SIZE = 10_000_000

_TOO_DEEP = f"The document is nested more than {MAX_DEPTH} levels deep."
_WORDS = {
    spelling: value
    for word, value in {"true": True, "false": False, "null": None, "~": None, "": None}.items()
    for spelling in (word, word.title(), word.upper())
}
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,39}")
_DECIMAL = re.compile(r"-?(?:0|[1-9][0-9]*)\.[0-9]*(?:[eE][-+]?[0-9]{1,3})?")
_TAG = "tag:yaml.org,2002:"
_MERGE_KEY = "<<"
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_Dumper: Any = getattr(yaml, "CSafeDumper", yaml.SafeDumper)


def load_yaml(text: str) -> Any:
    """The one document in the text, or None if there is none."""
    documents = load_yaml_documents(text)
    if len(documents) > 1:
        raise invalid(f"Expected one YAML document, but '---' divides it into {len(documents)}.")
    return documents[0] if documents else None


def load_yaml_documents(text: str) -> list[Any]:
    """Every document in the text that is not empty."""
    if len(text) > MAX_YAML_CHARACTERS:
        raise invalid(f"The YAML is longer than the limit of {MAX_YAML_CHARACTERS:,} characters.")
    builder = _Builder()
    try:
        for event in yaml.parse(text, _Loader):
            try:
                builder.take(event)
            except Refusal as refusal:
                raise refusal.at(_place(event.start_mark)) from None
    except yaml.MarkedYAMLError as error:
        raise _bad_yaml(error).at(_place(error.problem_mark)) from None
    except (yaml.YAMLError, UnicodeError):
        raise invalid("This is not YAML: it holds characters that are not text.") from None
    return [document for document in builder.documents if document is not None]


def dump_yaml(document: Any) -> str:
    """YAML that `load_yaml` reads back equal, for any JSON value."""
    text: str = yaml.dump(
        document,
        Dumper=_PlainDumper,
        sort_keys=False,
        allow_unicode=True,
        default_flow_style=None,
        width=100,
    )
    return text


def load_json(text: str | bytes) -> Any:
    data = text.encode(errors="replace") if isinstance(text, str) else text
    data = data.removeprefix(b"\xef\xbb\xbf")
    try:
        document = msgspec.json.decode(data)
    except RecursionError:
        raise invalid(_TOO_DEEP) from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise _bad_json(data, str(error)) from None
    if _is_too_deep(data):
        raise invalid(_TOO_DEEP)
    return document


@dataclass(slots=True)
class _Value:
    """A value, with the size and depth that it would have if its aliases were written out."""

    content: Any
    anchor: str | None = None
    size: int = 1
    depth: int = 0
    key: str | None = None  # Of a mapping under construction: the key that awaits its value.
    merging: bool = False
    merged: list[dict[str, Any]] = field(default_factory=list)


class _Builder:
    def __init__(self) -> None:
        self.documents: list[Any] = []
        self._open = [_Value(self.documents)]
        self._anchors: dict[str, _Value] = {}
        self._aliased_size = 0

    def take(self, event: Any) -> None:
        if isinstance(event, yaml.ScalarEvent):
            self._take_scalar(event)
        elif isinstance(event, yaml.CollectionStartEvent):
            _check_tag(event.tag, "map", "seq")
            if len(self._open) > MAX_DEPTH:
                raise invalid(_TOO_DEEP)
            content: object = {} if isinstance(event, yaml.MappingStartEvent) else []
            self._open.append(_Value(content, event.anchor, depth=1))
        elif isinstance(event, yaml.CollectionEndEvent):
            value = self._open.pop()
            for mapping in value.merged:
                value.content |= {k: v for k, v in mapping.items() if k not in value.content}
            self._add(value)
        elif isinstance(event, yaml.AliasEvent):
            self._take_alias(str(event.anchor))

    def _take_scalar(self, event: yaml.ScalarEvent) -> None:
        _check_tag(event.tag, "str")
        parent = self._open[-1]
        is_bare = not event.style and not event.tag
        is_key = parent.key is None and isinstance(parent.content, dict)
        if is_key:
            parent.merging = is_bare and event.value == _MERGE_KEY
        content = _resolve(event.value) if is_bare and not is_key else event.value
        self._add(_Value(content, event.anchor, size=1 + len(event.value)))

    def _take_alias(self, anchor: str) -> None:
        if anchor not in self._anchors:
            raise invalid(f"The alias {quoted(anchor)} names no anchor that ends before it.")
        value = self._anchors[anchor]
        self._aliased_size += value.size
        if self._aliased_size > MAX_ALIASED_SIZE:
            raise invalid(f"Aliases repeat more than {MAX_ALIASED_SIZE:,} characters.")
        if len(self._open) - 1 + value.depth > MAX_DEPTH:
            raise invalid(_TOO_DEEP)
        self._add(value)

    def _add(self, value: _Value) -> None:
        if value.anchor:
            self._anchors[value.anchor] = value
        parent = self._open[-1]
        parent.size += value.size
        parent.depth = max(parent.depth, value.depth + 1)
        if isinstance(parent.content, list):
            parent.content.append(value.content)
        elif parent.key is None:
            if not isinstance(value.content, str):
                raise invalid("A key must be text.")
            if value.content in parent.content and not parent.merging:
                raise invalid(f"The key {quoted(value.content)} is repeated.")
            parent.key = value.content
        elif parent.merging:
            mappings = value.content if isinstance(value.content, list) else [value.content]
            if not all(isinstance(mapping, dict) for mapping in mappings):
                raise invalid(f"{_MERGE_KEY!r} merges a mapping, or a list of mappings.")
            parent.merged.extend(mappings)
            parent.key, parent.merging = None, False
        else:
            parent.content[parent.key] = value.content
            parent.key = None


class _PlainDumper(_Dumper):  # type: ignore[misc]
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_text(self, text: str) -> Any:
        style = None if _resolve(text) == text else "'"
        return self.represent_scalar(_TAG + "str", text, style=style)


_PlainDumper.add_representer(str, _PlainDumper.represent_text)


def _resolve(word: str) -> Any:
    if word in _WORDS:
        return _WORDS[word]
    if _INTEGER.fullmatch(word):
        return int(word)
    if _DECIMAL.fullmatch(word) and Decimal(repr(float(word))) == Decimal(word):
        return float(word)
    return word


def _check_tag(tag: str | None, *allowed: str) -> None:
    if tag and tag != "!" and tag.removeprefix(_TAG) not in allowed:
        raise invalid(f"The tag {quoted(tag.replace(_TAG, '!!'))} is not supported.")


def _place(mark: Any) -> str:
    return f"line {mark.line + 1}, column {mark.column + 1}"


def _bad_yaml(error: yaml.MarkedYAMLError) -> Refusal:
    if "nesting depth" in str(error.problem):  # libyaml scans ahead, and meets its own limit first.
        return invalid(_TOO_DEEP)
    context = f", {error.context} at {_place(error.context_mark)}" if error.context_mark else ""
    return invalid(f"This is not valid YAML: {error.problem}{context}.")


def _bad_json(data: bytes, message: str) -> Refusal:
    problem, _, offset = message.removeprefix("JSON is malformed: ").partition(" (byte ")
    refusal = invalid(f"This is not valid JSON: {problem[0].lower()}{problem[1:]}.")
    if not offset:
        return refusal
    before = data[: int(offset.rstrip(")"))].decode(errors="replace")
    line, column = before.count("\n") + 1, len(before) - before.rfind("\n")
    return refusal.at(f"line {line}, column {column}")


def _is_too_deep(data: bytes) -> bool:
    """Measure valid JSON by its brackets alone, which is far quicker than walking its values."""
    unescaped = data.replace(b"\\\\", b"").replace(b'\\"', b"") if b"\\" in data else data
    skeleton = unescaped.translate(bytes.maketrans(b"{}", b"[]"), _NOT_STRUCTURE)
    brackets = re.sub(rb'"[^"]*"', b"", skeleton.replace(b'""', b""))
    for _ in range(MAX_DEPTH):
        brackets = brackets.replace(b"[]", b"")
    return bool(brackets)
