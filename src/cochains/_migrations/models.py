"""The descriptions of models that earlier releases stored, in today's terms."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .versions import Content, read_versioned


def upgraded_model(config: Content) -> Content:
    """The content of a `config.json` of any version; a pickled predictor has only its network."""
    for step in (_from_version_1, _from_version_2)[config["format_version"] - 1 :]:
        config = step(config)
    return config


def _from_version_1(config: Content) -> Content:
    network = config["network"]
    encoder = network["encoder"] | {"name": "ect"}
    if "blocks" in encoder:
        encoder |= {"name": "forms", "dropout": network["coordinate_dropout"]}
    head = {"name": "members", "hidden": network["head"], "outputs": network["outputs"]}
    config = config | {"encoder": encoder, "head": head | {"dropout": network["feature_dropout"]}}
    if "coordinates" not in config:
        return config
    recipe = dict(config["coordinates"])
    recipe["name"] = recipe.pop("recipe")
    if recipe["name"] == "given":
        del recipe["centre"], recipe["scale"]
    preset = "paper" if recipe["name"] == "given" else "neighbourhood"
    preset = "ect" if encoder["name"] == "ect" else preset
    return config | {"recipe": recipe, "invariance": "none", "preset": preset}


def _without_reach(recipe: Content) -> Content:
    """Atoms in space once came with their neighbours, which the encoder now finds."""
    if "inner" in recipe:
        return recipe | {"inner": _without_reach(recipe["inner"])}
    gone = ("reach", "arm") if recipe["name"] == "space" else ()
    return {name: value for name, value in recipe.items() if name not in gone}


def _from_version_2(config: Content) -> Content:
    if "recipe" not in config:
        return config
    # Of the rows that its training covered, only a model of sums has kept a trace: its elements.
    recipe, labels = _without_reach(config["recipe"]), []
    if config["head"]["name"] == "sums":
        labels = [*recipe["counted"], *[1] * (recipe["hydrogens"] == "none")]
    return config | {"recipe": recipe, "coverage": {"labels": labels}}


def upgraded_arrays(arrays: Mapping[str, Any]) -> Content:
    """The arrays of a `weights.safetensors` of any version."""
    return {re.sub("^gauges/", "calibration/", name): array for name, array in arrays.items()}


class PickledFields:
    """Takes the place of each class that version 1 pickled as a part of a model."""

    def as_config(self) -> Content:
        """The fields at any depth, as that version's `config.json` has them."""
        return {name: _plain(value) for name, value in vars(self).items()}


def _plain(value: Any) -> Any:
    if isinstance(value, PickledFields):
        return value.as_config()
    return tuple(map(_plain, value)) if isinstance(value, tuple) else value


def pickled_model(state: Content) -> tuple[Content, Content]:
    """The description and the named arrays of a model that was pickled without its files."""
    config: Content = state["_trained"].as_config() | {"format_version": 1}
    parts = {part: config.pop(part) for part in ("weights", "statistics")}
    return config, {f"{part}/{name}": a for part, own in parts.items() for name, a in own.items()}


def pickled_config(stored: str | PickledFields) -> Content:
    """The description that a pickled predictor of any version holds."""
    if isinstance(stored, str):
        return upgraded_model(read_versioned(stored, "model", Path("the pickle")))
    return upgraded_model({"format_version": 1, "network": stored.as_config()})
