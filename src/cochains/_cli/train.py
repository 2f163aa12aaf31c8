"""Train a model on molecules, graphs, meshes, paths or flows, and score it on held-out rows."""

import argparse
import dataclasses
import json
import sys
import time
from pathlib import Path
from typing import Any

from cochains._base.storage import require_unread, require_writable
from cochains._complex.readout import READOUTS

from ._data_arguments import add_molecule_options, add_smiles, files_read
from ._row_results import report_skipped, score_lines


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s DATA --out DIR [options]"
    add = parser.add_argument
    add(
        "data",
        type=Path,
        nargs="?",
        metavar="DATA",
        help="molecules, graphs, meshes, paths or edges",
    )
    add_smiles(parser)
    add("--out", required=True, type=Path, metavar="DIR", help="the model folder to write")
    add("--overwrite", action="store_true", help="replace a model or checkpoint that is there")
    add("--resume", action="store_true", help="carry on from an interrupted run's checkpoint")
    add("--json", action="store_true", help="print the report as JSON")
    add("--quiet", action="store_true", help="show no progress bar")

    add = parser.add_argument_group("data").add_argument
    add(
        "--target",
        action="append",
        default=[],
        metavar="COL",
        help="a column or a field to learn; repeatable",
    )
    add("--task", choices=("binary", "multiclass", "regression"), help="if the labels mislead")
    inputs = "columns or fields of numbers that the model also sees"
    add("--inputs", action="append", nargs="+", default=[], metavar="COL", help=inputs)
    add("--weight", metavar="COL", help="how much each row counts")
    add("--class-weight", type=_class_weight, metavar="HOW", help="balanced, or like yes=5,no=1")

    add = parser.add_argument_group("splitting").add_argument
    splits = "given, random, scaffold, kfold or a row,part file; default: given, or else random"
    add("--split", help=splits)
    shares = "of train, valid and test (default 0.8 0.1 0.1)"
    add("--sizes", type=float, nargs=3, metavar="X", help=shares)
    add("--folds", type=int, metavar="K", help="cross-validate, by kfold, scaffold or --group")
    add("--group", metavar="COL", help="keep rows with equal cells in one part")
    add("--test", type=Path, metavar="DATA", help="score on this file, not on a part")
    add("--out-of-fold", type=Path, metavar="FILE", help="write the test rows' predictions")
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
    add("--ensemble", type=int, metavar="N", help="average N networks, and give uncertainties")
    add("--start-from", type=Path, metavar="DIR", help="fine-tune a stored model")

    add = parser.add_argument_group("training").add_argument
    add("--backend", choices=("torch", "jax"), help="default: torch, unless only JAX is installed")
    add("--device", default="cpu", help="such as cpu (default) or cuda")
    add("--seed", type=int, default=0, metavar="N")
    add("--epochs", type=int, metavar="N", help="the most epochs")
    add("--patience", type=int, metavar="N", help="stop after this many epochs without gain")
    add("--metric", metavar="NAME", help="keep the best epoch by this score, such as mae or mcc")
    add("--batch-size", type=int, metavar="N")
    add("--learning-rate", type=float, metavar="X")


def run(args: argparse.Namespace) -> None:
    started = time.perf_counter()
    from cochains.models import Options, train
    from cochains.models._destination import claimed, is_first_process

    _separate_data_from_inputs(args)
    options = Options(**{f.name: getattr(args, f.name) for f in dataclasses.fields(Options)})
    passed = "target", "task", "weight", "split", "sizes", "group", "out_of_fold", "backend"
    settings = {name: getattr(args, name) for name in (*passed, "device", "overwrite", "resume")}
    settings |= _folding(args)
    # The folder that holds the data may hold the model too, whose files no reader takes.
    given = [path for path in (args.data, args.split and Path(args.split), args.test) if path]
    sources = [*filter(Path.is_file, given), *filter(None, [args.start_from])]
    if args.out_of_fold is not None:
        _require_new_table(args.out_of_fold, args.out, [*given, *sources])
    with claimed(args.out, args.overwrite, args.resume, sources) as out:
        dataset = _read(args, args.data)
        settings["test"] = None if args.test is None else _read(args, args.test)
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


def _separate_data_from_inputs(args: argparse.Namespace) -> None:
    """In `--inputs T data.csv`, the flag has taken the data too."""
    if args.data is None:
        lasts = [names for names in args.inputs if len(names) > 1 and Path(names[-1]).exists()]
        if not lasts:
            raise ValueError("Expected DATA, a file or a folder to learn from.")
        args.data = Path(lasts[0].pop())
    args.inputs = [name for names in args.inputs for name in names]


def _class_weight(text: str) -> str | dict[str, float]:
    if "=" not in text:
        return text
    pairs = (pair.rpartition("=") for pair in text.split(","))
    try:
        return {label.strip(): float(weight) for label, _, weight in pairs}
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected the form yes=5,no=1, got {text!r}") from None


def _folding(args: argparse.Namespace) -> dict[str, Any]:
    if args.folds is None:
        return {}
    if args.split == "scaffold" and args.group is None:
        return {"folds": args.folds, "split": "kfold", "group": "scaffold"}
    if args.split == "kfold" or (args.split in (None, "random") and args.group is not None):
        return {"folds": args.folds, "split": "kfold"}
    raise ValueError(
        "--folds applies to cross-validation. Add --split kfold or scaffold, or --group."
    )


def _require_new_table(table: Path, out: Path, sources: list[Path]) -> None:
    require_writable(table)
    require_unread(table, files_read(*sources))
    if out.resolve() in (table.resolve(), *table.resolve().parents):
        raise ValueError("Expected --out-of-fold outside the model folder. Choose another place.")


def _read(args: argparse.Namespace, path: Path) -> Any:
    from cochains.data import read_dataset
    from cochains.data._dataset import not_empty
    from cochains.models import load
    from cochains.models._model import read_like

    if args.start_from is None:
        names = "smiles", "conformers", "rings", "target"
        return read_dataset(path, **{name: getattr(args, name) for name in names})
    return not_empty(read_like(load(args.start_from), path, args.smiles, args.target))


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
    sizes = ", ".join(f"{count:,} {part}" for part, count in report["folds"][0]["sizes"].items())
    lines.append(f"Split: {report['split']}, with {sizes}{' in the first fold' * (folds > 1)}.")
    if report["preset"] == "space":
        lines.append("It sees positions and no bonds; --preset molecules does the opposite.")
    if (report["preset"], report["task"], report["invariance"]) == ("parts", "regression", "rigid"):
        lines.append("Values that depend on the pose, such as a height, need --invariance none.")
    if refused := report["test_rows_refused"]:
        lines.append(f"{refused:,} test row(s) are unlike all training rows, and are not scored.")
    if report["censored"]:
        lines.append(f"{report['censored']:,} labels are bounds, which train but are not scored.")
    for part in ("valid", "test"):
        own = score_lines(part, report[part], report["by_target"][part] if part == "test" else {})
        lines += [line + f" (mean of {folds} folds)" * (folds > 1) for line in own[:1]] + own[1:]
    for name, scores in report["baselines"].items():
        lines += score_lines(f"{name} alone", scores, {})
    return "\n".join([*lines, f"Saved the model to {out}"])
