"""The whole path on HIV: importing, training from the CSV, and predicting."""

import compileall
import csv
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
from rdkit import Chem, rdBase
from torch_geometric.loader import DataLoader
from torch_geometric.nn import GIN, global_add_pool
from torch_geometric.utils import from_smiles

import cochains

from ._measure import print_table

TIMED_EPOCHS = 2
TIMED_IMPORT = """
import time, numpy, scipy.sparse
start = time.process_time()
import cochains
print(time.process_time() - start)
"""
MEASURED = """
from cochains._cli import main
assert main() == 0
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def in_new_process(*arguments: object) -> tuple[float, str]:
    """The CPU time and the output of a Python process, start-up included."""

    def spent() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start, line = spent(), [sys.executable, *map(str, arguments)]
    output = subprocess.run(line, capture_output=True, text=True, check=True).stdout
    return spent() - start, output


def gin_seconds(rows: list[dict[str, str]], split: Path) -> tuple[float, float]:
    """PyG's way: the time to convert the molecules, and that of an epoch with its validation."""
    start = time.process_time()
    graphs = [from_smiles(row["smiles"]) for row in rows]
    for graph, row in zip(graphs, rows, strict=True):
        graph.y = torch.tensor([float(row["HIV_active"])])
    converted = time.process_time()
    with split.open() as file:
        parts = list(csv.DictReader(file))
    train, valid = (
        DataLoader(
            [graphs[int(p["row"])] for p in parts if p["part"] == name], 256, name == "train"
        )
        for name in ("train", "valid")
    )
    gin, head = GIN(9, 64, num_layers=5, norm="batch_norm"), torch.nn.Linear(64, 1)
    optimiser = torch.optim.Adam([*gin.parameters(), *head.parameters()])

    def logits(batch):
        return head(global_add_pool(gin(batch.x.float(), batch.edge_index), batch.batch))[:, 0]

    ready = time.process_time()
    for _ in range(TIMED_EPOCHS):
        gin.train()
        for batch in train:
            optimiser.zero_grad()
            torch.nn.functional.binary_cross_entropy_with_logits(logits(batch), batch.y).backward()
            optimiser.step()
        gin.eval()
        with torch.no_grad():
            torch.cat([logits(batch) for batch in valid])
    return converted - start, (time.process_time() - ready) / TIMED_EPOCHS


def main(folder: Path, scratch: Path) -> None:
    # An installed package comes with bytecode; an editable one may have none yet.
    compileall.compile_dir(Path(cochains.__file__).parent, quiet=1)
    samples = [float(in_new_process("-c", TIMED_IMPORT)[1]) for _ in range(9)]
    print_table(["import cochains, after its base"], [[f"{statistics.median(samples):.3f} s"]])

    table, split = folder / "molecules/HIV.csv", folder / "splits/HIV.paper.csv"
    with table.open() as file:
        rows = list(csv.DictReader(file))
    train = "-m", "cochains", "train", table, "--target", "HIV_active", "--split", split, "--json"
    ours, output = in_new_process(*train, "--preset", "paper", "--out", scratch / "paper")
    epochs = json.loads(output)["epochs"]
    converting, epoch = gin_seconds(rows, split)
    peer = converting + epochs * epoch
    header = ["epochs", "cochains train", "from_smiles", "GIN epoch", "PyG in all", "ratio"]
    times = (f"{t:.1f} s" for t in (ours, converting, epoch, peer))
    print_table(header, [[epochs, *times, f"{peer / ours:.1f}×"]])

    in_new_process(*train, "--epochs", 1, "--out", scratch / "default")
    predicting([row["smiles"] for row in rows], table, scratch)


def predicting(smiles: list[str], table: Path, scratch: Path) -> None:
    """Wall time of the whole command, which wants both cores idle, and its largest process."""

    def parse() -> float:
        start = time.perf_counter()
        with rdBase.BlockLogs():
            for text in smiles:
                Chem.MolFromSmiles(text)
        return time.perf_counter() - start

    def predict(preset: str, path: Path) -> tuple[float, float]:
        start, out = time.perf_counter(), scratch / "out.csv"
        _, output = in_new_process("-c", MEASURED, "predict", scratch / preset, path, "--out", out)
        return time.perf_counter() - start, int(output.split()[-1]) / 1000

    header, *lines = table.read_text().splitlines(keepends=True)
    (longer := scratch / "longer.csv").write_text("".join([header, *lines * 4]))
    rows = []
    for preset, path, copies in (
        ("paper", table, 1),
        ("default", table, 1),
        ("default", longer, 4),
    ):
        theirs, (ours, peak) = copies * parse(), predict(preset, path)
        rows.append(
            [
                preset,
                f"{copies * len(smiles):,}",
                f"{ours:.1f}",
                f"{ours / theirs:.2f}×",
                f"{peak:.0f}",
            ]
        )
    print_table(["predict", "rows", "s", "of RDKit's parsing", "MB"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), Path(temporary))
