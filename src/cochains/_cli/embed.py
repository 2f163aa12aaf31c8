"""Write each row of the data with the features that a trained model has learned."""

import argparse

from ._data_arguments import add_model_and_data, model_and_data
from ._row_results import as_cells, write_results


def configure(parser: argparse.ArgumentParser) -> None:
    add_model_and_data(parser)


def run(args: argparse.Namespace) -> None:
    from cochains.models._inputs import members_only

    model, dataset = model_and_data(args)
    features = model.embed(members_only(dataset))
    columns = enumerate(features.T)
    results = [(f"feature_{number}", as_cells(column.tolist())) for number, column in columns]
    write_results(args.out, dataset, results, features)
