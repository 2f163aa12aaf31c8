"""The layer for points in space as a Torch module."""

from cochains._nn.blocks import space

from ._wrapper import BlockModule


class SpaceBlock(BlockModule, block=space.SpaceBlock):
    """Examples:
    >>> import torch
    >>> from cochains.backends.torch import SpaceBlock
    >>> block = SpaceBlock(channels=8, reach=4.5, arm=2.3)
    >>> positions = torch.randn(5, 3, requires_grad=True)
    >>> energy = block(torch.ones(5, 8), positions).sum()
    >>> torch.autograd.grad(energy, positions)[0].shape
    torch.Size([5, 3])
    """
