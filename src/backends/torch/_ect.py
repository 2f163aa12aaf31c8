"""The Euler characteristic transform as a Torch module."""

import torch
from torch import nn

from cochains._base.arrays import Array, HostArray
from cochains._complex.mesh import Mesh

from .._mixins import EctMixin


class EctLayer(EctMixin, nn.Module):
    """Maps a mesh to its smooth Euler characteristic transform, in learnable unit directions.

    The result has shape `(D, T)`, or `(B, D, T)` for a batch; see `cochains.ect.ect`.

    Args:
        ambient_dim: n.
        directions: D, for that many evenly spread directions, or vectors `(D, n)` to start from.
        thresholds: T, for that many from `-radius` to `radius`, or the heights `(T,)` themselves.
        sharpness: The slope in the sigmoid; None for exact counts, in fixed directions only.
        radius: That of a ball about the origin which holds the meshes.
        learn_directions: Whether the directions are a parameter.

    Examples:
        >>> from cochains.backends.torch import EctLayer, as_mesh
        >>> layer = EctLayer(ambient_dim=2, directions=16, thresholds=8)
        >>> layer(as_mesh(cc.Mesh([[0, 1]], np.eye(2)))).shape
        torch.Size([16, 8])
    """

    def _keep(self, vectors: Array, thresholds: HostArray, learn_directions: bool) -> None:
        vectors = torch.tensor(vectors, dtype=torch.get_default_dtype())
        if learn_directions:
            self.vectors = nn.Parameter(vectors)
        else:
            self.register_buffer("vectors", vectors)
        self.register_buffer("thresholds", torch.tensor(thresholds.tolist()))

    def forward(self, mesh: Mesh) -> torch.Tensor:
        return self._transform(mesh)  # type: ignore[no-any-return]

    def extra_repr(self) -> str:
        count, dim = self.vectors.shape
        return (
            f"ambient_dim={dim}, directions={count}, thresholds={len(self.thresholds)}, "
            f"sharpness={self.sharpness}"
        )
