"""Filling in the flows of a power grid and of roads, beside ablations and peers.

Run `python -m benchmarks.flows DATA_FOLDER`, where the folder holds `flows/power.csv` and
`flows/roads.csv`. Each fold is blanked in turn, and every model sees only the table that is left.
Each finished run is a line of the results file, and a second call does only the missing ones.
"""

import contextlib
import functools
import io
import itertools
import tempfile
import time
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
import torch
from sklearn.ensemble import HistGradientBoostingRegressor

import cochains as cc
from cochains import data, models
from cochains._cli import main as command

from ._runs import recorded_runs

SETS = ("power", "turned", "roads")


class Edges(NamedTuple):
    """Flows are divided by the largest, and are NaN where blank."""

    ends: np.ndarray
    inputs: np.ndarray
    flows: np.ndarray

    @property
    def network(self):
        return cc.CellComplex.from_edges(self.ends)

    def without(self, hidden):
        return self._replace(flows=np.where(hidden, np.nan, self.flows))


def read_edges(folder, name):
    """The edges and their folds. `turned` is the power grid with half of its rows reversed."""
    table = data.read_table(folder / "flows" / f"{'power' if name == 'turned' else name}.csv")
    columns = ["flow", "fold", *(column for column in table.columns if column[0] == "x")]
    flows, folds, *inputs = ([float(cell or "nan") for cell in table[c]] for c in columns)
    ends = np.unique([table["source"], table["target"]], return_inverse=True)[1].reshape(2, -1).T
    signs = np.random.default_rng(0).choice([1, -1 if name == "turned" else 1], len(ends))
    ends = np.where(signs[:, None] > 0, ends, ends[:, ::-1])
    return Edges(ends, np.transpose(inputs), signs * np.array(flows) / np.nanmax(flows)), folds


def by_command(edges, seed):
    """`cochains train` with no flag but the columns, and then `predict`."""
    names = [f"x{at}" for at in range(edges.inputs.shape[1])]
    columns = *edges.ends.T, edges.flows, *edges.inputs.T
    rows = zip(*(map(str, column.tolist()) for column in columns), strict=True)
    with tempfile.TemporaryDirectory() as out, contextlib.redirect_stdout(io.StringIO()):
        table, model = Path(out, "edges.csv"), f"{out}/model"
        data.write_table(table, ["source", "target", "flow", *names], rows)
        flags = ["--target", "flow", "--inputs", *names, "--seed", str(seed), "--quiet"]
        if command(["train", str(table), "--out", model, *flags]):
            raise SystemExit("Training failed.")
        return models.load(model).predict(table)[:, 0]


def without_solve(edges, seed):
    """The same features, perceptrons and training, where no edge is coupled to another."""

    def uncoupled(network, k, *, mass, **_):
        return mock.Mock(solve=lambda load, **_: cc.Cochain(network, k, load / mass))

    with mock.patch("cochains._nn.blocks.solve.Laplacian", uncoupled):
        return by_command(edges, seed)


def balanced(edges, guess, mass):
    """The flow with the least |δf|² + mass |f − guess|² that keeps the measurements."""
    network = edges.network
    laplacian = cc.Laplacian(network, 1, mass=mass, boundary=~np.isnan(edges.flows))
    flows = laplacian.solve(mass * guess, trace=cc.Cochain(network, 1, edges.flows)).values
    return flows.clip(0) if np.nanmin(edges.flows) >= 0 else flows


def validation(edges, seed):
    """A tenth of the measured edges."""
    return ~np.isnan(edges.flows) & (np.random.default_rng(seed).random(len(edges.ends)) < 0.1)


def rmse(edges, hidden, found):
    return float(np.sqrt(np.mean((found - edges.flows)[hidden] ** 2)))


def with_best_mass(edges, seed, guess_from):
    """`balanced`, with the mass that is best on validation edges."""
    rest = edges.without(hidden := validation(edges, seed))
    guess = guess_from(rest)
    masses = [1e-3, 0.03, 0.3, 1, 3, 10, 30, 1e3]
    mass = min(masses, key=lambda mass: rmse(edges, hidden, balanced(rest, guess, mass)))
    return balanced(edges, guess_from(edges), mass)


def conservation(edges, seed):
    return with_best_mass(edges, seed, lambda own: np.zeros(len(own.ends)))


def local_features(edges):
    """The inputs, and at each end the sums over the other edges that leave it and that enter it."""
    known = ~np.isnan(edges.flows)
    own = np.column_stack([np.nan_to_num(edges.flows), known, np.ones(len(known))])
    sums = np.zeros((2, edges.ends.max() + 1, 3))
    for side, ends in enumerate(edges.ends.T):
        np.add.at(sums[side], ends, own)
    (sources, targets), (leaving, entering) = edges.ends.T, sums
    groups = entering[sources], leaving[sources] - own, leaving[targets], entering[targets] - own
    return np.column_stack([edges.inputs, *groups, groups[0] - groups[1], groups[2] - groups[3]])


def trees(edges, seed):
    """Boosted trees, with the depth and the number of trees that validate best."""
    x, hidden, candidates = local_features(edges), validation(edges, seed), []
    known = ~np.isnan(edges.flows)
    boosting = functools.partial(HistGradientBoostingRegressor, max_features=0.5, max_bins=127)
    for depth in (3, 6):
        model = boosting(max_depth=depth, max_iter=150, random_state=seed)
        stages = model.fit(x[known & ~hidden], edges.flows[known & ~hidden]).staged_predict(x)
        candidates += [(rmse(edges, hidden, own), depth, n) for n, own in enumerate(stages, 1)]
    _, depth, count = min(candidates)
    model = boosting(max_depth=depth, max_iter=count, random_state=seed)
    return model.fit(x[known], edges.flows[known]).predict(x)


def trees_and_conservation(edges, seed):
    # The trees validate on another tenth than the mass does.
    return with_best_mass(edges, seed, lambda own: trees(own, seed + 1))


class MessagePassing(torch.nn.Module):
    """Edges and nodes update each other in turn, as in Battaglia et al. (2018)."""

    def __init__(self, inputs, width=32, depth=2):
        super().__init__()
        self.first, self.last = torch.nn.Linear(inputs, width), torch.nn.Linear(width + inputs, 1)
        self.nodes, self.edges = (
            torch.nn.ModuleList(torch.nn.Linear(n * width, width) for _ in range(depth))
            for n in (2, 3)
        )

    def forward(self, x, ends):
        silu, h = torch.nn.functional.silu, self.first(x)
        blank = torch.zeros(int(ends.max()) + 1, h.shape[1])
        for of_nodes, of_edges in zip(self.nodes, self.edges, strict=True):
            nodes = silu(of_nodes(torch.cat([blank.index_add(0, end, silu(h)) for end in ends], 1)))
            h = h + of_edges(torch.cat([silu(h), *(nodes.index_select(0, e) for e in ends)], 1))
        return self.last(torch.cat([silu(h), x], 1))[:, 0]


def message_passing(edges, seed, steps=300):
    """Trained by hiding edges, as ours is; the step that validates best is kept."""
    torch.manual_seed(seed)
    rng, ends = np.random.default_rng(seed), torch.tensor(edges.ends.T.copy())
    unit, count = np.nanstd(edges.flows), edges.inputs.shape[1]
    ranks = np.column_stack([np.sort(own).searchsorted(own) for own in edges.inputs.T])
    ranks = (ranks - ranks.mean(axis=0)) / ranks.std(axis=0).clip(len(ranks) / 10)

    def features(own):
        own = own._replace(inputs=ranks, flows=own.flows / unit)
        columns = [local_features(own), np.nan_to_num(own.flows), np.isnan(own.flows)]
        return torch.tensor(np.column_stack(columns), dtype=torch.float32)

    rest, model = edges.without(held := validation(edges, seed)), MessagePassing(count + 20)
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, steps, pct_start=0.1)
    candidates = []
    for step in range(1, steps + 1):
        hidden = ~np.isnan(rest.flows) & (rng.random(len(held)) < 0.15)
        found = model(features(rest.without(hidden)), ends)[hidden]
        optimiser.zero_grad()
        (found - torch.tensor(rest.flows[hidden] / unit)).square().mean().backward()
        optimiser.step()
        schedule.step()
        if step % 25 == 0:
            with torch.no_grad():
                checked, final = (unit * model(features(e), ends).numpy() for e in (rest, edges))
            candidates.append((rmse(edges, held, checked), step, final))
    return min(candidates)[2]


MODELS = {
    "default": by_command,
    "no solve": without_solve,
    "conservation": conservation,
    "trees": trees,
    "trees and conservation": trees_and_conservation,
    "message passing": message_passing,
}


def job(folder, model, case, seed):
    name, fold = case.split("-")
    edges, folds = read_edges(folder, name)
    hidden, started = np.equal(folds, int(fold)), time.process_time()
    error = rmse(edges, hidden, MODELS[model](edges.without(hidden), seed))
    return {"rmse": error, "seconds": time.process_time() - started}


def main(argv=None):
    torch.set_num_threads(1)
    cases = [f"{name}-{fold}" for name in SETS for fold in range(10)]
    records = recorded_runs(__doc__, tuple(MODELS), cases, "out/flows.jsonl", job, argv)
    print("| model | set | folds | mean RMSE | CPU seconds a fold |\n|---|---|---|---|---|")
    for model, name in itertools.product(MODELS, SETS):
        if own := [r for r in records if r["model"] == model and r["set"].startswith(name)]:
            error, seconds = (np.mean([r[key] for r in own]) for key in ("rmse", "seconds"))
            print(f"| {model} | {name} | {len(own)} | {error:.4f} | {seconds:.1f} |")


if __name__ == "__main__":
    main()
