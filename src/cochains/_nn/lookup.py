"""Finding a class by the name of its file."""

import importlib
import pkgutil
from typing import Any

from cochains._base.checks import one_of


def names_in(package: str) -> list[str]:
    """The package's files, but for those with a leading underscore."""
    found = pkgutil.iter_modules(importlib.import_module(package).__path__)
    return [module.name for module in found if not module.name.startswith("_")]


def class_in(package: str, name: str, base: type) -> Any:
    """The subclass of `base` that the package's file of this name defines."""
    one_of(name, f"the {base.__name__.lower()}", names_in(package))
    module = importlib.import_module(f"{package}.{name}")
    classes = (value for value in vars(module).values() if isinstance(value, type))
    (found,) = (c for c in classes if c.__module__ == module.__name__ and issubclass(c, base))
    return found


def name_of(instance: object) -> str:
    return type(instance).__module__.rpartition(".")[2]
