"""The Euler characteristic transform as a Torch module."""

from typing import Any

import torch
from torch import nn

from cochains._complex.mesh import Mesh
from cochains.ect._directions import unit_rows
from cochains.ect._layer import apply_layer, direction_set, layer_sharpness, threshold_set

__all__ = ["EctLayer"]


class EctLayer(nn.Module):
    """Maps a mesh to its smooth Euler characteristic transform, in learnable unit directions.

    The result has shape `(D, T)`, or `(B, D, T)` for a batch; see `cochains.ect.ect`.

    Args:
        ambient_dim: n.
        directions: D, for that many evenly spread directions, or vectors `(D, n)` to start from.
        thresholds: T, for that many from `-radius` to `radius`, or the heights `(T,)` themselves.
        sharpness: The slope in the sigmoid; None for exact counts, in fixed directions only.
        radius: That of a ball about the origin which holds the meshes.
        learn_directions: Whether the directions are a parameter.
    """

    vectors: torch.Tensor
    thresholds: torch.Tensor

    def __init__(
        self,
        ambient_dim: int,
        directions: Any = 64,
        thresholds: Any = 64,
        sharpness: float | None = 16.0,
        *,
        radius: float = 1.0,
        learn_directions: bool = True,
    ) -> None:
        super().__init__()
        dtype = torch.get_default_dtype()
        vectors = torch.tensor(direction_set(directions, ambient_dim), dtype=dtype)
        self.sharpness = layer_sharpness(sharpness, learn_directions)
        if learn_directions:
            self.vectors = nn.Parameter(vectors)
        else:
            self.register_buffer("vectors", vectors)
        heights = threshold_set(thresholds, radius).tolist()
        self.register_buffer("thresholds", torch.tensor(heights, dtype=dtype))

    @property
    def directions(self) -> torch.Tensor:
        """The unit directions `(D, n)` now in use."""
        return unit_rows(self.vectors)  # type: ignore[no-any-return]

    def forward(self, mesh: Mesh) -> torch.Tensor:
        return apply_layer(mesh, self.directions, self.thresholds, self.sharpness)  # type: ignore[no-any-return]

    def extra_repr(self) -> str:
        count, dim = self.vectors.shape
        return (
            f"ambient_dim={dim}, directions={count}, thresholds={len(self.thresholds)}, "
            f"sharpness={self.sharpness}"
        )
