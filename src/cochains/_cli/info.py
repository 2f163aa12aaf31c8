"""Print the counts, Euler characteristic, homology and problems of a mesh or a data set.

Vertices and rows count from 0. For a data set, the numbers are sums over its members.
"""

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._data_arguments import add_smiles

if TYPE_CHECKING:
    from cochains._formats.meshes.problems import Problem

_ROWS_SHOWN = 10


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "path", type=Path, metavar="FILE", help="a mesh, facets, a SMILES table, an SDF or a folder"
    )
    add_smiles(parser)
    add("--json", action="store_true", help="print the result as JSON")


def run(args: argparse.Namespace) -> None:
    from cochains._formats.meshes.facets import holds_facets
    from cochains.io import MESH_SUFFIXES, read_facets

    is_mesh = args.path.suffix.lower() in MESH_SUFFIXES and args.path.is_file()
    if is_mesh and args.smiles is None:
        report = _mesh_report(args.path)
    elif args.path.is_file() and holds_facets(args.path):
        report = {"kind": "complex", **_topology(read_facets(args.path), True), "problems": []}
    else:
        report = _dataset_report(args.path, args.smiles)
    print(json.dumps(report) if args.json else _as_text(report))


def _mesh_report(path: Path) -> dict[str, Any]:
    from cochains._formats.meshes.problems import file_problems, mesh_problems
    from cochains._formats.meshes.reading import read_mesh_file

    file = read_mesh_file(path)
    found = (*file_problems(file), *mesh_problems(file.mesh))
    problems = [_entry(problem) for problem in found if len(problem.places)]
    report = {"kind": "mesh", **_topology(file.mesh, has_boundary=True), "problems": problems}
    return report | {"notes": file.notes} if file.notes else report


def _dataset_report(path: Path, smiles: str | None) -> dict[str, Any]:
    from cochains._complex.cell_complex import CellComplex
    from cochains._formats.meshes.problems import mesh_problems
    from cochains.data._dataset import reading_report
    from cochains.data._networks import ends_of
    from cochains.data._reading import read_rows
    from cochains.data._source import MoleculeReading

    data = read_rows(path, smiles, MoleculeReading())
    owners, problems = data.meshes.complex.owners(0), []
    for problem in mesh_problems(data.meshes) if data.kind == "meshes" else ():
        if len(problem.places):
            # A batch renumbers the vertices, so the file says more than their numbers would.
            row = data.rows[owners[problem.places[0, 0]]]
            problems.append(_entry(problem) | {"first": data.table["file"][row]})
    is_network = data.kind == "networks"
    space = CellComplex.from_edges(ends_of(data.table)) if is_network else data.meshes
    return {
        "kind": data.kind,
        **reading_report(data),
        "columns": list(data.table.columns),
        "smiles_column": data.smiles_column,
        **_topology(space, has_boundary=data.kind == "meshes"),
        "problems": problems,
    }


def _topology(space: Any, has_boundary: bool) -> dict[str, Any]:
    from cochains._topology.homology import homology

    complex, groups = getattr(space, "complex", space), homology(space)
    facts = {
        "ambient_dim": getattr(space, "ambient_dim", None),
        "counts": complex.counts,
        "euler_characteristic": sum((-1) ** k * n for k, n in enumerate(complex.counts)),
        "betti_numbers": [group.rank for group in groups],
        "torsion": [group.torsion for group in groups],
    }
    if has_boundary and complex.dim >= 2:
        cofaces = abs(complex.boundary(complex.dim)).sum(axis=1)
        facts["boundary_faces"] = int((cofaces == 1).sum())
    return facts


def _entry(problem: "Problem") -> dict[str, Any]:
    return {
        "kind": problem.kind,
        "description": problem.description,
        "count": len(problem.places),
        "first": problem.places[0].tolist(),
    }


def _as_text(report: dict[str, Any]) -> str:
    from cochains._formats.meshes.problems import SIMPLEX_NAMES

    simplices = [*SIMPLEX_NAMES, *(f"{k}-simplices" for k in range(4, len(report["counts"])))]
    facts = {}
    if "rows_read" in report:
        readable = report["rows_read"] - report["rows_skipped"]
        facts[report["kind"]] = f"{readable:,} of {report['rows_read']:,} rows"
        names = [repr(name) for name in report["columns"]]
        more = f" and {len(names) - _ROWS_SHOWN:,} more" if len(names) > _ROWS_SHOWN else ""
        facts["columns"] = ", ".join(names[:_ROWS_SHOWN]) + more
        if report["smiles_column"] is not None:
            facts["SMILES column"] = repr(report["smiles_column"])
    if report["ambient_dim"]:
        facts["coordinates"] = str(report["ambient_dim"])
    facts |= {name: f"{count:,}" for name, count in zip(simplices, report["counts"], strict=False)}
    if "boundary_faces" in report:
        facts[f"boundary {simplices[len(report['counts']) - 2]}"] = f"{report['boundary_faces']:,}"
    facts["Euler characteristic"] = str(report["euler_characteristic"])
    facts["Betti numbers"] = ", ".join(map(str, report["betti_numbers"]))
    torsion = (
        f"{' + '.join(f'Z/{order}' for order in orders)} in H{k}"
        for k, orders in enumerate(report["torsion"])
        if orders
    )
    facts["torsion"] = ", ".join(torsion) or "none"

    problems = [
        f"{problem['description']}: {problem['count']:,} (first: {problem['first']})"
        for problem in report["problems"]
    ]
    problems += report.get("notes", [])
    if skipped := report.get("skipped"):
        problems.append(f"unreadable rows: {len(skipped):,}")
        problems += ["  row {row}: {reason}".format(**entry) for entry in skipped[:_ROWS_SHOWN]]
        if len(skipped) > _ROWS_SHOWN:
            problems.append(f"  and {len(skipped) - _ROWS_SHOWN:,} more, which --json lists")
    lines = [f"{name:<22}{value}" for name, value in facts.items()]
    lines += ["", "Problems:" if problems else "No problems found."]
    return "\n".join(lines + [f"  {problem}" for problem in problems])
