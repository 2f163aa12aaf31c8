"""The checkpoints of earlier releases, in today's terms."""

from .versions import Content

_OPTIONS_OF_VERSION_1 = (
    *("preset", "model", "degree", "channels", "readout", "rank", "fixed_directions"),
    *("epochs", "patience", "batch_size", "learning_rate", "seed"),
)


def upgraded_checkpoint(content: Content, options: Content, checksum: str) -> Content:
    """The notes of a checkpoint of any version, for a run with these options.

    `checksum` is that of its arrays, for the version that stored none.
    """
    if content["format_version"] == 1:
        preset = "ect" if options["model"] == "ect" else options["preset"]
        content = content | {
            "preset": "neighbourhood" if preset == "default" else preset,
            "arrays_sha256": checksum,
            "rules": {"canonical": False, "fingerprinted": _OPTIONS_OF_VERSION_1},
        }
    if content["format_version"] <= 2:
        lacking = {"by_target": {"valid": {}, "test": {}}, "test_rows_refused": 0}
        content = {"epochs": 0} | content
        content["folds"] = [lacking | fold for fold in content["folds"]]
        content["rules"] = content.get("rules", {}) | {"prevents_leaks": False}
        content["rules"]["probes_paths"] = content["preset"] == "paths"
    return content


def probing(samples: float) -> Content:
    """The settings of the preset `paths` in version 2, for paths of this median length."""
    network = {"cells": 32, "hidden": 64, "depth": 3}
    schedule = {"epochs": 40, "least_epochs": 10, "visits": 200_000}
    return network | schedule | {"detail": min(max(round(samples / 32), 4), 16)}
