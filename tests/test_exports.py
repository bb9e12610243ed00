import ast
import subprocess
import sys
from pathlib import Path

import pytest

import tenure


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
    assert tenure.CreateLease.reply_type() is tenure.Lease
    with pytest.raises(AttributeError, match="Authority"):
        _ = tenure.Authority


def test_importing_the_package_imports_nothing_else():
    script = "import sys; old = set(sys.modules); import tenure; print(set(sys.modules) - old)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "{'tenure'}\n"
