"""The block that solves."""

from cochains._nn.blocks import solve

from ._wrapper import BlockModule


class SolveBlock(BlockModule, block=solve.SolveBlock):
    """Examples:
    >>> import torch
    >>> from cochains.backends.torch import SolveBlock
    >>> roads = cc.CellComplex.from_edges([("a", "b"), ("b", "a"), ("b", "c")])
    >>> one_way, lanes = cc.Cochain(roads, 1, [1, 1, 1]), torch.tensor([[2.0], [2.0], [1.0]])
    >>> counted = cc.Cochain(roads, 1, [3.0, np.nan, 1.0])
    >>> SolveBlock(1, features=(0, 1))(roads, (None, lanes), one_way, measured=counted)
    Cochain(degree=1, shape=(3,), Torch float32)
    """
