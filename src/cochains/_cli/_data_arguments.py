"""The arguments that name a data set, and a model to apply to it."""

import argparse
import functools
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from cochains._base.storage import files_in, is_stream, require_unread, require_writable

from ._row_results import report_skipped

_PART_FILE = re.compile(r"(.*_)?(train(ing)?|val(id(ation)?)?|test(ing)?)\..*", re.IGNORECASE)


def add_data(parser: argparse.ArgumentParser) -> None:
    kinds = "a table of SMILES or of edges, an SDF, XYZ files, a TU folder, meshes, paths or a pack"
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
    written = "the CSV to write; a folder for labels on simplices"
    parser.add_argument("--out", required=True, type=Path, metavar="FILE", help=written)


def files_read(*sources: Path) -> Iterator[Path]:
    """The files among `sources` and in their folders, but for tables that no reader takes there."""
    for file in files_in(sources):
        is_table = file.suffix.lower() in (".csv", ".tsv") and not _PART_FILE.fullmatch(file.name)
        if file in sources or not (is_table or _is_results(file)):
            yield file


def _is_results(file: Path) -> bool:
    if file.suffix.lower() not in (".txt", ""):
        return False
    with file.open("rb") as lines:
        return bool(re.search(rb"(predicted|feature)_.*[,\t]error", lines.readline(1 << 20)))


def apply_model(args: argparse.Namespace, *, embed: bool) -> None:
    """Write the predictions or the features that `add_model_and_data`'s arguments ask for."""
    from cochains.models import load
    from cochains.models._screening import screen

    @functools.cache
    def inputs() -> list[Path]:
        return list(files_read(args.model, args.data))

    def require_no_input(path: Path) -> None:
        if path.is_file():
            require_unread(path, inputs())

    if not is_stream(args.out):
        require_no_input(args.out)
        require_writable(args.out)
    model = load(args.model)
    model._results.require_destination(args.out)
    engine = ("numpy", "cpu") if embed else (args.backend, args.device)
    found = screen(model, args.data, args.smiles, embed, *engine)
    summary = model._results.write(args.out, found, require_no_input)
    report_skipped(found.failed)
    print(summary, file=sys.stderr if is_stream(args.out) else sys.stdout)
