"""The descriptions of models that earlier releases stored, in today's terms."""

from typing import Any

MODEL_VERSION = 3
Config = dict[str, Any]


def upgraded_model(config: Config) -> Config:
    """The content of a `config.json` of any version; a pickled predictor has only its network."""
    for step in (_from_version_1, _from_version_2)[config["format_version"] - 1 :]:
        config = step(config)
    return config


def _from_version_1(config: Config) -> Config:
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


def _without_reach(recipe: Config) -> Config:
    """Atoms in space once came with their neighbours, which the encoder now finds."""
    if "inner" in recipe:
        return recipe | {"inner": _without_reach(recipe["inner"])}
    gone = ("reach", "arm") if recipe["name"] == "space" else ()
    return {name: value for name, value in recipe.items() if name not in gone}


def _from_version_2(config: Config) -> Config:
    if "recipe" in config:
        config = config | {"recipe": _without_reach(config["recipe"])}
    return config


class PickledFields:
    """Takes the place of each class that version 1 pickled as a part of a model."""

    def as_config(self) -> Config:
        """The fields at any depth, as that version's `config.json` has them."""
        return {name: _plain(value) for name, value in vars(self).items()}


def _plain(value: Any) -> Any:
    if isinstance(value, PickledFields):
        return value.as_config()
    return tuple(map(_plain, value)) if isinstance(value, tuple) else value


def pickled_model(trained: PickledFields) -> tuple[Config, dict[str, Any]]:
    """The description and the named arrays of a model that version 1 pickled."""
    config: Config = trained.as_config() | {"format_version": 1}
    parts = {part: config.pop(part) for part in ("weights", "statistics")}
    return config, {f"{part}/{name}": a for part, own in parts.items() for name, a in own.items()}


def pickled_network(network: PickledFields) -> Config:
    """The description of the network in a predictor that version 1 pickled."""
    return {"format_version": 1, "network": network.as_config()}
