"""A prediction as a baseline plus a share for each atom and each bond.

Every feature is a sum over simplices, or a maximum that one of them attains. The head's slope
between the mean features and a member's own (DeepLIFT; Shrikumar, Greenside and Kundaje, 2017)
turns these parts of the features into parts of the output, which add up exactly.
"""

import numpy as np

from cochains._base.arrays import HostArray, ops
from cochains._complex.cochain import Cochain
from cochains._complex.mesh import Mesh
from cochains._complex.readout import readout

from .heads.members import MemberHead
from .layers import Weights, under
from .network import Network


def shares_of(
    network: Network, weights: Weights, statistics: Weights, meshes: Mesh, output: int
) -> tuple[HostArray, HostArray, HostArray]:
    """Each member's baseline, and the shares of the vertices and of the edges.

    The baseline also holds what belongs to no simplex, such as the effect of further inputs.
    """
    head, complex = network.head, meshes.complex
    assert isinstance(head, MemberHead)
    meshes = meshes.with_points(meshes.points.astype(np.float64))
    weights = {name: weight.astype(np.float64) for name, weight in weights.items()}
    own = under("encoder", weights)
    features = network.encoder(own, meshes)
    usual = statistics.get("mean", np.zeros(features.shape[1]))
    slopes = head.slopes(weights, statistics, features, usual)[:, output]
    shares, start = [np.zeros(complex.count(0)), np.zeros(complex.count(1))], 0
    for cochain, kind in network.encoder.cochains(own, meshes):
        parts, owners = _parts(cochain, kind), complex.owners(cochain.degree)
        columns = slice(start, start := start + parts.shape[1])
        parts = parts - usual[columns] / np.bincount(owners)[owners, None]
        shares[cochain.degree] += np.sum(parts * slopes[owners, columns], axis=1)
    totals = sum(np.bincount(complex.owners(k), shares[k], len(meshes)) for k in (0, 1))
    return network(weights, statistics, meshes)[0][:, output] - totals, shares[0], shares[1]


def _parts(cochain: Cochain, kind: str) -> HostArray:
    """A row for each simplex, so that those of a member add up to its readout."""
    x, owners = cochain.values, cochain.complex.owners(cochain.degree)
    if kind == "gram":
        return np.reshape(x[:, :, None] * x[:, None, :], (len(x), x.shape[1] ** 2))
    whole = readout(cochain, kind)
    if kind in ("sum", "mean"):
        return np.asarray(x if kind == "sum" else x / np.bincount(owners)[owners, None])
    # Equivalent atoms tie only up to rounding.
    claims = {"l1": np.abs(x), "max": 1.0 * np.isclose(x, whole[owners], 1e-6)}.get(kind, x * x)
    totals = ops(x).segment_sum(claims, owners, len(whole))
    return np.asarray(claims * (whole / np.where(totals > 0, totals, 1))[owners])
