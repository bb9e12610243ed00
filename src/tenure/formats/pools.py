"""A cluster's pools of labels as a site file lists them, and back again."""

from collections.abc import Mapping, Sequence
from typing import Any

from tenure.core.placement import Pool
from tenure.core.placement.pools import LABEL_TYPES, pools_by_name
from tenure.core.refusal import invalid, quoted, suggestion
from tenure.formats.entries import checked_entry, word, words
from tenure.formats.places import located
from tenure.formats.sizes import parse_count

KEYS = ("name", "type", "range", "prefix", "reserved")


def pools_of(entries: Sequence[object]) -> dict[str, Pool]:
    pools = []
    for index, entry in enumerate(entries):
        with located(f"pools[{index}]"):
            pools.append(_pool(checked_entry(entry, KEYS, "{name: a, type: vlan, range: 2-9}")))
    return pools_by_name(pools)


def pool_entry(pool: Pool) -> dict[str, Any]:
    values = (pool.name, pool.type, pool.range, pool.prefix, list(pool.reserved) or None)
    return {key: value for key, value in zip(KEYS, values, strict=True) if value is not None}


def _pool(entry: Mapping[str, Any]) -> Pool:
    type_: Any = word(entry, "type").lower()
    if type_ not in LABEL_TYPES:
        hint = suggestion(type_, LABEL_TYPES)
        raise invalid(f"A pool's type is vlan, subnet or address, not {quoted(type_)}.{hint}")
    with located("range"):
        if not (range_ := ",".join(words(entry.get("range")))):
            raise invalid("This is required.")
    with located("prefix"):
        prefix = entry.get("prefix")
        prefix = None if prefix is None else parse_count(str(prefix).removeprefix("/"))
    with located("reserved"):
        reserved = tuple(words(entry.get("reserved")))
    return Pool(word(entry, "name"), type_, range_, prefix, reserved)
