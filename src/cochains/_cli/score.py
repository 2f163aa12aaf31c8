"""Score a trained model on data with labels."""

import argparse
import json
from pathlib import Path

from ._data_arguments import add_data
from ._row_results import report_skipped, score_lines


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="DIR", help="a folder that `train` wrote")
    add_data(parser)
    renamed = "the column of each target, if not named as in training; repeatable"
    add("--target", action="append", default=[], metavar="COL", help=renamed)
    add("--json", action="store_true", help="print the scores as JSON")


def run(args: argparse.Namespace) -> None:
    from cochains.data._dataset import reading_report
    from cochains.models import load
    from cochains.models._model import read_like

    model = load(args.model)
    dataset = read_like(model, args.data, args.smiles, args.target or model.targets)
    report_skipped(dataset.skipped)
    scores = model.score(dataset, target=args.target)
    if args.json:
        print(json.dumps(reading_report(dataset) | scores, indent=2))
    else:
        by_target, _ = scores.pop("by_target"), scores.pop("rows_refused")
        print(*score_lines(f"{scores.pop('rows_scored'):,} rows", scores, by_target), sep="\n")
