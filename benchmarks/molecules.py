"""Molecules in space beside SchNet, a task that needs stereochemistry, and ensembles' intervals.

Run `python -m benchmarks.molecules DATA_FOLDER [energy] [chirality] [intervals]`.
"""

import csv
import gzip
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from rdkit import Chem, rdBase
from rdkit.Chem import rdCIPLabeler

from cochains import data, models


def timed(dataset, **arguments):
    started = time.process_time()
    return models.train(dataset, **arguments).report, time.process_time() - started


def energy(root):
    path = root / "molecules/qm7.sdf.gz"
    dataset = data.read_dataset(path)
    (split,) = data.split_dataset(dataset, data.select_targets(dataset, "energy"))
    report, seconds = timed(dataset, target="energy", options=models.Options(invariance="rigid"))
    scores = report["valid"], report["test"]
    print(f"ours, {report['parameters']:,} parameters, {seconds:.0f} s:", *scores, flush=True)
    with gzip.open(path) as file:
        molecules = list(Chem.ForwardSDMolSupplier(file, removeHs=False))
    parts = [[molecules[row] for row in dataset.rows[members]] for members in split]
    print(f"SchNet, {seconds:.0f} s:", *schnet(*parts, seconds), flush=True)


def schnet(train, valid, test, seconds):
    """It gets our first guess from the counts of elements, and a width that suits the time."""
    from torch_geometric.data import Batch, Data
    from torch_geometric.nn import SchNet

    def graph(molecule):
        z = torch.tensor([atom.GetAtomicNum() for atom in molecule.GetAtoms()])
        pos = torch.tensor(molecule.GetConformer().GetPositions(), dtype=torch.float32)
        near = (torch.cdist(pos, pos) < 5).fill_diagonal_(False).nonzero().T
        counts, y = z.bincount(minlength=17)[None].double(), molecule.GetDoubleProp("energy")
        return Data(z=z, pos=pos, edge_index=near, counts=counts, y=torch.tensor([y]).double())

    def neighbours(pos, _):
        return current.edge_index, (pos[current.edge_index[0]] - pos[current.edge_index[1]]).norm(
            dim=1
        )

    def errors(batch):
        nonlocal current
        current, left = batch, (batch.y - batch.counts @ guess).float()
        return 20 * network(batch.z, batch.pos, batch.batch)[:, 0] - left

    train, valid, test = ([*map(graph, part)] for part in (train, valid, test))
    current = Batch.from_data_list(train)
    guess = torch.tensor(np.linalg.lstsq(current.counts.numpy(), current.y.numpy())[0])
    torch.manual_seed(0)
    network = SchNet(64, 64, 3, 25, 5.0, interaction_graph=neighbours)
    optimiser, started = torch.optim.AdamW(network.parameters(), fused=True), time.process_time()
    while (done := (time.process_time() - started) / seconds) < 1:
        optimiser.param_groups[0]["lr"] = 3e-3 * min(1, 50 * done) * np.cos(done * np.pi / 2) ** 2
        chosen = torch.randint(len(train), (32,)).tolist()
        optimiser.zero_grad()
        errors(Batch.from_data_list([train[i] for i in chosen])).abs().mean().backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 10)
        optimiser.step()
    with torch.no_grad():
        found = [errors(Batch.from_data_list(part)) for part in (valid, test)]
    return [{"rmse": e.square().mean().sqrt().item(), "mae": e.abs().mean().item()} for e in found]


def mirror_pairs(root):
    """Both hands of HIV's molecules that have one possible stereocentre, with RDKit's labels."""
    with (root / "molecules/HIV.csv").open(newline="") as file, rdBase.BlockLogs():
        texts = [row["smiles"] for row in csv.DictReader(file)]
        for text in np.random.default_rng(0).permutation(texts).tolist():
            if (molecule := Chem.MolFromSmiles(text)) is None:
                continue
            Chem.AssignStereochemistry(molecule, True, True, flagPossibleStereoCenters=True)
            centres = [a for a in molecule.GetAtoms() if a.HasProp("_ChiralityPossible")]
            pair = []
            for tag in ("CW", "CCW") if len(centres) == 1 else ():
                centres[0].SetChiralTag(getattr(Chem.ChiralType, f"CHI_TETRAHEDRAL_{tag}"))
                rdCIPLabeler.AssignCIPLabels(molecule)
                pair.append(
                    (
                        Chem.MolToSmiles(molecule),
                        centres[0].GetPropsAsDict(True, True).get("_CIPCode"),
                    )
                )
            if {label for _, label in pair} == {"R", "S"}:
                flat = Chem.MolToSmiles(molecule, isomericSmiles=False)
                scaffold = Chem.MolToSmiles(Chem.MurckoDecompose(molecule), isomericSmiles=False)
                yield [(*row, scaffold or flat) for row in pair]


def chirality(root):
    pairs = list(mirror_pairs(root))
    with tempfile.TemporaryDirectory() as folder:
        rows = [row for pair in pairs for row in pair]
        data.write_table(path := Path(folder, "hands.csv"), ["smiles", "hand", "core"], rows)
        dataset = data.read_dataset(path, smiles="smiles")
    for name, options in {"default": {}, "0-forms": {"degree": 0, "epochs": 3}}.items():
        settings = {"target": "hand", "group": "core", "options": models.Options(**options)}
        report, seconds = timed(dataset, **settings)
        scores = (f"{part} {report[part]['accuracy']:.4f}" for part in ("valid", "test"))
        print(f"{name}, {len(rows):,} molecules, {seconds:.0f} s:", *scores, flush=True)


def intervals(root):
    solubility = "delaney-processed.csv", "smiles", "measured log solubility in mols per litre"
    for name, smiles, target in (solubility, ("bace.csv", "mol", "pIC50")):
        dataset = data.read_dataset(root / "molecules" / name, smiles=smiles)
        targets = data.select_targets(dataset, target)
        for kind in ("random", "scaffold"):
            (split,) = data.split_dataset(dataset, targets, kind)
            options = models.Options(ensemble=3)
            model = models.train(dataset, target=target, split=kind, options=options)
            test, labels = dataset[split.test], targets.values[split.test]
            errors, margins = abs(model.predict(test) - labels), 1.645 * model.uncertainty(test)
            rmse, held = np.sqrt(np.mean(errors**2)), np.mean(errors <= margins)
            assert np.isclose(rmse, model.report["test"]["rmse"], rtol=1e-3)
            print(f"{name}, {kind}: RMSE {rmse:.3f}; {held:.1%} of {len(labels)} rows", flush=True)


if __name__ == "__main__":
    torch.set_num_threads(1)
    for section in sys.argv[2:] or ("energy", "chirality", "intervals"):
        globals()[section](Path(sys.argv[1]))
