"""Write each row of the data with a trained model's predictions beside it."""

import argparse

from ._data_arguments import add_model_and_data, model_and_data
from ._row_results import as_cells, write_results


def configure(parser: argparse.ArgumentParser) -> None:
    add_model_and_data(parser)
    parser.add_argument("--backend", default="numpy", choices=("numpy", "torch", "jax"))
    parser.add_argument("--device", default="cpu", help="such as cpu (default) or cuda")


def run(args: argparse.Namespace) -> None:
    from cochains.models._inputs import members_only

    model, dataset = model_and_data(args)
    predictions = model.predict(members_only(dataset), backend=args.backend, device=args.device)
    numbers = [as_cells(column) for column in predictions.T.tolist()]
    if model.task == "regression":
        results = [
            (f"predicted_{n}", cells) for n, cells in zip(model.targets, numbers, strict=True)
        ]
    else:
        named = model.classes[0] if model.task == "multiclass" else model.targets
        results = [(f"probability_{n}", cells) for n, cells in zip(named, numbers, strict=True)]
        chosen = model._trained.outputs.choose(predictions).T.tolist()
        for name, labels, picks in zip(model.targets, model.classes, chosen, strict=True):
            results.append((f"predicted_{name}", [labels[pick] for pick in picks]))
    positives = {labels[-1]: None for labels in model.classes if model.task == "binary"}
    note = f" Probabilities are of {', '.join(map(repr, positives))}." if positives else ""
    write_results(args.out, dataset, results, predictions, note)
