"""A site file, with the hardware files that it names written into it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tenure.core.refusal import invalid
from tenure.formats.documents import load_yaml
from tenure.formats.files import read_text
from tenure.formats.places import located


def read_site(path: Path) -> dict[str, Any]:
    """A document that names no hardware file, so that a server can take it."""
    text = read_text(path)
    with located(str(path)):
        site = load_yaml(text)
        # With `--prune`, a file emptied by mistake would remove the whole site.
        if site is None:
            raise invalid("The file is empty.")
        if not isinstance(site, dict):
            raise invalid("A site file has keys such as clusters, users and projects.")
        _anchor(site, ("portal", "oidc", "secret_file"), path.parent)
        _anchor(site, ("mail", "password_file"), path.parent)
        clusters = site["clusters"] if isinstance(site.get("clusters"), list) else []
        for index, cluster in enumerate(clusters):
            if isinstance(cluster, dict):
                _anchor(cluster, ("connector", "kubeconfig"), path.parent)
                _anchor_handlers(cluster.get("connector"), path.parent)
                with located(f"clusters[{index}]"):
                    clusters[index] = _with_hardware(cluster, path.parent)
    return site


def _anchor(section: Any, keys: Sequence[str], folder: Path) -> None:
    """A server reads the file named under these keys later, from another folder."""
    if isinstance(section, dict):
        key, *deeper = keys
        if deeper:
            _anchor(section.get(key), deeper, folder)
        elif isinstance(section.get(key), str):
            section[key] = str((folder / section[key]).absolute())


def _anchor_handlers(connector: Any, folder: Path) -> None:
    """They run in the file's folder, so any word of a command may be a path relative to it."""
    if isinstance(connector, dict) and connector.get("kind") == "handler":
        connector.setdefault("directory", ".")
        _anchor(connector, ("directory",), folder.resolve())


def _with_hardware(cluster: dict[str, Any], folder: Path) -> dict[str, Any]:
    nodes, topology = cluster.get("nodes"), cluster.get("topology")
    if not isinstance(nodes, str):
        if topology is not None:
            raise invalid("`topology` goes with `nodes: FILE`.")
        return cluster
    if not isinstance(topology, str | None):
        raise invalid("`topology` is the name of a topology.conf.")
    from tenure.formats.hardware import read_graph
    from tenure.formats.node_groups import hardware_of

    hardware = hardware_of(read_graph(folder / nodes, folder / topology if topology else None))
    rest = {key: value for key, value in cluster.items() if key not in ("nodes", "topology")}
    if "pools" in hardware and isinstance(rest.get("pools"), list):
        rest["pools"] = hardware.pop("pools") + rest["pools"]
    if twice := hardware.keys() & rest.keys():
        raise invalid(f"Both this file and {nodes} give `{min(twice)}`. Keep one of them.")
    return rest | hardware
