"""Write each row of the data with the features that a trained model has learned."""

import argparse

from ._shared import add_model_and_data, as_cells, require_other_file, write_results


def configure(parser: argparse.ArgumentParser) -> None:
    add_model_and_data(parser)


def run(args: argparse.Namespace) -> None:
    from cochains.models import load

    require_other_file(args.out, args.data)
    model = load(args.model)
    dataset = model.read(args.data, smiles=args.smiles)
    columns = enumerate(model.embed(dataset).T)
    results = [(f"feature_{number}", as_cells(column.tolist())) for number, column in columns]
    write_results(args.out, dataset, results)
