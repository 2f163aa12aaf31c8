"""The public interface as plain data. Run as a script, it prints that of the installed package."""

import argparse
import importlib
import inspect
import json

from cochains._cli import _parser

MODULES = [
    "cochains",
    *(
        f"cochains.{name}"
        for name in (
            "backends.jax",
            "backends.torch",
            "curvature",
            "data",
            "ect",
            "embeddings",
            "estimators",
            "filtrations",
            "io",
            "models",
            "plot",
            "symbolic",
        )
    ),
]
LOADED_ON_USE = {"cochains.ect": ["LocalEctTransformer"]}
GENERATED = {"__delattr__", "__getnewargs__", "__setattr__"}


def arguments(function):
    """`[name, kind]` for each argument, and then its default if it has one."""
    return [
        [p.name, p.kind.name, *([] if p.default is p.empty else [repr(p.default)])]
        for p in inspect.signature(function).parameters.values()
    ]


def members(cls):
    """Attributes, methods and operators that this package gives the class."""
    for base in cls.__mro__:
        if base.__module__.startswith("cochains"):
            for name in (*vars(base), *vars(base).get("__annotations__", ())):
                is_operator = name.startswith("__") and inspect.isfunction(getattr(cls, name, None))
                if (is_operator and name not in GENERATED) or not name.startswith("_"):
                    yield name


def names():
    """Every public name, with its arguments if it is a function."""
    found = {}
    for path in MODULES:
        module = importlib.import_module(path)
        for name in (*module.__all__, *LOADED_ON_USE.get(path, ())):
            value = getattr(module, name)
            found[f"{path}.{name}"] = arguments(value) if inspect.isfunction(value) else None
            for member in members(value) if inspect.isclass(value) else ():
                method = getattr(value, member, None)
                is_method = inspect.isfunction(method) or inspect.ismethod(method)
                found[f"{path}.{name}.{member}"] = arguments(method) if is_method else None
    return found


def flags():
    """Every flag of every command, and its positional arguments by number."""
    found, parser = {}, _parser()
    (commands,) = (a for a in parser._actions if isinstance(a, argparse._SubParsersAction))
    for command, subparser in {"cochains": parser, **commands.choices}.items():
        positional = [action for action in subparser._actions if not action.option_strings]
        for action in subparser._actions:
            for flag in action.option_strings or [positional.index(action)]:
                found[f"{command} {flag}"] = {
                    "default": repr(action.default),
                    "nargs": action.nargs,
                    "required": action.required,
                    "choices": action.choices and sorted(map(str, action.choices)),
                }
    return found


if __name__ == "__main__":
    entries = sorted({**names(), **flags()}.items())
    print("{", ",\n".join(f"{json.dumps(k)}: {json.dumps(v)}" for k, v in entries), "}", sep="\n")
