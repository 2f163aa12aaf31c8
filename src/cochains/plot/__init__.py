"""Pictures of meshes, cochains and forms, with Matplotlib.

Every function takes values on any backend, draws on `ax` or a new figure, and returns the axes.
"""

from cochains._base.public import publish as _publish

from ._fields import density, vector_field
from ._matrices import ect, integration_matrix
from ._mesh import mesh
from ._molecule import molecule
from ._parts import class_colours as class_colours
from ._parts import save_parts as save_parts
from ._training import save_learning_curves as save_learning_curves
from ._training import save_parity as save_parity
from ._training import save_roc as save_roc

__all__ = ["density", "ect", "integration_matrix", "mesh", "molecule", "vector_field"]

_publish(__name__)
