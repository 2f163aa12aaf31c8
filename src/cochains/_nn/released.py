"""Models as version 1 described them, in folders and in pickles, in today's terms."""

import dataclasses
from typing import Any

from . import network, trained
from .encoders.forms import FormEncoder
from .heads.members import MemberHead
from .interfaces import Encoder, Recipe
from .lookup import name_of


def upgraded_config(config: dict[str, Any]) -> dict[str, Any]:
    fields = config["network"]
    encoder = Encoder.from_description({"name": config["model"], **fields["encoder"]})
    recipe = _recipe(**config["coordinates"])
    new = {"recipe": recipe.described(), "invariance": "none", "preset": _preset(recipe, encoder)}
    return config | new | _network(**fields | {"encoder": encoder}).described()


def _preset(recipe: Recipe, encoder: Encoder) -> str:
    if not isinstance(encoder, FormEncoder):
        return "ect"
    return "paper" if name_of(recipe) == "given" else "neighbourhood"


def _recipe(recipe: str, centre: Any, scale: Any, **settings: Any) -> Recipe:
    fitted = {} if recipe == "given" else {"centre": centre, "scale": scale}
    return Recipe.from_description({"name": recipe, **settings, **fitted})


def _network(
    encoder: Encoder, head: Any, outputs: int, coordinate_dropout: float, feature_dropout: float
) -> network.Network:
    if isinstance(encoder, FormEncoder):
        encoder = dataclasses.replace(encoder, dropout=coordinate_dropout)
    return network.Network(encoder, MemberHead(head, outputs, feature_dropout))


def _trained(coordinates: Recipe, **fields: Any) -> trained.Trained:
    return trained.Trained(
        coordinates, **fields, preset=_preset(coordinates, fields["network"].encoder)
    )


def _becoming(successor: Any) -> type:
    """A class for old pickles to name, whose instances turn into what `successor` makes."""

    def set_state(self: Any, state: dict[str, Any]) -> None:
        current = successor(**state)
        vars(self).update(vars(current))
        self.__class__ = type(current)

    return type("Released", (), {"__setstate__": set_state})


Coordinates, Network, Trained = map(_becoming, (_recipe, _network, _trained))
