"""Euler characteristic transforms: exact, differentiable and local."""

from ._directions import spread_directions
from ._transform import ect, euler_curve

__all__ = ["ect", "euler_curve", "spread_directions"]
