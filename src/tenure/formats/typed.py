"""Reading a document straight into typed values, which is far quicker than checking it after."""

from typing import Any, TypeVar

import msgspec

from tenure.core.refusal import invalid
from tenure.formats.documents import load_json

T = TypeVar("T")


def decode(text: str, type_: type[T], what: str) -> T:
    try:
        return msgspec.json.decode(text.removeprefix("\ufeff"), type=type_)
    except msgspec.ValidationError as error:
        raise invalid(f"This is not {what}: {error}.") from None
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        return convert(load_json(text), type_, what)  # It refuses, and names the line.


def convert(document: Any, type_: type[T], what: str) -> T:
    try:
        return msgspec.convert(document, type_, strict=False)  # YAML may quote a number.
    except msgspec.ValidationError as error:
        raise invalid(f"This is not {what}: {error}.") from None
    except RecursionError:
        raise invalid(f"This is not {what}: it is nested too deeply.") from None
