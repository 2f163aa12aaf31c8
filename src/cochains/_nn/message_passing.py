"""Message passing on k-cochains through the boundary operators, from plain linear maps.

On graphs this is the layer of Morris et al. (AAAI 2019). In higher degrees it has the four
neighbourhoods of Bodnar et al. (ICML 2021), with signs that make it equivariant to orientation.
"""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from cochains._base.arrays import Array, as_array, common_ops, ops
from cochains._complex.cell_complex import CellComplex
from cochains._complex.cochain import Cochain, scale_rows
from cochains._complex.complex import SimplicialComplex, require_same_complex
from cochains._complex.incidence import spread_to_faces, sum_over_faces
from cochains._complex.mesh import Mesh

Complex = SimplicialComplex | CellComplex
Space = Mesh | Complex
Features = TypeVar("Features", bound=Cochain | Array)
Linear = Callable[[Array], Array]


def pass_messages(
    linears: Mapping[str, tuple[Linear, Any]],
    like: Array,
    degree: int,
    activation: str | None,
    features: Features,
    space: Space | None,
    faces: Cochain | Array | None,
    cofaces: Cochain | Array | None,
) -> Features:
    """One layer, from each neighbourhood's map and its input width. `like` is any weight."""
    complex, k = _complex(features, space), degree
    own = _values(features, "features", complex, k, linears["own"][1], like)
    total = linears["own"][0](own)

    def heard(name: str, operator: Callable[..., Array], dim: int, values: Array) -> Array:
        """The operator commutes with the weight, so it runs on the narrower side."""
        linear, width = linears[name]
        if total.shape[1] < width:
            return operator(complex, dim, linear(values))
        return linear(operator(complex, dim, values))

    if "upper" in linears and complex.count(k + 1):
        total = total + heard("upper", _upper_sum, k, own)
    if "lower" in linears and complex.count(k):
        total = total + heard("lower", _lower_sum, k, own)
    if _is_expected(faces, "faces", linears):
        values = _values(faces, "faces", complex, k - 1, linears["faces"][1], like)
        if complex.count(k):
            total = total + heard("faces", sum_over_faces, k, values)
    if _is_expected(cofaces, "cofaces", linears):
        values = _values(cofaces, "cofaces", complex, k + 1, linears["cofaces"][1], like)
        if complex.count(k + 1):
            total = total + heard("cofaces", spread_to_faces, k + 1, values)
    if activation is not None:
        total = ops(total).activate(activation, total)
    return features._with(total) if isinstance(features, Cochain) else total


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
    around = spread_to_faces(complex, k + 1, sum_over_faces(complex, k + 1, values))
    return scale_rows(values, degrees) - around


def _lower_sum(complex: Complex, k: int, values: Array) -> Array:
    """Minus the off-diagonal part of ∂ᵀ∂."""
    around = sum_over_faces(complex, k, spread_to_faces(complex, k, values))
    if isinstance(complex, CellComplex):
        return scale_rows(values, complex._incidences[k - 1].cell_degrees) - around
    return (k + 1) * values - around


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


def _is_expected(given: Any, name: str, linears: Mapping[str, Any]) -> bool:
    if (given is None) == (name in linears):
        raise ValueError(
            f"Expected `{name}=` exactly when the layer is made with `{name[:-1]}_channels`, got "
            "only one of the two."
        )
    return given is not None


def _values(given: Any, name: str, complex: Complex, degree: int, width: int, like: Array) -> Array:
    if isinstance(given, Cochain):
        if given.degree != degree:
            raise ValueError(
                f"Expected {name} of degree {degree}, got {given.degree}. Make the layer with the "
                "`degree` of its features."
            )
        if type(complex) is type(given.complex):
            require_same_complex(given.complex, complex)
    values = given.values if isinstance(given, Cochain) else as_array(given, name)
    library = common_ops(values, like, f"the {name} and the layer's parameters")
    shape = (complex.count(degree), width)
    if tuple(values.shape) != shape:
        raise ValueError(
            f"Expected {name} of shape {shape}, a row for each cell of dimension {degree} and a "
            f"column for each channel, got {tuple(values.shape)}."
        )
    return values if library.is_floating(values) else library.cast(values, like)
