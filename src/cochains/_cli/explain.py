"""Write each atom's and bond's share of a model's predictions, as a table and as pictures."""

import argparse
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cochains._base.storage import contents, filling, require_unread, require_writable

from ._data_arguments import add_data, files_read
from ._row_results import report_skipped

_TABLE, _OURS = "shares.csv", re.compile(r"shares\.csv|row-\d+\.png")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="DIR", help="a folder that `train` wrote")
    add_data(parser)
    add("--out", required=True, type=Path, metavar="DIR", help="the folder to write")
    add("--target", metavar="NAME", help="the target, or the class, if the model has several")
    add("--pictures", type=int, default=20, metavar="N", help="draw the first N rows (default 20)")


def run(args: argparse.Namespace) -> None:
    from cochains.data import write_table
    from cochains.data._dataset import not_empty
    from cochains.models import load

    model = load(args.model)
    output, name = _output(model, args.target)
    require_writable(args.out)
    if args.out.is_file():
        raise FileExistsError(f"Expected a folder as --out, but {args.out} is a file.")
    earlier = [*filter(_OURS.fullmatch, contents(args.out) if args.out.is_dir() else ())]
    for file in earlier:
        require_unread(args.out / file, files_read(args.model, args.data))
    dataset = model.read(args.data, smiles=args.smiles)
    explained = model.explain(not_empty(dataset), output=output)
    report_skipped(model.refusals(dataset))
    found = {row: shares for row, shares in enumerate(explained) if shares is not None}
    with filling(args.out, _TABLE, earlier) as draft:
        draft.mkdir()
        lines = (line for own in map(_lines, found, found.values()) for line in own)
        write_table(draft / _TABLE, ["row", "part", "atom", "other_atom", "name", "share"], lines)
        try:
            for row in list(found)[: max(args.pictures, 0)]:
                _draw(draft, model, dataset[dataset.rows == row], found[row], name)
        except ModuleNotFoundError as error:
            warnings.warn(f"No pictures were drawn. {error}", stacklevel=1)
    print(f"Wrote the shares of {name} for {len(found):,} molecules to {args.out}.")


def _output(model: Any, wanted: str | None) -> tuple[int, str]:
    from cochains._formats.tables.table import folded, listing

    names = model.classes[0] if model.task == "multiclass" else model.targets
    chosen = [at for at, name in enumerate(names) if folded(wanted or name) == folded(name)]
    if len(chosen) != 1:
        raise ValueError(f"Expected one of {listing(names)} as --target, got {wanted or 'none'}.")
    name = names[chosen[0]]
    return chosen[0], name if model.task == "regression" else f"the logit of {name}"


def _lines(row: int, shares: Any) -> Iterator[list[Any]]:
    from cochains.data._drawings import symbols_of

    symbols = symbols_of(shares.elements)
    yield [row, "baseline", "", "", "", f"{shares.baseline:.15g}"]
    for atom, share in enumerate(shares.atoms.tolist()):
        yield [row, "atom", atom, "", symbols[atom], f"{share:.8g}"]
    for (a, b), share in zip(shares.ends.tolist(), shares.bonds.tolist(), strict=True):
        yield [row, "bond", a, b, f"{symbols[a]}-{symbols[b]}", f"{share:.8g}"]


def _draw(folder: Path, model: Any, molecule: Any, shares: Any, name: str) -> None:
    from cochains.data._drawings import drawn_in_space, drawn_with_bonds
    from cochains.plot._molecule import save_contributions

    if model.invariance == "rigid":
        drawn = drawn_in_space(shares.elements, model.meshes(molecule).points[:, :3])
    else:
        drawn = drawn_with_bonds(molecule)
    row, total = molecule.rows[0], shares.baseline + shares.atoms.sum() + shares.bonds.sum()
    title = f"row {row}: {total:.3g}, from a baseline of {shares.baseline:.3g}"
    save_contributions(folder / f"row-{row}.png", drawn, shares.atoms, shares.bonds, title, name)
