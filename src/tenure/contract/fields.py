"""The kinds of value that requests and replies share, each with its limits."""

import re
from decimal import Decimal
from typing import Annotated, Literal, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer

from tenure.core.refusal import quoted

MAX_NAME_LENGTH = 128

_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.@+-]*")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")

T = TypeVar("T")


def _name(text: str) -> str:
    if not _NAME.fullmatch(text):
        raise ValueError(
            f"{quoted(text)} cannot be a name. Use letters, digits and _ . @ + -, "
            "starting with a letter or digit."
        )
    return text


def _id(text: str) -> str:
    if "/" in text or text in (".", ".."):
        raise ValueError(f"{quoted(text)} cannot be an id, because it could not stand in a URL.")
    return text


def _text(text: str) -> str:
    text = text.replace("\r\n", "\n")
    if _CONTROL.search(text):
        raise ValueError(f"{quoted(text)} holds a control character.")
    return text


def _line(text: str) -> str:
    if not text.isprintable():
        raise ValueError(f"{quoted(text)} holds a control character.")
    return text


def _email(text: str) -> str:
    local, _, domain = text.rpartition("@")
    if not local or not domain or " " in text:
        raise ValueError(f"{quoted(text)} is not an email address.")
    return text


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(f"Expected a number, not {str(value).lower()}.")
    return value


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


Line = Annotated[str, Field(max_length=255), AfterValidator(_line)]
Text = Annotated[str, Field(max_length=10_000), AfterValidator(_text)]
Name = Annotated[str, Field(max_length=MAX_NAME_LENGTH), AfterValidator(_name)]
Ref = Annotated[
    str,
    Field(title="name", min_length=1, max_length=512, description="A name or an id."),
    AfterValidator(_line),
]
Id = Annotated[str, Field(min_length=1, max_length=255), AfterValidator(_line), AfterValidator(_id)]
Email = Annotated[Line, AfterValidator(_email)]
Count = Annotated[int, Field(ge=0, le=10**12), BeforeValidator(_not_boolean)]
Status = Literal["active", "inactive", "deleted"]
# One string may stand for a list of one. Only the first wrong item is reported, so stop there.
Several = Annotated[list[T], Field(fail_fast=True), BeforeValidator(_listed)]

When = Annotated[
    Line,
    Field(title="time", description="ISO 8601, `2027-03-01 09:00`, `thu 09:00`, `now` or `+2h`."),
]
Duration = Annotated[
    Line, Field(title="duration", description="`90s`, `45m`, `4h`, `2d` or `1-12:00:00`.")
]
Quantity = Annotated[
    Line, Field(title="amount", description="`4`, `1.5` CPUs, or a size such as `128GiB`.")
]
Money = Annotated[Line, Field(title="SU", description="Service units, to a millionth: `1536.5`.")]
HostList = Annotated[str, Field(min_length=1, description="A Slurm host list: `n[01-04,09]`.")]
VertexPath = Annotated[
    str, Field(min_length=1, max_length=4096, description="`/cluster0/rack0/node3/gpu0`.")
]

ServiceUnits = Annotated[Decimal, PlainSerializer("{:f}".format, return_type=str, when_used="json")]
Units = Annotated[int | float, Field(description="CPUs, GiB or devices.")]

# A key with nothing after it is null in YAML.
EMPTY_LIST = BeforeValidator(lambda value: [] if value is None else value)
EMPTY_MAP = BeforeValidator(lambda value: {} if value is None else value)
