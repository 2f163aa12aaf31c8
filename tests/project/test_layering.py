"""Imports point down only, and the light import stays light."""

import ast
import subprocess
import sys
import tomllib
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LAYERS = [
    {"_arrays", "_checks", "_limits", "_optional", "_storage"},
    {"_core"},
    {"_discrete"},
    {"_calculus"},
    {"_message_passing", "io", "ect", "symbolic"},
    {"data", "plot", "_graphs"},
    {"curvature", "embeddings"},
    {"filtrations", "_models"},
    {"backends"},
    {"models"},
    {"estimators", "_cli"},
    {"__init__", "__main__"},
]
HEIGHT = {name: height for height, names in enumerate(LAYERS) for name in names}
SOURCES = {
    ".".join((package, *path.relative_to(folder).with_suffix("").parts)): path
    for package, folder in (
        ("cochains", ROOT / "src/cochains"),
        ("cochains.backends", ROOT / "src/backends"),
    )
    for path in folder.rglob("*.py")
}


def imports_of(module):
    for node in ast.walk(ast.parse(SOURCES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            yield from (f"{base}.{alias.name}" for alias in node.names)


def test_imports_point_down():
    upward = []
    for module in SOURCES:
        own = module.split(".")[1]
        for imported in imports_of(module):
            package, part, *_ = [*imported.split("."), "__init__"]
            is_other_part = package == "cochains" and part != own
            if is_other_part and HEIGHT.get(part, len(LAYERS)) >= HEIGHT[own]:
                upward.append((module, imported))
    assert upward == []


@pytest.mark.parametrize("framework", ["torch", "jax"])
def test_frameworks_are_imported_only_by_their_adapters(framework):
    users = {m for m in SOURCES if any(i.split(".")[0] == framework for i in imports_of(m))}
    outside = {m for m in users if not m.startswith(f"cochains.backends.{framework}.")}
    assert outside == {f"cochains._arrays.{framework}_ops"}


def test_importing_the_package_loads_nothing_heavy():
    script = "import sys, cochains, cochains.io, cochains.ect, cochains.models; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    heavy = {
        "torch",
        "jax",
        "sympy",
        "rdkit",
        "matplotlib",
        "sklearn",
        "numba",
        "networkx",
        "modepy",
    }
    assert heavy.isdisjoint(loaded)


def test_every_package_is_listed_for_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    assert set(listed) == {m.removesuffix(".__init__") for m in SOURCES if m.endswith(".__init__")}
