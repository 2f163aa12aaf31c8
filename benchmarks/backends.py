"""JAX beside Torch: agreement, the time of a training step, compilations and AUROC."""

import sys
from pathlib import Path

import jax
import numpy as np
import torch

import cochains as cc
from cochains import data, models
from cochains._nn.objective import Examples, Objective, initial_state
from cochains._nn.predictor import form_network
from cochains.backends import jax as ccj
from cochains.backends import torch as cct
from cochains.models._backends import engine_for

from ._measure import print_table, seconds


def largest_difference(mesh: cc.Mesh) -> list[str]:
    """Of readouts and of their gradients in the points, relative to the largest entry."""
    network = form_network(3, 2, 1, 8, (64, 32), "tanh", None, "l2", 5, ())
    weights = {
        n: w.astype(float) for n, w in network.encoder.initial(np.random.default_rng(0)).items()
    }
    meshes = cc.batch([mesh])
    on_torch = cct.as_mesh(meshes, torch.float64)
    on_torch.points.requires_grad_()
    values = network.encoder({name: torch.tensor(w) for name, w in weights.items()}, on_torch)
    values.sum().backward()
    with jax.enable_x64():
        on_jax, leaves = ccj.as_mesh(meshes), jax.tree.map(jax.numpy.asarray, weights)
        found, pull = jax.vjp(
            lambda p: network.encoder(leaves, on_jax.with_points(p)), on_jax.points
        )
        pairs = [(found, values), (pull(np.ones(found.shape))[0], on_torch.points.grad)]
    pairs.insert(0, (network.encoder(weights, meshes), values))
    pairs = [(np.asarray(left), right.numpy(force=True)) for left, right in pairs]
    return [f"{np.abs(left - right).max() / np.abs(right).max():.0e}" for left, right in pairs]


def step_times(name: str, degree: int, batches: list[cc.Mesh]) -> list[str]:
    """Whole steps from a host batch, padding and transfer included."""
    shape = batches[0].ambient_dim, degree, 1, 10, (64, 32), "relu", None, "squared_l2", 5, (64, 32)
    objective = Objective(form_network(*shape), "regression", 1e-3, 0.0)
    labels = np.ones((len(batches[0]), 1), np.float32)
    examples = [Examples(meshes, labels, labels / len(labels), labels[:, :0]) for meshes in batches]

    def job(backend: str):
        engine = engine_for(backend, "cpu")
        engine.start(
            objective,
            initial_state(*objective.network.initial(np.random.default_rng(0))),
            batches[0],
        )
        return lambda: ([engine.step(batch, 1.0) for batch in examples], engine.take_loss())

    times = [1e3 * t / len(batches) for t in seconds(job("torch"), job("jax"), repeats=7)]
    return [name, *(f"{t:.2f}" for t in times), f"{times[1] / times[0]:.2f}×"]


def compilations(folder: Path, dataset: data.Dataset, options: models.Options) -> int:
    """All of XLA's compilations in one epoch on HIV, validation and test included."""
    events = []
    jax.clear_caches()
    jax.monitoring.register_event_duration_secs_listener(
        lambda event, *_, **__: events.append(event)
    )
    split = folder / "splits/HIV.paper.csv"
    models.train(dataset, target="HIV_active", split=split, options=options, backend="jax")
    return sum(event.endswith("backend_compile_duration") for event in events)


def paper_auroc(folder: Path, dataset: data.Dataset, backend: str) -> str:
    runs = (
        models.train(
            dataset,
            target="Class",
            split=folder / "splits/bace.paper.csv",
            options=models.Options(preset="paper", seed=seed),
            backend=backend,
        )
        for seed in range(5)
    )
    scores = [100 * run.report["test"]["auroc"] for run in runs]
    return f"{np.mean(scores):.1f} ± {np.std(scores, ddof=1):.1f}"


def main(folder: Path) -> None:
    fandisk = cc.read_mesh(folder / "meshes/fandisk.obj")
    print_table(["NumPy values", "JAX values", "JAX gradients"], [largest_difference(fandisk)])

    bace = data.read_dataset(folder / "molecules/bace.csv")
    groups = np.random.default_rng(0).permutation(len(bace))[:1280].reshape(-1, 32)
    shared = bace.meshes.share_equal_simplices(1)
    surfaces = cc.batch([fandisk.with_points(fandisk.points.astype(np.float32))] * 2)
    rows = [
        step_times("32 BACE molecules", 1, [bace.meshes[group] for group in groups]),
        step_times("the same, equal bonds shared", 1, [shared[group] for group in groups]),
        step_times("2-forms on two fandisks", 2, [surfaces]),
    ]
    print_table(["step", "Torch, ms", "JAX, ms", "JAX / Torch"], rows)

    hiv = data.read_dataset(folder / "molecules/HIV.csv")
    choices = [models.Options(preset=preset, epochs=1) for preset in ("paper", "default")]
    choices.append(models.Options(preset="paper", epochs=1, batch_size=32))
    counts = [compilations(folder, hiv, options) for options in choices]
    print_table(["paper", "default", "paper, batches of 32"], [counts])
    print_table(["Torch", "JAX"], [[paper_auroc(folder, bace, b) for b in ("torch", "jax")]])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
