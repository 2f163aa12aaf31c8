"""Training through the command line, and a file of results that a second call adds to."""

import argparse
import contextlib
import io
import itertools
import json
import tempfile
import time
from pathlib import Path

from cochains import models
from cochains._cli import main as command


def trained_by_command(folder, seed, flags):
    """The model of `cochains train --split given`, and the CPU seconds of the whole command."""
    with tempfile.TemporaryDirectory() as out, contextlib.redirect_stdout(io.StringIO()):
        flags = [
            "--out",
            f"{out}/model",
            "--split",
            "given",
            "--seed",
            str(seed),
            "--quiet",
            *flags,
        ]
        started = time.process_time()
        if command(["train", str(folder), *flags]):
            raise SystemExit(f"Training on {folder} failed.")
        return models.load(f"{out}/model"), time.process_time() - started


def recorded_runs(description, names, sets, results, job, argv):
    """All records, after `job(data folder, model, set, seed)` has given those that were missing."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    parser.add_argument("--models", nargs="*", choices=names, default=names)
    parser.add_argument("--sets", nargs="+", choices=sets, default=sets)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--results", type=Path, default=Path(results))
    args = parser.parse_args(argv)
    args.results.parent.mkdir(parents=True, exist_ok=True)
    args.results.touch()
    records = list(map(json.loads, args.results.read_text().splitlines()))
    for seed, model, name in itertools.product(args.seeds, args.models, args.sets):
        key = {"model": model, "set": name, "seed": seed}
        if not any(key.items() <= record.items() for record in records):
            records.append(key | job(args.data, model, name, seed))
            with args.results.open("a") as file:
                print(json.dumps(records[-1]), file=file)
    return records
