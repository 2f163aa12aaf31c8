"""Optional dependencies, loaded with a message that names the install command."""

import importlib
from types import ModuleType


def require(module: str, *, extra: str) -> ModuleType:
    """Import `module`, or say which extra of the package provides it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"This needs {error.name}, which is not installed. "
            f'In a clone of cochains, run: pip install ".[{extra}]"',
            name=error.name,
        ) from error
