"""Public names that say where users find them, wherever they are defined."""

import sys


def publish(package: str) -> None:
    """Make `package` the `__module__` of what it exports, so that pickles name no private file."""
    module = sys.modules[package]
    for name in module.__all__:
        exported = vars(module).get(name)
        if callable(exported) and "._" in exported.__module__:
            exported.__module__ = package
