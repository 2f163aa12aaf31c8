"""The private modules that released pickles name, served from where their contents are now."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# For each module that is gone, the modules that hold what it held. Public names need no entry.
_MOVED: dict[str, list[str]] = {
    "_calculus": [],
    "_calculus._adaptive": ["_forms.adaptive"],
    "_calculus._derivative": ["_forms.form", "_forms.neural", "_elements.whitney"],
    "_calculus._maps": ["_forms.operands"],
    "_calculus._polynomial": [],
    "_calculus._pullback": ["_forms.form", "_forms.explicit"],
    "_calculus._symbolic": [],
    "_calculus._symbolic.compile": ["symbolic._compile"],
    "_calculus._symbolic.form": ["symbolic"],
    "_calculus._verbs": [],
    "_calculus._verify": ["_verbs.verification"],
    "_calculus._volume": [],
    "_core": [],
    "_core.algebra": ["_forms.form", "_forms.operands"],
    "_core.batching": [],
    "_core.closure": ["_complex.closure"],
    "_core.cochain": [],
    "_core.complex": [],
    "_core.composite": ["_forms.form"],
    "_core.form": [],
    "_core.integration": [],
    "_core.mesh": ["_complex.mesh"],
    "_core.neural": ["_forms.neural"],
    "_core.padding": ["_complex.padding"],
    "_core.quadrature": [],
    "_core.readout": [],
    "_discrete": [],
    "_discrete.cells": ["_complex.cell_complex"],
    "_discrete.chain_bases": ["_topology.chain_bases"],
    "_discrete.creases": ["_hodge.creases"],
    "_discrete.element_form": ["_elements.element_form"],
    "_discrete.elements": ["_elements.reference"],
    "_discrete.geometry": ["_geometry.volumes"],
    "_discrete.heat": ["_hodge.heat"],
    "_discrete.heat_modes": ["_hodge.heat_modes"],
    "_discrete.hodge": ["_hodge.hodge"],
    "_discrete.hodge_spectrum": ["_hodge.spectrum"],
    "_discrete.hodge_system": ["_hodge.system"],
    "_discrete.homology": ["_topology.homology"],
    "_discrete.incidence": ["_complex.incidence"],
    "_discrete.laplacian": ["_hodge.laplacian"],
    "_discrete.location": ["_geometry.location"],
    "_discrete.maps": ["_topology.maps"],
    "_discrete.metrics": ["_hodge.metrics"],
    "_discrete.moments": ["_elements.moments"],
    "_discrete.patches": ["_elements.simplex_group"],
    "_discrete.paths": ["_geometry.paths"],
    "_discrete.piecewise": ["_elements.piecewise"],
    "_discrete.pointwise": ["_geometry.pointwise"],
    "_discrete.products": ["_topology.products"],
    "_discrete.reduction": ["_topology.reduction"],
    "_discrete.smith": ["_topology.smith"],
    "_discrete.solvers": ["_hodge.solvers"],
    "_discrete.spaces": ["_elements.spaces"],
    "_discrete.stacking": ["_geometry.stacking"],
    "_discrete.stars": ["_geometry.stars"],
    "_discrete.subcomplexes": ["_topology.subcomplexes"],
    "_discrete.subdivision": ["_topology.subdivision"],
    "_discrete.topology": ["_topology.orientation"],
    "_discrete.whitney": ["_elements.whitney"],
    "io._samples": ["_formats.paths.samples"],
    "io._table": ["_formats.tables.table"],
    "data._table": ["data"],
    "_models": [],
    "_models.coordinates": ["_nn.released"],
    "_models.ect": ["_nn.encoders.ect"],
    "_models.folder": ["_nn.released", "_nn.trained"],
    "_models.forms": ["_nn.encoders.forms"],
    "_models.network": ["_nn.released"],
    "_models.prediction": ["_nn.outputs"],
}


class _MovedModule(ModuleType):
    def __getattr__(self, name: str) -> Any:
        homes = [f"cochains.{home}" for home in _MOVED[self.__name__.removeprefix("cochains.")]]
        for home in () if name.startswith("__") else (*homes, "cochains"):
            if hasattr(module := importlib.import_module(home), name):
                return getattr(module, name)
        raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")


class _Finder:
    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        is_moved = name.startswith("cochains.") and name.removeprefix("cochains.") in _MOVED
        return ModuleSpec(name, self, is_package=True) if is_moved else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _MovedModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        pass


def install() -> None:
    """Let `import` find those modules. It comes first, or a stale `__pycache__` would answer."""
    sys.meta_path.insert(0, _Finder())
