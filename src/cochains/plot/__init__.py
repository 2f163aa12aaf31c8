"""Pictures of meshes, cochains and forms, with Matplotlib.

Every function takes values on any backend, draws on `ax` or a new figure, and returns the axes.
"""

from cochains._base.public import publish as _publish

from ._fields import density, vector_field
from ._matrices import ect, integration_matrix
from ._mesh import mesh
from ._molecule import molecule

__all__ = ["density", "ect", "integration_matrix", "mesh", "molecule", "vector_field"]

_publish(__name__)
