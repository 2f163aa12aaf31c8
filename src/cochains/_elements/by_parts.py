"""A form that is given by another form on each of several parts of a mesh."""

from collections.abc import Sequence

import numpy as np

from cochains._base.arrays import Array, ops
from cochains._complex.mesh import Mesh
from cochains._forms.cells import Cells
from cochains._forms.form import Composite, Form, components_at
from cochains._forms.operands import total
from cochains._topology.parts import Masks

from .element_form import SimplexConstants


class ByParts(Composite):
    """Each form on the simplices of its part, and zero elsewhere.

    On a face that parts share, the later one holds. No form is evaluated outside its part, as long
    as the points are known to lie in simplices of the mesh.
    """

    def __init__(self, mesh: Mesh, parts: Sequence[Masks], forms: Sequence[Form]) -> None:
        super().__init__(forms[0])
        self.mesh, self.parts, self.forms = mesh, parts, list(forms)

    def _operands(self) -> list[Form]:
        return self.forms

    def _reads_cells(self) -> bool:
        return True

    def on_cells(self, cells: Cells) -> Array:
        is_own = cells.mesh is not None and cells.mesh.complex is self.mesh.complex
        if not (is_own and ops(cells.positions).is_concrete(cells.positions)):
            tops = [SimplexConstants(self.mesh, 1.0 * part[-1]) for part in self.parts]
            return components_at(sum(map(Form.__mul__, self.forms, tops)), cells)  # type: ignore[arg-type]
        positions = ops(cells.positions).to_numpy(cells.positions)
        labels = np.full(len(positions), -1)
        for label, part in enumerate(self.parts):
            labels[part[cells._dim][positions]] = label
        terms = []
        for label, form in enumerate(self.forms):
            is_inside = labels == label
            values = components_at(form, cells._part(np.flatnonzero(is_inside)))
            library, (nodes, _, *rest) = ops(values), values.shape
            blank = library.cast(np.zeros((nodes, 1, *rest)), values)
            padded = library.xp.concat([blank, values], axis=1)
            terms.append(library.take(padded, np.cumsum(is_inside) * is_inside, axis=1))
        return total(terms, 2, 1)

    def _gradient(self) -> Form:
        return ByParts(self.mesh, self.parts, [form._gradient() for form in self.forms])
