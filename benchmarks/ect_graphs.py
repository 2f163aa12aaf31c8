"""Learned against fixed directions on BZR and COX2: python -m benchmarks.ect_graphs DATA_FOLDER."""

import argparse
import contextlib
import io
import json
import tempfile
from pathlib import Path

import numpy as np

from benchmarks._measure import print_table
from cochains._cli import main as cochains


def cross_validate(folder, *options):
    """The report of `cochains train` with its default settings."""
    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(io.StringIO()) as out:
        command = ["train", str(folder), "--model", "ect", "--split", "kfold", "--folds", "5"]
        status = cochains([*command, *options, "--out", f"{scratch}/model", "--json", "--quiet"])
    if status:
        raise SystemExit(status)
    return json.loads(out.getvalue())


def over_folds(report, part, score):
    values = [fold[part][score] for fold in report["folds"]]
    return f"{np.mean(values):.3f} ± {np.std(values):.3f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds graphs/BZR and graphs/COX2")
    parser.add_argument("names", nargs="*", default=["BZR", "COX2"])
    args, rows = parser.parse_args(), []
    columns = [("valid", "auroc"), ("test", "accuracy"), ("test", "auroc")]
    for name in args.names:
        folder = args.data / "graphs" / name
        counts = np.unique(np.loadtxt(folder / f"{name}_graph_labels.txt"), return_counts=True)[1]
        rows.append([name, "majority class", "", f"{counts.max() / counts.sum():.3f}", ""])
        for model, options in (("fixed", ["--fixed-directions"]), ("learned", [])):
            report = cross_validate(folder, *options)
            scores = [over_folds(report, *column) for column in columns]
            rows.append([name, f"{model} directions", *scores])
    print_table(["data", "model", "validation AUROC", "test accuracy", "test AUROC"], rows)


if __name__ == "__main__":
    main()
