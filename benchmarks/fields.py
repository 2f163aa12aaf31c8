"""Darcy's flow through a medium of two phases, learned at 16 × 16 and tested on other meshes.

Run `python -m benchmarks.fields DATA_FOLDER`, where the folder holds `fields/darcy.npz`. The
Fourier neural operator needs neuraloperator. The score is the mean relative L² error.
"""

import time

import numpy as np
import torch
from scipy.interpolate import RegularGridInterpolator

import cochains as cc
from cochains.backends import torch as cct

from ._runs import recorded_runs

TRAINING, BATCH = 900, 8


def square(n, jitter=0.0):
    """A mesh whose vertex (i, j) is at (i/n, j/n), or moved from there by up to `jitter` cells."""
    points = np.indices((n + 1, n + 1)).reshape(2, -1).T / n
    moves = np.random.default_rng(0).uniform(-jitter, jitter, points.shape) / n
    if jitter:
        return cc.io.delaunay_complex(points + moves * ((points > 0) & (points < 1)))
    corners = np.arange(len(points)).reshape(n + 1, n + 1)[:-1, :-1].reshape(-1, 1, 1)
    return cc.Mesh(np.add(corners, [[0, n + 1, n + 2], [0, n + 2, 1]]).reshape(-1, 3), points)


def at_vertices(media):
    """±1 for the two phases. The samples lack the last row and column of the square."""
    return torch.tensor(np.pad(media, ((0, 0), (0, 1), (0, 1)), "edge")).flatten(1) * 2.0 - 1


def relative_errors(found, true):
    return (found - true).flatten(1).norm(dim=1) / true.flatten(1).norm(dim=1)


def pressures(layer, meshes, media):
    """The layer sees the medium at each vertex, and how far it differs from its neighbours."""
    medium = cc.Cochain(meshes, 0, media.flatten())
    features = torch.stack([medium.values, cc.codifferential(cc.d(medium)).values / 6], 1)
    source = cc.Cochain(meshes, 0, np.full(len(features), 20.0))
    return layer(meshes, [features], source, boundary="relative").values.view(len(media), -1)


def trained_layer(media, true):
    return trained(pressures, cct.SolveBlock(0, (2,), width=16, mass=False), media, true)


def trained(model, layer, media, true, steps=400):
    meshes = cc.batch([square(16)] * BATCH)
    optimiser, media = torch.optim.Adam(layer.parameters()), at_vertices(media)
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = 0.02 * (1 - step / steps)
        chosen = torch.randint(TRAINING, (BATCH,))
        found = model(layer, meshes, media[chosen]).view(-1, 17, 17)[:, :16, :16]
        optimiser.zero_grad()
        relative_errors(found, true[chosen]).mean().backward()
        optimiser.step()
    return lambda meshes, media: model(layer, meshes, media)


def without_solve(media, true):
    """A perceptron of that size, which also sees the position, gives the pressure at a vertex."""

    def uncoupled(network, meshes, media):
        medium = cc.Cochain(meshes, 0, media.flatten())
        roughness = cc.codifferential(cc.d(medium)).values / 6
        features = torch.column_stack(
            [medium.values, roughness, torch.tensor(meshes.points) * 4 - 2]
        )
        return network(features.float()).view(len(media), -1)

    linear, silu = torch.nn.Linear, torch.nn.SiLU
    network = torch.nn.Sequential(linear(4, 16), silu(), linear(16, 16), silu(), linear(16, 1))
    return trained(uncoupled, network, media, true)


def without_learning(media, true):
    """The equation, with the best contrast of a few and the best constant source."""

    def solved(meshes, media, contrast):
        corners = media.flatten()[meshes.complex.simplices(2).copy()]
        weight = contrast ** (corners.mean(dim=1) / 2)
        u = cc.solve(1, meshes, boundary="relative", weight=weight)
        return u.coefficients.view(len(media), -1)

    meshes, true, candidates = cc.batch([square(16)] * 64), true[:64], []
    for contrast in (2, 3, 4, 6, 9, 13, 20, 30, 45):
        found = solved(meshes, at_vertices(media[:64]), contrast).view(-1, 17, 17)[:, :16, :16]
        source = (found * true).sum() / (found * found).sum()
        candidates.append((float(relative_errors(source * found, true).mean()), contrast, source))
    _, contrast, source = min(candidates)
    return lambda meshes, media: source * solved(meshes, media, contrast)


def on_meshes(model, media, jitter=0.0):
    """Pressures at the samples' places. A vertex takes the phase of its nearest sample."""
    n, values = media.shape[1], at_vertices(media)
    mesh, axis = square(n, jitter), np.arange(n + 1) / n
    samples = values.T.numpy().reshape(n + 1, n + 1, -1)
    nearest = RegularGridInterpolator((axis, axis), samples, "nearest")(mesh.points)
    found = model(cc.batch([mesh] * len(media)), torch.tensor(nearest.T.copy()).float())
    u = cc.whitney_form(cc.Cochain(mesh, 0, found.T.double().numpy()), mesh)
    places = np.indices((n, n)).reshape(2, -1).T / n
    return torch.tensor(u(places).reshape(n, n, -1)).permute(2, 0, 1)


def trained_operator(media, true, epochs=30):
    """neuraloperator's FNO, trained on the samples and their transposes."""
    from neuralop.models import FNO

    network = FNO((8, 8), in_channels=1, out_channels=1, hidden_channels=24)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=1e-4)
    batches = torch.cat([torch.randperm(TRAINING) for _ in range(epochs)]).split(32)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, len(batches), pct_start=0.1)

    def model(media):
        return network(torch.tensor(media)[:, None] * 2.0 - 1)[:, 0]

    for step, chosen in enumerate(batches):
        axes = (0, 2, 1) if step % 2 else (0, 1, 2)
        found = model(media[chosen.numpy()].transpose(axes).copy())
        optimiser.zero_grad()
        relative_errors(found, true[chosen].permute(axes)).mean().backward()
        optimiser.step()
        schedule.step()
    return model


MODELS = {
    "layer": trained_layer,
    "no solve": without_solve,
    "no learning": without_learning,
    "FNO": trained_operator,
}


def job(folder, name, _set, seed):
    arrays = np.load(folder / "fields" / "darcy.npz")
    media, true = arrays["train16_medium"], torch.tensor(arrays["train16_pressure"])
    torch.manual_seed(seed)
    started = time.process_time()
    model = MODELS[name](media, true)
    record = {"seconds": time.process_time() - started}
    cases = {"validation": (media[TRAINING:], true[TRAINING:], 0.0)}
    for case, n, jitter in (("16 × 16", 16, 0.0), ("32 × 32", 32, 0.0), ("unstructured", 32, 0.4)):
        cases[case] = arrays[f"test{n}_medium"], torch.tensor(arrays[f"test{n}_pressure"]), jitter
    with torch.no_grad():
        for case, (media, true, jitter) in cases.items():
            if name != "FNO" or not jitter:
                found = model(media) if name == "FNO" else on_meshes(model, media, jitter)
                record[case] = float(relative_errors(found, true).mean())
    return record


def main(argv=None):
    torch.set_num_threads(1)
    for record in recorded_runs(__doc__, tuple(MODELS), ("darcy",), "out/fields.jsonl", job, argv):
        print(", ".join(f"{k} {v:.4f}" if type(v) is float else str(v) for k, v in record.items()))


if __name__ == "__main__":
    main()
