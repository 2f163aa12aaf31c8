"""One training step over 83 molecules, which two devices cannot share equally.

Run as a script, it is one of several processes: `first_step.py DATA BACKEND OUT.npz`.
"""

import sys

import numpy as np

from cochains import data, models
from cochains.models._backends import engine_for
from cochains.models._fitting import Fit, Progress
from cochains.models._preset import preset_for


def first_step(path, backend, device="cpu", preset="neighbourhood"):
    dataset, engine, progress = data.read_dataset(path), engine_for(backend, device), Progress()
    options = models.Options(preset=preset, epochs=1, batch_size=100)
    members = np.arange(83), np.arange(83, 105)
    fit = Fit(
        engine,
        preset_for(options, dataset, data.select_targets(dataset, "family")),
        dataset,
        *members,
    )
    list(fit.epochs(progress))
    engine.close()
    # After one step, Adam's first moment is a tenth of the gradient.
    kept = {n: a for n, a in progress.state.items() if n.startswith(("first", "statistics"))}
    return kept | {"loss": np.array(progress.losses)}, engine


if __name__ == "__main__":
    np.savez(sys.argv[3], **first_step(*sys.argv[1:3])[0])
