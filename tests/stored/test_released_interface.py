"""Every name, argument and flag of a release is still there. Never regenerate the record."""

import json
from pathlib import Path

import pytest

from stored import interface

RELEASED = json.loads((Path(__file__).parent / "v1/interface.json").read_text())
# A break that the changelog lists: the default split is now the data's own, if it has one.
RELEASED["train --split"]["default"] = "None"
for function in ("cochains.data.split_dataset", "cochains.models.train"):
    next(argument for argument in RELEASED[function] if argument[0] == "split")[2] = "None"
# Another: a star has the mesh's one default metric, unless dual cells are named.
for function in ("cochains.hodge_star", "cochains.hodge_star_matrix"):
    next(argument for argument in RELEASED[function] if argument[0] == "dual")[2] = "None"
# The data may follow the names that `--inputs` takes.
RELEASED["train 0"]["nargs"] = "?"
POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")


def takes_the_same_calls(released, current):
    if released is None or current is None:
        return released is current
    now = {name: (place, kind, default) for place, (name, kind, *default) in enumerate(current)}
    for place, (name, kind, *default) in enumerate(released):
        if name not in now:
            return False
        new_place, new_kind, new_default = now.pop(name)
        if new_kind != kind or (kind in POSITIONAL and new_place != place):
            return False
        if default and default != new_default:
            return False
    return all(default or kind.startswith("VAR") for _, kind, default in now.values())


def takes_the_same_values(released, current):
    choices = current["choices"]
    return (
        (released["default"], released["nargs"]) == (current["default"], current["nargs"])
        and current["required"] <= released["required"]
        and (choices is None or set(released["choices"] or [None]) <= set(choices))
    )


def test_released_names_and_arguments_remain():
    current = interface.names()
    broken = [
        name
        for name, released in RELEASED.items()
        if " " not in name
        and not (name in current and takes_the_same_calls(released, current[name]))
    ]
    assert broken == []


def test_released_flags_remain():
    current = interface.flags()
    broken = [
        flag
        for flag, released in RELEASED.items()
        if " " in flag and not (flag in current and takes_the_same_values(released, current[flag]))
    ]
    commands = {flag.split()[0] for flag in RELEASED if " " in flag}
    newly_required = [
        flag
        for flag in current.keys() - RELEASED.keys()
        if current[flag]["required"] and flag.split()[0] in commands
    ]
    assert broken + newly_required == []


@pytest.mark.parametrize(
    ("changed", "is_compatible"),
    [
        (lambda a, b=1, e=0, *, f=0, c=2: 0, True),
        (lambda a, b=1: 0, False),
        (lambda a, e=0, b=1, *, c=2: 0, False),
        (lambda a, b=3, *, c=2: 0, False),
        (lambda a, *, b=1, c=2: 0, False),
        (lambda a, b=1, *, c=2, e: 0, False),
        (lambda e, b=1, *, c=2: 0, False),
    ],
)
def test_a_break_is_noticed(changed, is_compatible):
    released = interface.arguments(lambda a, b=1, *, c=2: 0)
    assert takes_the_same_calls(released, interface.arguments(changed)) is is_compatible
