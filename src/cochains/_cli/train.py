"""Train a model on molecules, graphs, meshes or paths, and score it on held-out rows."""

import argparse
import dataclasses
import json
import sys
import time
from pathlib import Path
from typing import Any

from cochains._complex.readout import READOUTS

from ._data_arguments import add_data, add_molecule_options
from ._row_results import report_skipped


def configure(parser: argparse.ArgumentParser) -> None:
    add_data(parser)
    add = parser.add_argument
    add("--out", required=True, type=Path, metavar="DIR", help="the model folder to write")
    add("--overwrite", action="store_true", help="replace a model or checkpoint that is there")
    add("--resume", action="store_true", help="carry on from an interrupted run's checkpoint")
    add("--json", action="store_true", help="print the report as JSON")
    add("--quiet", action="store_true", help="show no progress bar")

    add = parser.add_argument_group("data").add_argument
    add(
        "--target", action="append", default=[], metavar="COL", help="a column to learn; repeatable"
    )
    add("--task", choices=("binary", "multiclass", "regression"), help="if the labels mislead")
    splits = "random (default), given (the data's own parts), scaffold, kfold or a row,part file"
    add("--split", default="random", help=splits)
    add("--folds", type=int, metavar="K", help="for --split kfold (default 5)")
    add_molecule_options(parser)

    add = parser.add_argument_group("model").add_argument
    add("--preset", default="default", metavar="NAME", help="default, or one such as paper")
    add(
        "--invariance",
        metavar="KIND",
        help="what the model ignores by construction: none, rigid, similarity, intrinsic (meshes) "
        "or reparametrisation (paths)",
    )
    add("--model", default="forms", choices=("forms", "ect"), help="ect: Euler characteristics")
    add("--degree", type=int, metavar="K", help="use k-forms alone")
    add("--channels", type=int, metavar="N", help="the number of forms of each degree")
    add("--readout", choices=tuple(READOUTS), help="use this readout alone")
    add("--rank", type=int, metavar="R", help="terms in each form, in place of C(n, k)")
    add("--fixed-directions", action="store_true", help="for ect: do not learn the directions")

    add = parser.add_argument_group("training").add_argument
    add("--backend", choices=("torch", "jax"), help="default: torch, unless only JAX is installed")
    add("--device", default="cpu", help="such as cpu (default) or cuda")
    add("--seed", type=int, default=0, metavar="N")
    add("--epochs", type=int, metavar="N", help="the most epochs")
    add("--patience", type=int, metavar="N", help="stop after this many epochs without gain")
    add("--batch-size", type=int, metavar="N")
    add("--learning-rate", type=float, metavar="X")


def run(args: argparse.Namespace) -> None:
    started = time.perf_counter()
    from cochains.data import read_dataset
    from cochains.models import Options, claimed, is_first_process, train

    options = Options(**{f.name: getattr(args, f.name) for f in dataclasses.fields(Options)})
    if args.folds is not None and args.split != "kfold":
        raise ValueError("--folds applies to cross-validation. Add --split kfold.")
    passed = ("target", "task", "split", "backend", "device", "overwrite", "resume")
    settings = {name: getattr(args, name) for name in passed}
    settings |= {} if args.folds is None else {"folds": args.folds}
    reading = {name: getattr(args, name) for name in ("smiles", "conformers", "rings", "target")}
    # The folder that holds the data may hold the model too, whose files no reader takes.
    sources = [path for path in (args.data, Path(args.split)) if path.is_file()]
    with claimed(args.out, args.overwrite, args.resume, sources) as out:
        dataset = read_dataset(args.data, **reading)
        if is_first_process():
            report_skipped(dataset.skipped)
        model = train(dataset, out, options=options, progress=not args.quiet, **settings)
    report: dict[str, Any] = model.report | {"seconds": time.perf_counter() - started}
    if not is_first_process():
        return
    if args.json:
        folds = [{k: v for k, v in fold.items() if k != "curves"} for fold in report["folds"]]
        json.dump(report | {"folds": folds}, sys.stdout, indent=2)
        print()
    else:
        print(_summary(report, args.out))


def _summary(report: dict[str, Any], out: Path) -> str:
    folds = len(report["folds"])
    lines = [
        f"Read {report['rows_read']:,} rows and skipped {report['rows_skipped']:,}.",
        f"Trained {report['parameters']:,} parameters on {', '.join(report['targets'])} "
        f"({report['task']}) for {report['epochs']} epochs in {report['seconds']:.1f} s.",
    ]
    if len(report["classes"]) == 1 and report["task"] == "binary":
        lines.append(f"The positive class is {report['classes'][0][-1]!r}.")
    lines.append(f"Preset: {report['preset']}. Invariance: {report['invariance']}.")
    if report["preset"] == "neighbourhood" and report["kind"] == "meshes":
        lines.append("For surfaces, --invariance similarity or intrinsic is usually far better.")
    for part in ("valid", "test"):
        shown = (
            f"{name} {'undefined' if value is None else format(value, '.4g')}"
            for name, value in report[part].items()
        )
        lines.append(f"{part}: {', '.join(shown)}" + (f" (mean of {folds} folds)" * (folds > 1)))
    return "\n".join([*lines, f"Saved the model to {out}"])
