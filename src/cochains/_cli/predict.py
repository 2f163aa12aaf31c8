"""Write each row of the data with a trained model's predictions beside it."""

import argparse

from ._data_arguments import add_model_and_data, apply_model


def configure(parser: argparse.ArgumentParser) -> None:
    add_model_and_data(parser)
    parser.add_argument("--backend", default="numpy", choices=("numpy", "torch", "jax"))
    parser.add_argument("--device", default="cpu", help="such as cpu (default) or cuda")


def run(args: argparse.Namespace) -> None:
    apply_model(args, embed=False)
