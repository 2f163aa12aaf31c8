"""Euler characteristic transforms: exact, differentiable and local.

`LocalEctTransformer` needs scikit-learn, which is loaded when that name is first used.
"""

from typing import TYPE_CHECKING, Any

from cochains._base.public import publish as _publish

from ._alignment import Alignment, align
from ._directions import spread_directions
from ._local import local_ect, neighbourhoods
from ._transform import ect, euler_curve

if TYPE_CHECKING:
    from ._transformer import LocalEctTransformer as LocalEctTransformer

# The transformer is left out, so that `import *` works without scikit-learn.
__all__ = [
    "Alignment",
    "align",
    "ect",
    "euler_curve",
    "local_ect",
    "neighbourhoods",
    "spread_directions",
]

_publish(__name__)


def __getattr__(name: str) -> Any:
    if name != "LocalEctTransformer":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ._transformer import LocalEctTransformer

    return LocalEctTransformer
