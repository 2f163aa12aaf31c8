"""Message passing on k-cochains through the boundary operators, from plain weight arrays.

On graphs this is the layer of Morris et al. (AAAI 2019). In higher degrees it has the four
neighbourhoods of Bodnar et al. (ICML 2021), with signs that make it equivariant to orientation.
"""

from collections.abc import Callable, Mapping
from typing import Any

from cochains._base.arrays import ACTIVATIONS, Array, as_array, common_ops, ops
from cochains._base.checks import integer, one_of
from cochains._complex.cochain import Cochain
from cochains._complex.complex import SimplicialComplex, require_same_complex
from cochains._complex.mesh import Mesh
from cochains._discrete.cells import CellComplex
from cochains._discrete.incidence import scale_rows, spread_to_faces, sum_over_faces

Complex = SimplicialComplex | CellComplex


def input_widths(
    in_channels: int,
    out_channels: int,
    degree: int,
    activation: str | None,
    upper: bool,
    face_channels: int | None,
    coface_channels: int | None,
    bias: bool,
) -> dict[str, int]:
    """Check the arguments of a layer, and give the input width of each of its weights."""
    integer(out_channels, "out_channels", 1)
    if activation is not None:
        one_of(activation, "activation", ACTIVATIONS)
    widths = {"own": integer(in_channels, "in_channels", 1)}
    if integer(degree, "degree"):
        widths["lower"] = widths["own"]
    if upper:
        widths["upper"] = widths["own"]
    if face_channels is not None:
        if degree == 0:
            raise ValueError("Expected no `face_channels` at degree 0, as vertices have no faces.")
        widths["faces"] = integer(face_channels, "face_channels", 1)
    if coface_channels is not None:
        widths["cofaces"] = integer(coface_channels, "coface_channels", 1)
    if bias and degree:
        raise ValueError(
            f"Expected no bias at degree {degree}, as it would not change sign with a simplex's "
            "orientation. Leave it out."
        )
    return widths


def pass_messages(
    weights: Mapping[str, Array],
    bias: Array | None,
    degree: int,
    activation: str | None,
    features: Any,
    space: Any,
    faces: Any,
    cofaces: Any,
) -> Any:
    """One layer, with a weight `(outputs, inputs)` for each name that `input_widths` gave."""
    complex, k = _complex(features, space), degree
    own = _values(features, "features", complex, k, weights["own"])
    library = ops(own)
    total = library.linear(own, weights["own"], bias)
    if "upper" in weights and complex.count(k + 1):
        total = total + _send(lambda h: _upper_sum(complex, k, h), own, weights["upper"])
    if "lower" in weights and complex.count(k):
        total = total + _send(lambda h: _lower_sum(complex, k, h), own, weights["lower"])
    if _is_expected(faces, "faces", weights):
        values = _values(faces, "faces", complex, k - 1, weights["faces"])
        if complex.count(k):
            total = total + _send(lambda h: _coboundary(complex, k, h), values, weights["faces"])
    if _is_expected(cofaces, "cofaces", weights):
        values = _values(cofaces, "cofaces", complex, k + 1, weights["cofaces"])
        if complex.count(k + 1):
            total = total + _send(
                lambda h: _boundary(complex, k + 1, h), values, weights["cofaces"]
            )
    if activation is not None:
        total = library.activate(activation, total)
    return features._with(total) if isinstance(features, Cochain) else total


def _send(operator: Callable[[Array], Array], values: Array, weight: Array) -> Array:
    """The operator commutes with the weight, so it runs on the narrower side."""
    if weight.shape[0] < weight.shape[1]:
        return operator(ops(values).linear(values, weight))
    return ops(values).linear(operator(values), weight)


def _upper_sum(complex: Complex, k: int, values: Array) -> Array:
    """Minus the off-diagonal part of ∂∂ᵀ, which on vertices is the adjacency matrix."""
    library = ops(values)
    xp = library.xp
    if isinstance(complex, CellComplex):
        degrees = complex._incidences[k].face_degrees
    else:
        level = complex._level(k + 1)
        faces = library.move(level.faces, values)
        targets = xp.reshape(faces, (-1,))
        if k == 0:
            sources = xp.reshape(xp.flip(faces, axis=1), (-1,))
            return library.segment_sum(library.take(values, sources), targets, values.shape[0])
        real = xp.reshape(library.cast(level.signs != 0, faces), (-1,))
        degrees = library.segment_sum(real, targets, values.shape[0])
    around = _boundary(complex, k + 1, _coboundary(complex, k + 1, values))
    return scale_rows(values, degrees) - around


def _lower_sum(complex: Complex, k: int, values: Array) -> Array:
    """Minus the off-diagonal part of ∂ᵀ∂."""
    around = _coboundary(complex, k, _boundary(complex, k, values))
    if isinstance(complex, CellComplex):
        return scale_rows(values, complex._incidences[k - 1].cell_degrees) - around
    return (k + 1) * values - around


def _boundary(complex: Complex, dim: int, values: Array) -> Array:
    if isinstance(complex, SimplicialComplex):
        return spread_to_faces(complex, dim, values)
    table, library = complex._incidences[dim - 1], ops(values)
    terms = scale_rows(library.take(values, table.cells), table.signs)
    return library.segment_sum(terms, table.faces, complex.count(dim - 1))


def _coboundary(complex: Complex, dim: int, values: Array) -> Array:
    if isinstance(complex, SimplicialComplex):
        return sum_over_faces(complex, dim, values)
    table, library = complex._incidences[dim - 1], ops(values)
    terms = scale_rows(library.take(values, table.faces), table.signs)
    return library.segment_sum(terms, table.cells, complex.count(dim))


def _complex(features: Any, space: Any) -> Complex:
    if space is None and isinstance(features, Cochain):
        return features.complex
    if isinstance(space, Mesh):
        return space.complex
    if not isinstance(space, (SimplicialComplex, CellComplex)):
        raise TypeError(
            "Expected a Cochain, or an array followed by its Mesh, SimplicialComplex or "
            f"CellComplex; got {type(features).__name__} and {type(space).__name__}."
        )
    return space


def _is_expected(given: Any, name: str, weights: Mapping[str, Array]) -> bool:
    if (given is None) == (name in weights):
        raise ValueError(
            f"Expected `{name}=` exactly when the layer is made with `{name[:-1]}_channels`, got "
            "only one of the two."
        )
    return given is not None


def _values(given: Any, name: str, complex: Complex, degree: int, weight: Array) -> Array:
    if isinstance(given, Cochain):
        if given.degree != degree:
            raise ValueError(
                f"Expected {name} of degree {degree}, got {given.degree}. Make the layer with the "
                "`degree` of its features."
            )
        if isinstance(complex, SimplicialComplex):
            require_same_complex(given.complex, complex)
    values = given.values if isinstance(given, Cochain) else as_array(given, name)
    library = common_ops(values, weight, f"the {name} and the layer's parameters")
    shape = (complex.count(degree), weight.shape[1])
    if tuple(values.shape) != shape:
        raise ValueError(
            f"Expected {name} of shape {shape}, a row for each cell of dimension {degree} and a "
            f"column for each channel, got {tuple(values.shape)}."
        )
    return values if library.is_floating(values) else library.cast(values, weight)
