"""Write each row of the data with the features that a trained model has learned."""

import argparse

from ._data_arguments import add_model_and_data, apply_model


def configure(parser: argparse.ArgumentParser) -> None:
    add_model_and_data(parser)


def run(args: argparse.Namespace) -> None:
    apply_model(args, embed=True)
