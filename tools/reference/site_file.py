"""Every key of the site file, from the models that check it."""

import json

from tenure.contract.site_file import SiteDocument
from tenure.formats import devices, node_groups, pools
from tools.reference.markdown import link, prose, table

_KINDS = {"string": "text", "integer": "whole number", "boolean": "true or false"}
# These are all text to a schema, and only their titles tell them apart.
_SPELLED = ("time", "duration", "amount", "SU", "name")
# By heading.
_EXPLAINED_IN = {
    "portal": "[Signing in](../sign-in.md)",
    "mail": "[Notices](../notices.md)",
    "clusters.connector of kind slurm": "[Slurm](../slurm.md)",
    "clusters.connector.munge": "[On the login node](../login-node.md)",
    "clusters.connector of kind kubernetes": "[Kubernetes](../kubernetes.md)",
    "clusters.connector of kind handler": "[Handlers](../handlers.md)",
    "clusters.booking": "[Booking rules](../booking.md#booking-rules)",
    "resources": "[Prices](../leases.md#prices)",
    "quota": "[Quota](../quota.md#a-node)",
    "projects.allocations": "[Leases and money](../leases.md)",
}
# Their readers check these entries, so the models know only that they have keys.
HARDWARE = {
    "clusters.nodes": (node_groups.KEYS, "nodes-in-a-site-file"),
    "clusters.nodes.devices": (devices.KEYS, "devices-and-pools-in-a-site-file"),
    "clusters.pools": (pools.KEYS, "devices-and-pools-in-a-site-file"),
}


def blocks():
    yield "# Site file reference"
    yield (
        "[Setting up a site](../site.md) says what `apply` does with these keys, and "
        "[Commands](../commands.md#values) how values are spelled. A user or a member may be "
        "given as a name alone."
    )
    yield from _Sections(SiteDocument.model_json_schema()).blocks()
    yield "## Hardware"
    yield (
        "A cluster's `nodes` may be the name of [a file](../formats.md#hardware), and its "
        "`topology` then that of a topology.conf. Otherwise each entry has these keys:"
    )
    yield table(
        ["Entry of", "Keys"],
        (
            [f"[`{place}`](../formats.md#{section})", ", ".join(f"`{key}`" for key in keys)]
            for place, (keys, section) in HARDWARE.items()
        ),
    )


class _Sections:
    """One for each model, headed by the first place where it occurs."""

    def __init__(self, schema):
        self._schema = schema
        self._headings = {}

    def blocks(self):
        return self._section("The top", [], self._schema)

    def _section(self, heading, place, model):
        found, rows = [], []
        keys, required = model["properties"], model.get("required", ())
        for key, field in sorted(keys.items(), key=lambda item: item[0] not in required):
            value = self._value(field, [*place, key], found)
            default = "required" if key in required else _default(field)
            rows.append([f"`{key}`", value, default, prose(field.get("description", ""))])
        yield f"## {heading}"
        yield f"See {_EXPLAINED_IN[heading]}." if heading in _EXPLAINED_IN else ""
        yield table(["Key", "Value", "Default", "Meaning"], rows)
        for section in found:
            yield from self._section(*section)

    def _value(self, field, place, found):
        if "$ref" in field:
            return self._link(field["$ref"].rpartition("/")[2], place, found)
        if choices := field.get("anyOf") or field.get("oneOf"):
            given = [choice for choice in choices if choice != {"type": "null"}]
            return " or ".join(self._value(choice, place, found) for choice in given)
        if "enum" in field or "const" in field:
            return ", ".join(f"`{word}`" for word in field.get("enum") or [field["const"]])
        if field["type"] == "array":
            return f"list of {self._value(field['items'], place, found)}"
        if field["type"] == "object":
            (values,) = field.get(
                "patternProperties", {"": field.get("additionalProperties")}
            ).values()
            is_known = isinstance(values, dict)
            return f"map to {self._value(values, place, found)}" if is_known else "keys"
        if field.get("title") in _SPELLED:
            return field["title"]
        return _KINDS.get(field["type"], field["type"])

    def _link(self, name, place, found):
        model = self._schema["$defs"][name]
        kind = model["properties"].get("kind", {}).get("const")
        if name not in self._headings:
            self._headings[name] = ".".join(place) + (f" of kind {kind}" if kind else "")
            found.append((self._headings[name], place, model))
        return link(self._headings[name], kind or "keys")


def _default(field):
    default = field.get("default")
    return "" if default in (None, [], {}) else "`" + json.dumps(default).replace('"', "") + "`"
