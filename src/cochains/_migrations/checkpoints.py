"""The checkpoints of earlier releases, in today's terms."""

from typing import Any

CHECKPOINT_VERSION = 3
_OPTIONS_OF_VERSION_1 = (
    *("preset", "model", "degree", "channels", "readout", "rank", "fixed_directions"),
    *("epochs", "patience", "batch_size", "learning_rate", "seed"),
)


def upgraded_checkpoint(
    content: dict[str, Any], options: dict[str, Any], task: str, checksum: str
) -> dict[str, Any]:
    """The notes of a checkpoint of any version, for a run with these options and this task.

    Args:
        checksum: That of its arrays, for the version that stored none.
    """
    content = {"epochs": 0} | content
    if content["format_version"] > 1:
        return content
    preset = "ect" if options["model"] == "ect" else options["preset"]
    return content | {
        "preset": "neighbourhood" if preset == "default" else preset,
        "progress": content["progress"] | {"metric": "rmse" if task == "regression" else "auroc"},
        "arrays_sha256": checksum,
    }


def options_always_fingerprinted(version: int) -> tuple[str, ...]:
    """Those that count in a fingerprint of this version even where they were left alone."""
    return _OPTIONS_OF_VERSION_1 if version == 1 else ()
