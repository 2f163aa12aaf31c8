"""What chemists use: Chemprop 2, and gradient boosting on RDKit's descriptors and Morgan counts."""

import csv
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from rdkit import Chem, rdBase
from rdkit.Chem import Descriptors
from scipy import sparse

from benchmarks.models.graphs import Graphs
from benchmarks.models.tasks import Split, Task, score

_HELD_OUT = ("valid", "test")


def smiles_of(task: Task, data: Path) -> list[str]:
    with (data / task.data).open(newline="", encoding="utf-8-sig") as file:
        return [row[task.smiles].strip() for row in csv.DictReader(file)]


def train_chemprop(
    task: Task, graphs: Graphs, smiles: list[str], split: Split, seed: int
) -> dict[str, Any]:
    """The defaults of `chemprop train` (Heid et al., 2024): 50 epochs, the best one kept."""
    import lightning
    from chemprop import data, models, nn

    start = time.process_time()
    lightning.seed_everything(seed, verbose=False)
    with rdBase.BlockLogs():
        parts = {
            name: data.MoleculeDataset(
                [data.MoleculeDatapoint.from_smi(smiles[row], graphs.labels[row]) for row in rows]
            )
            for name, rows in split.items()
        }
    head = nn.BinaryClassificationFFN(n_tasks=len(task.targets))
    if task.metric == "rmse":
        parts["valid"].normalize_targets(scaler := parts["train"].normalize_targets())
        unscale = nn.UnscaleTransform.from_standard_scaler(scaler)
        head = nn.RegressionFFN(n_tasks=len(task.targets), output_transform=unscale)
    for part in parts.values():
        part.cache = True
    model = models.MPNN(nn.BondMessagePassing(), nn.NormAggregation(), head)
    loaders = {
        name: data.build_dataloader(part, shuffle=name == "train", seed=seed, drop_last=False)
        for name, part in parts.items()
    }
    with tempfile.TemporaryDirectory() as scratch:
        best = lightning.pytorch.callbacks.ModelCheckpoint(scratch, monitor="val_loss")
        quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
        trainer = lightning.Trainer(accelerator="cpu", max_epochs=50, callbacks=[best], **quiet)
        fitting = time.process_time()
        trainer.fit(model, loaders["train"], loaders["valid"])
        train_seconds = time.process_time() - fitting
        kept = models.MPNN.load_from_checkpoint(best.best_model_path)
        found = {name: np.concatenate(trainer.predict(kept, loaders[name])) for name in _HELD_OUT}
    return {
        "parameters": sum(weight.numel() for weight in model.parameters()),
        "epochs": 50,
        "train_seconds": train_seconds,
        "seconds": time.process_time() - start,
        **{name: score(task, graphs.labels[split[name]], found[name]) for name in _HELD_OUT},
    }


def _descriptors(smiles: list[str], path: Path) -> tuple[np.ndarray, float]:
    """All of RDKit's, and the seconds that they took the first time."""
    if not path.exists():
        start = time.process_time()
        values = np.full((len(smiles), len(Descriptors.descList)), np.nan)
        with rdBase.BlockLogs():
            for row, text in enumerate(smiles):
                if molecule := Chem.MolFromSmiles(text):
                    values[row] = list(Descriptors.CalcMolDescriptors(molecule, np.nan).values())
        np.savez(path, values=values.clip(-1e30, 1e30), seconds=time.process_time() - start)
    with np.load(path) as stored:
        return stored["values"].astype(np.float32), float(stored["seconds"])


def train_boosting(
    task: Task,
    graphs: Graphs,
    smiles: list[str],
    split: Split,
    seed: int,
    cache: Path,
    **settings: Any,
) -> dict[str, Any]:
    """LightGBM for each target, until 100 trees bring no gain on validation. Leaves are counted."""
    import lightgbm

    descriptors, read_seconds = _descriptors(smiles, cache / f"{Path(task.data).stem}.rdkit.npz")
    start = time.process_time()
    columns = [sparse.csr_matrix(block) for block in (descriptors, graphs.fingerprints)]
    features = sparse.hstack(columns, format="csr", dtype=np.float32)
    settings |= {"seed": seed, "num_threads": 1, "verbose": -1, "bagging_freq": 1}
    settings["objective"] = "regression" if task.metric == "rmse" else "binary"
    predictions, leaves = np.zeros(graphs.labels.shape), 0
    held_out = np.concatenate([split[part] for part in _HELD_OUT])
    for column, labels in enumerate(graphs.labels.T):
        train, valid = (
            lightgbm.Dataset(features[rows], labels[rows])
            for rows in (split[part][~np.isnan(labels[split[part]])] for part in ("train", "valid"))
        )
        stop = lightgbm.early_stopping(100, verbose=False)
        model = lightgbm.train(settings, train, 10_000, valid_sets=[valid], callbacks=[stop])
        predictions[held_out, column] = model.predict(features[held_out])
        leaves += sum(tree["num_leaves"] for tree in model.dump_model()["tree_info"])
    seconds = time.process_time() - start
    return {
        "parameters": leaves,
        "train_seconds": seconds,
        "seconds": seconds + read_seconds + graphs.read_seconds,
        **{p: score(task, graphs.labels[split[p]], predictions[split[p]]) for p in _HELD_OUT},
    }
