"""Reading molecules against RDKit's parser alone and PyG, and opening a packed data set.

Run as `python -m benchmarks.reading DATA_FOLDER`, where the folder has `molecules/*.csv`.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from rdkit import Chem, RDLogger
from torch_geometric.utils import from_smiles as pyg_from_smiles

from cochains.data import Dataset, load_dataset, read_dataset

from ._measure import peak_megabytes, print_table, seconds

FILES = ("HIV.csv", "BBBP.csv", "bace.csv")
PYG_SAMPLE = 1000


def parse_only(smiles: list[str]) -> None:
    for text in smiles:
        Chem.MolFromSmiles(text)


def reading_row(path: Path, data: Dataset) -> list[str]:
    smiles = data.table[data.smiles_column]
    rdkit, file = seconds(
        lambda: parse_only(smiles),
        lambda: read_dataset(path),
        repeats=3,
        warmups=0,
    )
    sample = [smiles[row] for row in data.rows[:: len(data) // PYG_SAMPLE]]
    pyg, rdkit_on_sample = seconds(
        lambda: list(map(pyg_from_smiles, sample)), lambda: parse_only(sample), repeats=1, warmups=0
    )
    ratios = file / rdkit, pyg / rdkit_on_sample
    rates = len(smiles) / rdkit, len(smiles) / file
    return [path.name, *(f"{rate:,.0f}" for rate in rates), *(f"{ratio:.2f}×" for ratio in ratios)]


def packed_rows(data: Dataset) -> list[list[str]]:
    members = np.random.default_rng(0).choice(len(data), 256, replace=False)
    with tempfile.TemporaryDirectory() as folder:
        data.save(folder)
        mapped = load_dataset(folder)
        jobs = {
            "open, memory-mapped": lambda: load_dataset(folder),
            "open, read whole": lambda: load_dataset(folder, mmap=False),
            "256 members, memory-mapped": lambda: mapped[members],
            "256 members, in memory": lambda: data[members],
        }
        return [
            [name, f"{1e3 * time:.1f}", f"{peak_megabytes(job):.1f}"]
            for (name, job), time in zip(jobs.items(), seconds(*jobs.values()), strict=True)
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    folder = parser.parse_args().data / "molecules"
    RDLogger.DisableLog("rdApp.*")
    header = ["file", "RDKit, rows/s", "read_dataset, rows/s", "read_dataset", "PyG"]
    datasets = {name: read_dataset(folder / name) for name in FILES}
    print_table(header, [reading_row(folder / name, data) for name, data in datasets.items()])
    print_table(["packed HIV", "ms", "MB allocated"], packed_rows(datasets["HIV.csv"]))


if __name__ == "__main__":
    main()
