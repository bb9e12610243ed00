"""Keys and names within the entries that describe hardware in a site file."""

from collections.abc import Collection, Mapping
from typing import Any

from tenure.core.refusal import invalid, quoted, suggestion
from tenure.formats.places import located


def checked_entry(entry: object, keys: Collection[str], example: str) -> Mapping[str, Any]:
    if not isinstance(entry, Mapping):
        raise invalid(f"Expected an entry such as {example}.")
    for key in entry:
        if key not in keys:
            raise invalid(f"The key {quoted(key)} is unknown.{suggestion(str(key), keys)}")
    return entry


def words(value: object) -> list[str]:
    """A list of names, or a single one. YAML reads a name such as 2024 as a number."""
    listed = [] if value is None else value if isinstance(value, list | tuple) else [value]
    for item in listed:
        if type(item) not in (str, int):
            raise invalid(f"Expected a name, but found {quoted(item)}. Put it in quotes.")
    return [str(item) for item in listed]


def word(entry: Mapping[str, Any], key: str, default: str | None = None) -> str:
    with located(key):
        if entry.get(key) is not None:
            return words([entry[key]])[0]
        if default is None:
            raise invalid("This is required.")
        return default


def without_empty(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}
