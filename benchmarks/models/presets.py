"""Our own models, run as a user runs them: through `cochains train`."""

import contextlib
import io
import json
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks.models.tasks import Task

PRESETS = {
    "default": [("--preset", "default")],
    "0-forms": [("--degree", 0)],
    "neighbourhood": [("--preset", "neighbourhood")],
    "paper": [("--preset", "paper")],
}


def train_preset(preset: str, task: Task, data: Path, split: Path, seed: int) -> dict[str, Any]:
    """Run the command in this process, so that imports stay out of its CPU time."""
    import torch  # noqa: F401

    from cochains._cli import main

    options = [("--split", split), *PRESETS[preset], ("--seed", seed)]
    options += [("--target", target) for target in task.targets]
    if task.smiles:
        options.append(("--smiles", task.smiles))
    with (
        tempfile.TemporaryDirectory() as scratch,
        contextlib.redirect_stdout(io.StringIO()) as text,
    ):
        options.append(("--out", Path(scratch) / "model"))
        words = [str(word) for option in options for word in option]
        start = time.process_time()
        status = main(["train", str(data / task.data), "--json", "--quiet", *words])
        seconds = time.process_time() - start
    if status:
        raise RuntimeError(f"cochains train ended with status {status} on {task.name}")
    report = json.loads(text.getvalue())
    return {
        **{key: report[key] for key in ("parameters", "epochs", "valid", "test")},
        "seconds": seconds,
        # The command has its own clock: its training share is applied to our CPU time.
        "train_seconds": seconds * report["train_seconds"] / report["seconds"],
    }
