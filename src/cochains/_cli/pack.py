"""Read a data set once and save it for memory-mapping.

The other commands take the folder in place of the data, and open it at once.
"""

import argparse
import json
from pathlib import Path

from cochains._base.storage import files_in, require_unread

from ._data_arguments import add_data, add_molecule_options
from ._row_results import report_skipped


def configure(parser: argparse.ArgumentParser) -> None:
    add_data(parser)
    add_molecule_options(parser)
    add = parser.add_argument
    add("--out", required=True, type=Path, metavar="DIR", help="the folder to write")
    labels = "a column or field of labels, where it could be taken for data; repeatable"
    add("--target", action="append", default=[], metavar="COL", help=labels)
    add("--overwrite", action="store_true", help="replace a packed data set that is there")
    add("--json", action="store_true", help="print the result as JSON")


def run(args: argparse.Namespace) -> None:
    from cochains.data import read_dataset
    from cochains.data._dataset import reading_report
    from cochains.data._packing import is_packed, require_free
    from cochains.models._preset import for_packing

    # Of a folder that is not packed, no reader takes what a packed one holds.
    if is_packed(args.data) or args.data.is_file():
        for file in files_in([args.out] if is_packed(args.out) else []):
            require_unread(file, [args.data])
    require_free(args.out, args.overwrite)
    data = read_dataset(
        args.data,
        smiles=args.smiles,
        conformers=args.conformers,
        rings=args.rings,
        target=args.target,
    )
    for_packing(data).save(args.out, overwrite=args.overwrite)
    if args.json:
        counts = data.meshes.complex.counts
        print(json.dumps({"kind": data.kind, **reading_report(data), "counts": counts}))
        return
    report_skipped(data.skipped)
    print(f"Packed {len(data):,} {data.kind} from {len(data.table):,} rows into {args.out}.")
