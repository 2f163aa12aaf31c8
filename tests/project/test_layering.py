"""Imports point down only, inside functions too, and the light import stays light."""

import ast
import re
import subprocess
import sys
import tomllib
from collections import defaultdict
from importlib.util import resolve_name
from pathlib import Path

import networkx as nx
import pytest

ROOT = Path(__file__).parents[2]
LAYERS = [
    {"_base"},
    {"_kernels", "_migrations"},
    {"_complex"},
    {"_forms"},
    {"_geometry", "symbolic"},
    {"_topology"},
    {"_elements"},
    {"_hodge"},
    {"_verbs"},
    {"_converters"},
    {"_formats"},
    {"_builders"},
    {"io", "ect"},
    {"data", "plot", "_graphs"},
    {"curvature", "embeddings"},
    {"filtrations", "_nn"},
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


def file_of(imported):
    """The source file that holds an imported module or name; None if it is not ours."""
    while imported and not {imported, f"{imported}.__init__"} & SOURCES.keys():
        imported = imported.rpartition(".")[0]
    return imported if imported in SOURCES else f"{imported}.__init__" if imported else None


def test_no_files_import_each_other_in_a_circle():
    graph = nx.DiGraph(
        (module, file) for module in SOURCES for file in map(file_of, imports_of(module)) if file
    )
    assert [files for files in nx.strongly_connected_components(graph) if len(files) > 1] == []


def test_no_import_reaches_into_what_another_package_keeps_private():
    # These export their public names alone, so the rest is imported from its own file.
    open_file = re.compile(r"^cochains\.(data|models|plot|ect)\._\w+")
    reaching = [
        (module, imported)
        for module in SOURCES
        for imported in imports_of(module)
        if imported.startswith("cochains.")
        and imported.split(".")[1] != module.split(".")[1]
        and any(part.startswith("_") for part in open_file.sub(".", imported).split(".")[2:])
    ]
    assert reaching == []


def test_only_commands_name_flags():
    naming = [
        (module, node.value)
        for module, path in SOURCES.items()
        if not module.startswith("cochains._cli.")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Constant) and re.search(r"(?<![\w-])--[a-z]", str(node.value))
    ]
    assert naming == []


@pytest.mark.parametrize("framework", ["torch", "jax"])
def test_frameworks_are_imported_only_by_their_adapters(framework):
    users = {m for m in SOURCES if any(i.split(".")[0] == framework for i in imports_of(m))}
    outside = {m for m in users if not m.startswith(f"cochains.backends.{framework}.")}
    assert outside == {f"cochains._base.arrays.{framework}_ops"}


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


def test_no_two_classes_share_a_name_but_a_layer_and_its_twins():
    homes = defaultdict(list)
    for module, path in SOURCES.items():
        if not module.startswith(("cochains.backends.torch.", "cochains.backends.jax.")):
            for node in ast.parse(path.read_text(encoding="utf-8")).body:
                if isinstance(node, ast.ClassDef):
                    homes[node.name].append(module)
    assert {name: modules for name, modules in homes.items() if len(modules) > 1} == {}
