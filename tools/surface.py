"""All that programs may rely on, and its record in tests/surface.txt, which only grows."""

from datetime import datetime
from decimal import Decimal
from enum import Enum
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

from pydantic import BaseModel

import tenure
from tenure.api.custos.paths import PATHS
from tenure.cli.importing import Imported
from tenure.contract import promised_operations, promised_replies
from tenure.contract.old_records import ImportedProjects
from tenure.contract.operation import PATH_FIELD, reply_type
from tenure.core.refusal import Code
from tools.reference.commands import all_commands
from tools.reference.environment import own_variables
from tools.reference.site_file import HARDWARE

RECORD = Path(__file__).parents[1] / "tests/surface.txt"
_WARNING = "# What has been promised. `make reference` adds to it. Never remove what was released."
# Their routes are internal, but a command prints them.
_PRINTED = {
    "tenure usage import --json": Imported,
    "tenure project import --json": ImportedProjects,
}
_JSON_TYPES = {
    NoneType: "null",
    bool: "bool",
    int: "int",
    float: "float",
    str: "text",
    Decimal: "decimal",
    datetime: "time",
    BaseModel: "object",
}


def offered():
    """As pairs of a subject and a word, such as `("tenure lease list", "--all")`."""
    return {*_commands(), *_routes(), *_models(), *_others()}


def recorded():
    lines = (line.partition(": ") for line in RECORD.read_text("utf-8").splitlines()[1:])
    return {(subject, word) for subject, _, words in lines for word in words.split()}


def record():
    words = {}
    for subject, word in sorted(recorded() | offered()):
        words.setdefault(subject, []).append(word)
    lines = (f"{subject}: {' '.join(words[subject])}" for subject in words)
    RECORD.write_text("\n".join([_WARNING, *lines, ""]), encoding="utf-8")


def _commands():
    for words, command in all_commands().items():
        subject = " ".join(words)
        if len(words) > 1:
            yield " ".join(words[:-1]), words[-1]
        arguments = [param for param in command.params if param.param_type_name == "argument"]
        for param in command.params:
            names = [f"${arguments.index(param) + 1}"] if param in arguments else param.opts
            for name in (*names, *param.secondary_opts):
                yield subject, name
                for choice in _choices(param.type_descriptor.annotation):
                    yield subject, f"{name}={choice}"


def _routes():
    for kind in promised_operations():
        subject = kind.route.method + " " + PATH_FIELD.sub(r"{\1}", kind.route.path)
        for word in (kind.__name__, str(kind.route.status), reply_type(kind).__name__):
            yield subject, word
    for path, _, kinds in PATHS:
        for kind in kinds:
            yield f"Custos {path}", kind.route.method


def _models():
    """The site file's keys are those under `ApplySite.site`."""
    exported = {*promised_operations(), *promised_replies()}
    for model in exported:
        yield from _fields(model.__name__, model, exported)
    for subject, model in _PRINTED.items():
        yield from _fields(subject, model, exported)


def _fields(subject, model, listed):
    """A part that is not exported has no name of its own, and is listed under its place."""
    for name, field in model.model_fields.items():
        yield from ((subject, f"{name}:{type_}") for type_ in _types(field.annotation))
        for choice in _choices(field.annotation):
            yield subject, f"{name}={choice}"
        for part in _parts(field.annotation):
            if isinstance(part, type) and issubclass(part, BaseModel) and part not in listed:
                yield from _fields(f"{subject}.{name}", part, listed | {part})


def _types(annotation):
    """One word for each that it may be, so that only taking one away breaks the promise."""
    origin, args = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _types(args[0])
    if origin in (Union, UnionType):
        return [type_ for arg in args for type_ in _types(arg)]
    if origin in (list, dict):
        return [("[%s]" if origin is list else "{%s}") % type_ for type_ in _types(args[-1])]
    kind = type(args[0]) if origin is Literal else origin or annotation
    bases = getattr(kind, "__mro__", ())
    return [next((_JSON_TYPES[base] for base in bases if base in _JSON_TYPES), "any")]


def _choices(annotation):
    for part in _parts(annotation):
        if get_origin(part) is Literal:
            yield from get_args(part)
        elif isinstance(part, type) and issubclass(part, Enum):
            yield from (member.value for member in part)


def _parts(annotation):
    yield annotation
    for part in get_args(annotation):
        yield from _parts(part)


def _others():
    yield from (("tenure.__all__", name) for name in tenure.__all__)
    yield from (("error codes", code) for code in get_args(Code))
    yield from (("environment", name) for name in own_variables())
    for place, (keys, _) in HARDWARE.items():
        yield from ((f"ApplySite.site.{place}", key) for key in keys)
