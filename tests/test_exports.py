import ast
import subprocess
import sys
from pathlib import Path

import pytest
from pydantic import BaseModel

import tenure
from tenure.contract import promised_operations, promised_replies


def test_type_checkers_see_exactly_what_is_exported():
    source = ast.parse(Path(tenure.__file__).read_text())
    typed = {
        alias.asname
        for node in ast.walk(source)
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
        if alias.asname
    }
    assert typed == set(tenure.__all__), "Bring the imports in tenure/__init__.py up to date."


def test_the_client_operations_and_replies_are_exported_and_nothing_else():
    assert tenure.Client.__module__ == "tenure.client"
    assert {"CreateLease", "Lease", "Device", "Page"} < set(tenure.__all__)
    for name in ("Authority", "ShowOccupancy", "Occupancy", "Band"):
        with pytest.raises(AttributeError, match=name):
            getattr(tenure, name)


def test_exported_classes_offer_only_what_the_manual_says():
    offered = {
        (tenure.Client, object): {"call", "each", "close"},
        (tenure.Refusal, Exception): {"adding", "at", "to_json", "from_json"},
        (tenure.Unreachable, Exception): {"to_json"},
    }
    offered |= {(kind, BaseModel): {"parse", "route", "access"} for kind in promised_operations()}
    offered |= {(kind, BaseModel): set() for kind in promised_replies()}
    for (kind, base), names in offered.items():
        assert {name for name in {*dir(kind)} - {*dir(base)} if name[0] != "_"} == names, kind


def test_importing_the_package_imports_nothing_else():
    script = "import sys; old = set(sys.modules); import tenure; print(set(sys.modules) - old)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "{'tenure'}\n"
