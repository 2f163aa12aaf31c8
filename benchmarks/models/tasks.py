"""The columns of the table: which file, which targets, which score, which rows."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score, root_mean_squared_error
from sklearn.model_selection import StratifiedKFold, train_test_split

PARTS = ("train", "valid", "test")
FOLDS = 5
SPLIT_SEED = 42

Split = dict[str, np.ndarray]
Scores = dict[str, float]


@dataclass(frozen=True)
class Task:
    """One column. Paths are relative to the data folder."""

    name: str
    data: str
    smiles: str | None = None  # None for a TU folder, which is cross-validated
    targets: tuple[str, ...] = ()
    split: str | None = None  # None when the split is made here
    metric: str = "auroc"
    tuned_on: tuple[str, ...] = ()  # the tasks whose validation rows choose its settings
    size: str = "small"  # tiny, small, medium or large: what a run may cost

    def loss(self, scores: Scores) -> float:
        """The task's score, signed so that lower is better."""
        return scores[self.metric] * (1 if self.metric == "rmse" else -1)


_TUNING = ("bace-paper", "bbbp-paper")
_TOX21 = (
    *("NR-AR", "NR-AR-LBD", "NR-AhR", "NR-Aromatase", "NR-ER", "NR-ER-LBD", "NR-PPAR-gamma"),
    *("SR-ARE", "SR-ATAD5", "SR-HSE", "SR-MMP", "SR-p53"),
)
_WITH_SPLIT_FILES = [
    Task(
        f"{stem.lower()}-{split}",
        f"molecules/{stem}.csv",
        smiles,
        (target,),
        f"splits/{stem}.{split}.csv",
        tuned_on=_TUNING,
        size=size,
    )
    for split in ("paper", "scaffold")
    for stem, smiles, target, size in [
        ("bace", "mol", "Class", "small"),
        ("BBBP", "smiles", "BBBP", "small"),
        ("HIV", "smiles", "HIV_active", "large"),
    ]
]
_OTHERS = [
    *(
        Task(name, f"graphs/{name.upper()}", metric="accuracy", tuned_on=(name,), size=size)
        for name, size in [("bzr", "tiny"), ("cox2", "tiny"), ("aids", "small")]
    ),
    Task("tox21", "molecules/tox21.csv", "smiles", _TOX21, tuned_on=_TUNING, size="medium"),
    Task(
        "esol",
        "molecules/delaney-processed.csv",
        "smiles",
        ("measured log solubility in mols per litre",),
        metric="rmse",
        tuned_on=("esol",),
        size="tiny",
    ),
]
TASKS = {task.name: task for task in _WITH_SPLIT_FILES + _OTHERS}


def score(task: Task, labels: np.ndarray, predictions: np.ndarray) -> Scores:
    """Scores of values or probabilities `(rows, targets)`, averaged over the targets.

    A NaN label was not measured and counts nowhere.
    """
    columns = [
        (truth[~np.isnan(truth)], guess[~np.isnan(truth)])
        for truth, guess in zip(labels.T, predictions.T, strict=True)
    ]
    if task.metric == "rmse":
        return {"rmse": float(np.mean([root_mean_squared_error(*pair) for pair in columns]))}
    return {
        "auroc": float(np.mean([roc_auc_score(*pair) for pair in columns])),
        "accuracy": float(np.mean([np.mean(truth == (guess > 0.5)) for truth, guess in columns])),
    }


def split_file(
    task: Task, seed: int, labels: np.ndarray, usable: np.ndarray, data: Path, out: Path
) -> Path:
    """The `row,part` file that every model reads, written first if the task brings none.

    A table has one stratified 80/10/10 split. For a TU folder the seed names the test fold,
    and a quarter of the rest is for validation.
    """
    if task.split:
        return data / task.split
    fold = seed % FOLDS
    path = out / "splits" / f"{task.name}.{'random' if task.smiles else f'fold{fold}'}.csv"
    if path.exists():
        return path

    def divide(rows: np.ndarray, share: float) -> list[np.ndarray]:
        return train_test_split(
            rows, test_size=share, stratify=strata[rows], random_state=SPLIT_SEED
        )

    if task.metric == "rmse":
        strata = np.digitize(labels[:, 0], np.quantile(labels[usable, 0], [0.2, 0.4, 0.6, 0.8]))
    else:
        strata = (labels == 1).any(axis=1)
    rows = np.flatnonzero(usable)
    if task.smiles:
        train, held_out = divide(rows, 0.2)
        valid, test = divide(held_out, 0.5)
    else:
        folds = StratifiedKFold(FOLDS, shuffle=True, random_state=SPLIT_SEED)
        rest, test = (rows[chosen] for chosen in list(folds.split(rows, strata[rows]))[fold])
        train, valid = divide(rest, 0.25)
    parts = zip(PARTS, (train, valid, test), strict=True)
    lines = [f"{row},{part}" for row, part in sorted((r, p) for p, rows in parts for r in rows)]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(["row,part", *lines, ""]))
    return path


def read_split(path: Path) -> Split:
    """The rows of each part."""
    with path.open(newline="") as file:
        lines = list(csv.DictReader(file))
    return {p: np.array([int(line["row"]) for line in lines if line["part"] == p]) for p in PARTS}
