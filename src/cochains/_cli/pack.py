"""Read a data set once and save it for memory-mapping.

The other commands take the folder in place of the data, and open it at once.
"""

import argparse
import json
from pathlib import Path

from ._shared import report_skipped


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="DATA", help="a SMILES table, an SDF, a TU folder or a folder of meshes")
    add("--out", required=True, type=Path, metavar="DIR", help="the folder to write")
    add("--smiles", metavar="COL", help="the column of SMILES, if several hold them")
    add("--conformers", action="store_true", help="compute 3-D positions of the atoms")
    add("--rings", action="store_true", help="fill each ring with triangles, for 2-forms")
    add("--overwrite", action="store_true", help="replace a packed data set that is there")
    add("--json", action="store_true", help="print the result as JSON")


def run(args: argparse.Namespace) -> None:
    from cochains.data import read_dataset
    from cochains.data._packed import require_free

    require_free(args.out, args.overwrite)
    data = read_dataset(args.data, smiles=args.smiles, conformers=args.conformers, rings=args.rings)
    data.save(args.out, overwrite=args.overwrite)
    if args.json:
        result = {
            "kind": data.kind,
            "rows_read": len(data.table),
            "rows_skipped": len(data.skipped),
            "skipped": data.skipped,
            "counts": data.meshes.complex.counts,
        }
        print(json.dumps(result))
        return
    report_skipped(data.skipped)
    print(f"Packed {len(data):,} {data.kind} from {len(data.table):,} rows into {args.out}.")
