"""The block for paths."""

from cochains._nn.blocks import path

from ._wrapper import BlockModule


class PathBlock(BlockModule, block=path.PathBlock):
    """Examples:
    >>> import jax
    >>> from cochains.backends.jax import PathBlock, as_mesh
    >>> paths = as_mesh(cc.io.from_paths([np.eye(5, 16), np.eye(9, 16)]))
    >>> PathBlock(16, key=jax.random.key(0))(paths.points, paths).shape
    (14, 16)
    """
