"""The block for paths."""

from cochains._nn.blocks import path

from ._wrapper import BlockModule


class PathBlock(BlockModule, block=path.PathBlock):
    """Examples:
    >>> import torch
    >>> from cochains.backends.torch import PathBlock, as_mesh
    >>> paths = as_mesh(cc.io.from_paths([np.eye(5, 2), np.eye(9, 2)]))
    >>> features = torch.nn.Linear(2, 16)(paths.points)
    >>> PathBlock(16)(features, paths).shape
    torch.Size([14, 16])
    """
