"""Moving meshes to Torch."""

from collections.abc import Sequence
from typing import Any, TypeVar, overload

import torch
from torch.utils.data import default_collate

from cochains._base.arrays import Array, ops, to_numpy
from cochains._base.arrays.torch_ops import as_tensor
from cochains._base.checks import instance
from cochains._complex.attachments import Attachment
from cochains._complex.batching import batch
from cochains._complex.mesh import Mesh

_Movable = TypeVar("_Movable", bound=Mesh | Attachment)


def as_mesh(
    mesh: _Movable, dtype: torch.dtype | None = None, device: torch.device | str | None = None
) -> _Movable:
    """The mesh with its points and index tables as tensors.

    Args:
        mesh: A mesh or a batch, on any backend; or likewise a cochain or a heat kernel. Tensors
            keep their gradient.
        dtype: Torch's default float type unless given.
        device: Where the points are now, or Torch's default device, unless given.

    Examples:
        >>> from cochains.backends.torch import as_mesh
        >>> as_mesh(cc.Mesh([[0, 1]], [[0], [1]]))
        Mesh(counts=(2, 1), ambient_dim=1, Torch float32)
    """
    if isinstance(mesh, Attachment):
        values = mesh._tables()[0][0]
    else:
        values = instance(mesh, Mesh, "mesh").points
    if device is None:
        device = values.device if isinstance(values, torch.Tensor) else torch.get_default_device()
    dtype = dtype or torch.get_default_dtype()

    def convert(table: Array, dtype: torch.dtype | None = None) -> Array:
        host_or_tensor = table if isinstance(table, torch.Tensor) else to_numpy(table)
        return as_tensor(host_or_tensor, dtype, device)

    if isinstance(mesh, Attachment):
        like = torch.empty(0, dtype=dtype, device=device)
        return mesh._moved(mesh.complex._map_tables(convert), convert, like)
    points = values if isinstance(values, torch.Tensor) else ops(values).floating(values)
    return mesh._moved(convert(points, dtype), convert)


@overload
def collate(samples: Sequence[_Movable]) -> _Movable: ...
@overload
def collate(samples: Sequence[tuple[object, ...]]) -> tuple[Any, ...]: ...
@overload
def collate(samples: Sequence[dict[str, object]]) -> dict[str, Any]: ...
def collate(samples: Sequence[Any]) -> object:
    """The `collate_fn` for a `DataLoader` whose samples are meshes, or tuples or dicts with some.

    Meshes become one Torch batch, and so do cochains and heat kernels. Everything else is collated
    as Torch does by default.

    Examples:
        >>> from cochains.backends.torch import collate
        >>> edge = cc.Mesh([[0, 1]], [[0], [1]])
        >>> collate([(edge, 0), (edge, 1)])
        (Mesh(batch_size=2, counts=(4, 2), ambient_dim=1, Torch float32), tensor([0, 1]))
    """
    first = samples[0]
    if isinstance(first, Mesh | Attachment):
        return as_mesh(batch(samples))
    if isinstance(first, dict):
        return {key: collate([sample[key] for sample in samples]) for key in first}
    if isinstance(first, tuple | list):
        return tuple(collate(column) for column in zip(*samples, strict=True))
    return default_collate(list(samples))
