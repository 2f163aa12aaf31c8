"""Graphs that grow edge by edge: filtration curves, persistence, and a test between two samples."""

from typing import TYPE_CHECKING, Any

from cochains._base.public import publish as _publish

from ._comparison import Comparison, compare_graphs
from ._edge_filtration import EdgeFiltration, edge_filtrations
from ._persistence import persistence_diagrams, persistence_landscapes

if TYPE_CHECKING:
    from ._transformer import FiltrationCurves

__all__ = [
    "Comparison",
    "EdgeFiltration",
    "FiltrationCurves",
    "compare_graphs",
    "edge_filtrations",
    "persistence_diagrams",
    "persistence_landscapes",
]

_publish(__name__)


def __getattr__(name: str) -> Any:
    # Only the transformer needs scikit-learn, so it is loaded when it is asked for.
    if name == "FiltrationCurves":
        from ._transformer import FiltrationCurves

        return FiltrationCurves
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
