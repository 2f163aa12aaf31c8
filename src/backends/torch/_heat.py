"""The block of heat flow as a module."""

from cochains._nn.blocks import heat

from ._wrapper import BlockModule


class HeatBlock(BlockModule, block=heat.HeatBlock):
    """Examples:
    >>> from cochains.backends.torch import HeatBlock, as_mesh
    >>> hills = as_mesh(cc.io.from_images(np.random.default_rng(0).random((2, 4, 4))))
    >>> HeatBlock(3)(hills.points, hills, cc.HeatKernel(hills)).shape
    torch.Size([32, 3])
    """
