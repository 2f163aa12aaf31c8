"""The block that solves."""

from cochains._nn.blocks import solve

from ._wrapper import BlockModule


class SolveBlock(BlockModule, block=solve.SolveBlock):
    """Examples:
    >>> import jax
    >>> from cochains.backends.jax import SolveBlock
    >>> rod = cc.Mesh([[0, 1], [1, 2]], [[0.0], [1.0], [2.0]])
    >>> layer = SolveBlock(0, features=(0, 1), mass=False, key=jax.random.key(0))
    >>> layer(rod, (None, [[0.0], [1.0]]), boundary="relative")
    Cochain(degree=0, shape=(3,), JAX float32)
    """
