"""Accuracy on paths, with and without 1-forms, beside aeon's MiniRocket, and on changed test data.

Run `python -m benchmarks.paths DATA_FOLDER`, where the folder holds `paths/NAME/NAME_TRAIN.ts`.
Each finished run is a line of the results file, and a second call does only the missing ones.
"""

import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
from scipy.interpolate import CubicSpline

from cochains import data
from cochains._nn.encoders.paths import PathEncoder
from cochains.io import read_paths

from ._runs import recorded_runs, trained_by_command

SIX = ("Libras", "Epilepsy", "RacketSports", "PenDigits", "UWaveGestureLibrary", "Handwriting")
SETS = (*SIX, "JapaneseVowels", "loops")
FLAGS = {
    "default": [],
    "lift only": [],
    "0-forms only": ["--degree", "0"],
    "reparametrisation": ["--invariance", "reparametrisation"],
}
MODELS = (*FLAGS, "MiniRocket")


def at_twice_the_rate(times, values, rng):
    # A cubic, since further samples on the straight segments would change nothing at all.
    finer = np.linspace(times[0], times[-1], 2 * len(times) - 1)
    return finer, CubicSpline(times, values)(finer)


def dropped(times, values, rng):
    kept = np.sort(rng.permutation(len(times))[round(0.3 * len(times)) :])
    return times[kept], values[kept]


def dropped_unnoticed(times, values, rng):
    kept, values = dropped(times, values, rng)
    return np.linspace(kept[0], kept[-1], len(kept)), values


CHANGES = {
    "as given": lambda times, values, rng: (times, values),
    "twice the rate": at_twice_the_rate,
    "half the rate": lambda times, values, rng: (times[::2], values[::2]),
    "30% dropped": dropped,
    "30% dropped, times unknown": dropped_unnoticed,
}


def write_loops(folder):
    """Noisy ellipses of any place, size, tilt, start and pace; the label is their direction."""
    rng = np.random.default_rng(0)
    for part, count in (("TRAIN", 200), ("TEST", 1000)):
        lines = ["@classLabel true cw ccw", "@data"]
        for number in range(count):
            progress = np.linspace(0, 1, rng.integers(20, 80)) ** rng.uniform(0.5, 2)
            angles = 2 * np.pi * ((-1) ** number * progress + rng.random())
            z = rng.uniform(0.5, 2) * np.cos(angles) + 1j * rng.uniform(0.5, 2) * np.sin(angles)
            z = z * np.exp(2j * np.pi * rng.random()) + rng.normal(0, 2, 2) @ [1, 1j]
            z += rng.normal(0, 0.05, (len(z), 2)) @ [1, 1j]
            channels = (",".join(map(str, channel.round(4))) for channel in (z.real, z.imag))
            lines.append(":".join([*channels, "cw" if number % 2 else "ccw"]))
        (folder / f"loops_{part}.ts").write_text("\n".join(lines))


def part_of(folder, part):
    """The (times from 0 to 1, values) of each path, and the labels."""
    read = read_paths(next(folder.glob(f"*_{part}.ts")))
    paths = [(np.linspace(0, 1, len(path.points)), path.points) for path in read.paths]
    return paths, np.array(read.table["label"])[read.rows]


def trained_forms(name, folder, seed):
    """A function from paths to labels, and the CPU seconds of the whole command."""

    def without_integrals(*arguments, **settings):
        return PathEncoder(*arguments, **settings | {"integrates": False})

    encoder = without_integrals if name == "lift only" else PathEncoder
    with mock.patch("cochains.models._presets.paths.PathEncoder", encoder):
        model, seconds = trained_by_command(folder, seed, FLAGS[name])

    def predict(paths):
        chances = model.predict(data.path_dataset(paths))
        chosen = chances.argmax(axis=1) if chances.shape[1] > 1 else chances[:, 0].round()
        return np.array(model.classes[0])[chosen.astype(int)]

    return predict, seconds


def trained_minirocket(folder, seed):
    from aeon.classification.convolution_based import MiniRocketClassifier

    paths, labels = part_of(folder, "TRAIN")
    # It needs one length, of at least 9, so every path is interpolated at the training times.
    length = max(len(times) for times, _ in paths)
    grid = np.linspace(0, 1, length if length >= 9 else 4 * length - 3)

    def stacked(paths):
        return np.array([[np.interp(grid, t, channel) for channel in x.T] for t, x in paths])

    # Numba compiles on the first call, which is left out of the time.
    few = stacked(paths[:4])
    MiniRocketClassifier(n_kernels=84).fit(few, np.arange(4) % 2).predict(few)
    started = time.process_time()
    model = MiniRocketClassifier(random_state=seed).fit(stacked(paths), labels)
    model.predict(stacked(part_of(folder, "TEST")[0]))
    return lambda paths: model.predict(stacked(paths)), time.process_time() - started


def run(name, folder, seed):
    is_peer = name == "MiniRocket"
    predict, seconds = (
        trained_minirocket(folder, seed) if is_peer else trained_forms(name, folder, seed)
    )
    paths, labels = part_of(folder, "TEST")
    record = {"seconds": seconds}
    for title, change in CHANGES.items():
        rng = np.random.default_rng(0)
        record[title] = 100 * np.mean(predict([change(*path, rng) for path in paths]) == labels)
    return record


def print_table(records, title, value):
    print(f"\n{title}\n\n| model | {' | '.join(SIX)} | mean of six | {' | '.join(SETS[6:])} |")
    print("|---" * (len(SETS) + 2) + "|")
    for model in dict.fromkeys(record["model"] for record in records):
        runs = [[value(r) for r in records if (r["model"], r["set"]) == (model, s)] for s in SETS]
        means = [np.mean(values) if values else np.nan for values in runs]
        cells = (*means[:6], np.mean(means[:6]), *means[6:])
        print(f"| {model} | {' | '.join('' if np.isnan(c) else f'{c:.1f}' for c in cells)} |")


def main(argv=None):
    with tempfile.TemporaryDirectory() as loops:
        write_loops(Path(loops))

        def job(data, model, name, seed):
            return run(model, Path(loops) if name == "loops" else data / "paths" / name, seed)

        records = recorded_runs(__doc__, MODELS, SETS, "out/paths.jsonl", job, argv)
    print_table(records, "Test accuracy", lambda record: record["as given"])
    print_table(records, "CPU seconds to read, train and score", lambda record: record["seconds"])
    for title in list(CHANGES)[1:]:
        print_table(records, f"Points lost: {title}", lambda r, t=title: r["as given"] - r[t])


if __name__ == "__main__":
    main()
