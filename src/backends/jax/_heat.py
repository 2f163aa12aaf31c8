"""The block of heat flow as a module."""

from cochains._nn.blocks import heat

from ._wrapper import BlockModule


class HeatBlock(BlockModule, block=heat.HeatBlock):
    """Examples:
    >>> import jax
    >>> from cochains.backends.jax import HeatBlock, as_mesh
    >>> hills = as_mesh(cc.io.from_images(np.random.default_rng(0).random((2, 4, 4))))
    >>> block = HeatBlock(3, key=jax.random.key(0))
    >>> jax.eval_shape(block, hills.points, hills, cc.HeatKernel(hills)).shape
    (32, 3)
    """
