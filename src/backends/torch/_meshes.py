"""Moving meshes to Torch."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.utils.data import default_collate

from cochains._base.arrays import ops, to_numpy
from cochains._base.arrays.torch_ops import as_tensor
from cochains._base.checks import instance
from cochains._complex.batching import batch
from cochains._complex.mesh import Mesh


def as_mesh(
    mesh: Mesh, dtype: torch.dtype | None = None, device: torch.device | str | None = None
) -> Mesh:
    """The mesh with its points and index tables as tensors.

    Args:
        mesh: A mesh or a batch, on any backend. Tensors keep their gradient.
        dtype: Torch's default float type unless given.
        device: Where the points are now, or Torch's default device, unless given.

    Examples:
        >>> from cochains.backends.torch import as_mesh
        >>> as_mesh(cc.Mesh([[0, 1]], [[0], [1]]))
        Mesh(counts=(2, 1), ambient_dim=1, Torch float32)
    """
    points = instance(mesh, Mesh, "mesh").points
    if not isinstance(points, torch.Tensor):
        points = to_numpy(ops(points).floating(points))
        device = torch.get_default_device() if device is None else device
    points = as_tensor(points, dtype or torch.get_default_dtype(), device)

    def convert(table: Any) -> Any:
        host_or_tensor = table if isinstance(table, torch.Tensor) else to_numpy(table)
        return as_tensor(host_or_tensor, None, points.device)

    return mesh._moved(points, convert)


def collate(samples: Sequence[Any]) -> Any:
    """The `collate_fn` for a `DataLoader` whose samples are meshes, or tuples or dicts with some.

    Meshes become one Torch batch; everything else is collated as Torch does by default.

    Examples:
        >>> from cochains.backends.torch import collate
        >>> edge = cc.Mesh([[0, 1]], [[0], [1]])
        >>> collate([(edge, 0), (edge, 1)])
        (Mesh(batch_size=2, counts=(4, 2), ambient_dim=1, Torch float32), tensor([0, 1]))
    """
    first = samples[0]
    if isinstance(first, Mesh):
        return as_mesh(batch(samples))
    if isinstance(first, dict):
        return {key: collate([sample[key] for sample in samples]) for key in first}
    if isinstance(first, tuple | list):
        return tuple(collate(column) for column in zip(*samples, strict=True))
    return default_collate(list(samples))
