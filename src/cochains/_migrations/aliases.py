"""The private modules that released pickles name, and the classes that they held."""

import functools
import sys
from types import ModuleType

from cochains._base.public import class_named

from .models import PickledFields

# For each public package, the classes that pickles of an earlier release look for elsewhere.
_MOVED = {
    "cochains": {
        "_calculus._adaptive": ["AdaptiveIntegral"],
        "_calculus._derivative": ["Zero", "Derivative", "WhitneyDerivative", "NetworkDerivative"],
        "_calculus._maps": ["AffineMap"],
        "_calculus._polynomial": ["PolynomialForm"],
        "_calculus._pullback": ["Pullback", "AffinePullback"],
        "_calculus._verify": ["Check", "Verification"],
        "_core.algebra": ["Wedge"],
        "_core.closure": ["Level"],
        "_core.cochain": ["Chain", "Cochain"],
        "_core.complex": ["SimplicialComplex"],
        "_core.composite": ["Sum", "Scaled", "Mapped", "Product", "Reciprocal", "Partials"],
        "_core.form": ["Form"],
        "_core.mesh": ["Mesh", "Shared"],
        "_core.neural": ["Perceptron", "NetworkForm"],
        "_core.quadrature": ["QuadratureRule"],
        "_discrete.cells": ["CellComplex", "Incidence"],
        "_discrete.heat": ["Spectrum"],
        "_discrete.hodge": ["HodgeDecomposition"],
        "_discrete.homology": ["Group"],
        "_discrete.location": ["Cells", "Simplices", "Locator"],
        "_discrete.maps": ["SimplicialMap"],
        "_discrete.piecewise": ["_Partials"],
        "_discrete.whitney": ["WhitneyForm", "WhitneyDerivative"],
        "backends.torch._blocks": ["BlockedForm"],
    },
    "cochains.backends.jax": {"_core.padding": ["Buckets"]},
    "cochains.data": {"data._table": ["Table"]},
    "cochains.io": {"io._samples": ["TimedPaths"]},
    "cochains.symbolic": {
        "_calculus._symbolic.compile": ["Program"],
        "_calculus._symbolic.form": ["SymbolicForm"],
    },
}
_RENAMED = {
    "_discrete.location.Cells": "Simplices",
    "backends.torch._blocks.BlockedForm": "NetworkForm",
}
# Version 1 pickled these as bound methods. `pickle` must find them, though they are then dropped.
_RETIRED_METHODS = {"WhitneyForm": {"_evaluate": "__call__"}}

# Version 1 pickled the parts of a model as objects. Only their fields are wanted.
_OF_MODELS = {
    "_models.coordinates": ["Coordinates"],
    "_models.ect": ["EctEncoder"],
    "_models.folder": ["Source", "Trained"],
    "_models.forms": ["FormBlock", "FormEncoder"],
    "_models.network": ["Network"],
    "_models.prediction": ["Outputs"],
}


def install_aliases() -> None:
    """Put a stand-in for each of those modules where `pickle` looks first."""
    for package, modules in _MOVED.items():
        for module, names in modules.items():
            # Found on use, so that an alias imports no optional library.
            vars(_stand_in(module))["__getattr__"] = functools.partial(
                _moved_class, package, module, names
            )
    for module, names in _OF_MODELS.items():
        vars(_stand_in(module)).update(dict.fromkeys(names, PickledFields))


def _stand_in(module: str) -> ModuleType:
    parent = module.rpartition(".")[0]
    if parent.startswith("_"):
        _stand_in(parent)
    return sys.modules.setdefault(f"cochains.{module}", ModuleType(f"cochains.{module}"))


def _moved_class(package: str, module: str, names: list[str], name: str) -> type:
    if name not in names:
        raise AttributeError(f"module 'cochains.{module}' has no attribute {name!r}")
    kind = class_named(package, _RENAMED.get(f"{module}.{name}", name))
    for old, new in _RETIRED_METHODS.get(name, {}).items():
        setattr(kind, old, getattr(kind, new))
    return kind
