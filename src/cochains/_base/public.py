"""Pickles that name a public package and a class, and not the file that happens to define it."""

import copyreg
import functools
import importlib
import inspect
import sys
from collections.abc import Iterable, Iterator
from types import FunctionType, ModuleType
from typing import Any

_CLASSES: dict[tuple[str, str], type] = {}


def publish(package: str, *loaded_on_use: type) -> None:
    """Let what `package` exports, and the objects that its functions return, pickle under its name.

    A class keeps its own `__module__`, by which editors find its source.
    """
    module = sys.modules[package]
    exported = [*(vars(module).get(name) for name in module.__all__), *loaded_on_use]
    for function in filter(inspect.isfunction, exported):
        function.__module__ = package
    public = list(filter(inspect.isclass, exported))
    for kind in (*public, *classes_behind(exported)):
        is_named = _CLASSES.setdefault((package, kind.__name__), kind) is kind
        # Many packages reach one class. It goes by the one that exports it, or else by the core.
        is_own = kind in public or package == "cochains" or kind not in copyreg.dispatch_table
        if is_named and is_own:
            copyreg.pickle(kind, functools.partial(_reduced, package))


def classes_behind(exported: Iterable[Any]) -> Iterator[type]:
    """Our classes in the files that define these values, and in the files that those import."""
    values, seen = list(exported), set()
    for value in values:
        file = _file_of(value)
        if file.startswith("cochains.") and file not in seen:
            seen.add(file)
            values += (contents := list(vars(sys.modules[file]).values()))
            yield from (c for c in contents if isinstance(c, type) and c.__module__ == file)


def _file_of(value: Any) -> str:
    if isinstance(value, FunctionType):
        return str(value.__globals__.get("__name__"))
    if isinstance(value, ModuleType):
        # What a package holds depends on what else has been imported.
        return "" if hasattr(value, "__path__") else value.__name__
    return value.__module__ if isinstance(value, type) else ""


def class_named(package: str, name: str) -> type:
    """The class that pickles under this package's name and its own."""
    if package.partition(".")[0] == "cochains":
        # Asking for the name publishes a class that is loaded on use.
        getattr(importlib.import_module(package), name, None)
    if (package, name) not in _CLASSES:
        raise ValueError(f"A pickle holds a {name}, which {package} lacks. Upgrade cochains.")
    return _CLASSES[package, name]


def unpickle(package: str, name: str, *arguments: Any) -> Any:
    """A blank instance of a class, for `pickle` to fill."""
    kind: Any = class_named(package, name)
    return kind.__new__(kind, *arguments)


unpickle.__module__ = "cochains"


def _reduced(package: str, instance: Any) -> Any:
    make, arguments, *state = instance.__reduce_ex__(2)
    if make.__name__ != "__newobj__":
        return make, arguments, *state
    return unpickle, (package, type(instance).__name__, *arguments[1:]), *state
