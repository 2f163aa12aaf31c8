"""The arguments that name a data set, and a model to apply to it."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cochains.data import Dataset
    from cochains.models import Model


def add_data(parser: argparse.ArgumentParser) -> None:
    kinds = "a table of SMILES, an SDF, a TU folder, a folder of meshes or a packed data set"
    parser.add_argument("data", type=Path, metavar="DATA", help=kinds)
    add_smiles(parser)


def add_smiles(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--smiles", metavar="COL", help="the column of SMILES, if several hold them"
    )


def add_molecule_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("molecules").add_argument
    add("--conformers", action="store_true", help="compute 3-D positions of the atoms")
    add("--rings", action="store_true", help="fill each ring with triangles, for 2-forms")


def add_model_and_data(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="DIR", help="a folder that `train` wrote")
    add_data(parser)
    parser.add_argument("--out", required=True, type=Path, metavar="FILE", help="the CSV to write")


def model_and_data(args: argparse.Namespace) -> tuple["Model", "Dataset"]:
    """What `add_model_and_data` names, once it is clear that the result can be written."""
    from cochains._base.storage import is_stream, require_writable
    from cochains.data._text import suffix_of
    from cochains.models import load

    out = args.out
    if not is_stream(out):
        if out.exists() and args.data.exists() and out.samefile(args.data):
            raise ValueError(f"--out {out} is the input itself. Choose another name.")
        if out.is_dir() or suffix_of(out) not in (".csv", ".tsv", ".txt", ""):
            raise ValueError(f"Expected a .csv or .tsv file as --out, got '{out}'.")
        require_writable(out)
    model = load(args.model)
    return model, model.read(args.data, smiles=args.smiles)
