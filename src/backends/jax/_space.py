"""The layer for points in space as an Equinox module."""

from cochains._nn.blocks import space

from ._wrapper import BlockModule


class SpaceBlock(BlockModule, block=space.SpaceBlock):
    """Examples:
    >>> import equinox, jax
    >>> from cochains.backends.jax import SpaceBlock
    >>> block = SpaceBlock(channels=8, reach=4.5, key=jax.random.key(0))
    >>> equinox.filter_jit(block)(np.ones((3, 8)), np.eye(3)).shape
    (3, 8)
    """
