"""Complexes with coordinates."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
import scipy.sparse

from cochains._base.arrays import Array, HostArray, as_array, is_array, ops, to_numpy
from cochains._base.checks import integer

from .attachments import Attachment, moved
from .closure import SimplexList
from .complex import SimplicialComplex, describe, require_same_complex
from .marks import Marks, checked_marks, marks_of_members
from .members import Selection, group_by_owner, member_numbers, select_members
from .pickling import PlainState
from .regions import Regions, RegionTables, chosen_simplices, inherited_regions
from .rows import ranks, row_ranks


class Shared(NamedTuple):
    """Which k-simplices have the same corners, in the same order."""

    rows: Array
    """(u, k+1): one simplex of each kind."""
    kinds: Array
    """(n_k,): the kind of every simplex."""


class Mesh(PlainState):
    """A simplicial complex mapped to Rⁿ: affinely on each simplex, unless its `order` is above 1.

    A batch is a mesh too. It has a `len`, `meshes[3]` is one member, and `meshes[indices]` is a
    smaller batch, cut out without a loop over its members.

    Args:
        complex: A `SimplicialComplex`, or a list of simplices.
        points: Shape `(vertices, n)`, on any backend; vertex `i` lies at row `i`. Integers,
            fractions and SymPy expressions are kept exact.

    Examples:
        >>> cc.Mesh([[0, 1, 2], [2, 3]], [[0, 0], [1, 0], [0, 1], [0, 2.5]])
        Mesh(counts=(4, 4, 1), ambient_dim=2, NumPy float64)
    """

    __slots__ = ("_attachments", "_complex", "_nodes", "_points", "_regions", "_shared")
    _complex: SimplicialComplex
    _points: Array
    _shared: dict[int, Shared]
    _attachments: dict[str, Marks | Attachment]
    _regions: RegionTables
    _nodes: dict[int, Array]
    """Of a curved mesh, for 0 < k < order: the points that are each k-simplex's `inner_nodes`."""

    def __init__(self, complex: SimplicialComplex | SimplexList, points: Array) -> None:
        if not isinstance(complex, SimplicialComplex):
            complex = SimplicialComplex(complex)
        self._complex, self._points, self._shared = complex, _checked(points, complex), {}
        self._attachments, self._regions, self._nodes = {}, {}, {}

    @classmethod
    def _unchecked(
        cls,
        complex: SimplicialComplex,
        points: Array,
        shared: dict[int, Shared] | None = None,
        attachments: Mapping[str, Marks | Attachment] | None = None,
        regions: RegionTables | None = None,
        nodes: dict[int, Array] | None = None,
    ) -> Self:
        mesh = object.__new__(cls)
        mesh._complex, mesh._points, mesh._shared = complex, points, shared or {}
        mesh._attachments = dict(attachments or {})
        mesh._regions, mesh._nodes = regions or {}, nodes or {}
        return mesh

    def _parts(self) -> dict[str, Any]:
        """The arguments of `_unchecked` that give this mesh."""
        names = ("complex", "points", "shared", "attachments", "regions", "nodes")
        return {name: getattr(self, f"_{name}") for name in names}

    def _replace(self, **parts: Any) -> Self:
        return self._unchecked(**(self._parts() | parts))

    def _with_nodes(self, inner: Mapping[int, Array]) -> Self:
        """Curved through the points `inner[k]`, `(n_k, nodes, n)`, which follow its own."""
        if not inner:
            return self
        xp, count, nodes = ops(self._points).xp, self._points.shape[0], {}
        for k, places in inner.items():
            size = places.shape[0] * places.shape[1]
            nodes[k] = np.arange(count, count := count + size).reshape(places.shape[:2])
        rows = [xp.reshape(inner[k], (nodes[k].size, self.ambient_dim)) for k in inner]
        return self._replace(points=xp.concat([self._points, *rows], axis=0), nodes=nodes)

    def _gathered(
        self,
        complex: SimplicialComplex,
        sources: Sequence[HostArray],
        signs: Sequence[HostArray] | None = None,
        vertices: HostArray | None = None,
    ) -> Self:
        """The mesh on copies of the k-simplices at `sources[k]`, with their shape and regions.

        Args:
            complex: Of the copies.
            sources: Positions in this mesh.
            signs: -1 where a copy is turned over.
            vertices: The label here of each of its vertices, if those are numbered anew.
        """
        regions = inherited_regions(self._regions, self._complex, sources, signs)
        nodes = {k: to_numpy(own)[sources[k]] for k, own in self._nodes.items() if k < len(sources)}
        if vertices is None:
            return self._unchecked(complex, self._points, regions=regions, nodes=nodes)
        library = ops(self._points)
        mesh = self._unchecked(complex, library.take(self._points, vertices), regions=regions)
        return mesh._with_nodes({k: library.take(self._points, own) for k, own in nodes.items()})

    def _restricted(self, complex: SimplicialComplex, vertices: HostArray | None = None) -> Self:
        """The mesh on some of its simplices, in any order and orientation; see `_gathered`."""
        found = []
        for k in range(complex.dim + 1) if self._regions or self._nodes else ():
            rows = complex.simplices(k)
            found.append(self._complex.locate(rows if vertices is None else vertices[rows]))
        sources, signs = [own[0] for own in found], [own[1] for own in found]
        return self._gathered(complex, sources, signs, vertices)

    def _submesh(self, part: SimplicialComplex) -> Self:
        """As `_restricted`. A part of a batch is a batch, and so numbers its vertices anew."""
        if (members := self._complex.batch_size) is None:
            return self._restricted(part)
        return self._restricted(*group_by_owner(part, self._complex.owners(0), members))

    def _restore(self) -> None:
        self._shared = {k: Shared(*tables) for k, tables in self._shared.items()}
        self._attachments = {
            name: Marks(*own) if isinstance(own, tuple) else own
            for name, own in self._attachments.items()
        }

    def _moved(self, points: Array, convert: Callable[[Array], Array]) -> Self:
        """The mesh with the same points in another library, and its tables converted."""
        shared = {k: Shared(*map(convert, tables)) for k, tables in self._shared.items()}
        complex = self._complex._map_tables(convert)
        attachments = {
            name: Marks(*(moved(table, convert, points) for table in own))
            if isinstance(own, Marks)
            else own._moved(complex, convert, points)
            for name, own in self._attachments.items()
        }
        nodes = {k: convert(table) for k, table in self._nodes.items()}
        return self._unchecked(complex, points, shared, attachments, self._regions, nodes)

    @property
    def complex(self) -> SimplicialComplex:
        """The topology."""
        return self._complex

    @property
    def points(self) -> Array:
        """The coordinates, of shape `(vertices, n)`. A curved mesh has a row for each node too."""
        return self._points

    @property
    def order(self) -> int:
        """The polynomial degree of the map of each simplex: 1, unless the mesh is curved."""
        return int(self._nodes[1].shape[1]) + 1 if self._nodes else 1

    @property
    def ambient_dim(self) -> int:
        """n, the number of coordinates."""
        return self._points.shape[1]  # type: ignore[no-any-return]

    @property
    def regions(self) -> Regions[Self]:
        """The named parts, such as Gmsh's physical groups, each as a mesh with the same points.

        A region has its simplices in this mesh's order, and curved as they are here. That of a
        batch is a batch of as many members, with its vertices numbered anew.
        """
        return Regions(self._complex, self._regions, self._submesh)

    def with_regions(
        self, regions: Mapping[str, "RegionLike | None"], *, dim: int | None = None
    ) -> Self:
        """The same mesh, with these parts under these names as well. None takes a name off.

        Regions follow the mesh through `with_points`, `subdivide`, `batch`, indexing and pickling.

        Args:
            regions: Each as a list of simplices, a subcomplex or submesh, the names of regions to
                unite, one bool for each simplex, or a function that gives those from the means
                `(m, n)` of their corners.
            dim: The dimension of the simplices that bools refer to; the largest by default.

        Examples:
            >>> square = cc.Mesh([[0, 1, 2], [0, 2, 3]], [[0.0, 0], [1, 0], [1, 1], [0, 1]])
            >>> parts = {"steel": lambda p: p[:, 0] > p[:, 1], "floor": [[0, 1]]}
            >>> square.with_regions(parts).regions["steel"].complex.simplices(2).tolist()
            [[0, 1, 2]]
        """
        if not isinstance(regions, Mapping):
            raise TypeError(
                f'Expected regions by name, such as {{"left": mask}}, got {type(regions).__name__}.'
            )
        dim = max(self._complex.dim, 0) if dim is None else integer(dim, "dim")
        names = set(map(str, regions))
        tables = {key: table for key, table in self._regions.items() if key[0] not in names}
        for name, part in regions.items():
            if part is not None:
                part = part.complex if isinstance(part, Mesh) else part
                listed = part if isinstance(part, list | tuple) and part else [part]
                if isinstance(listed[0], str):
                    own = self.regions._union(list(map(str, listed)))
                elif not (own := chosen_simplices(part, self._complex, self._points, dim)):
                    raise ValueError(
                        f"Expected some simplices in the region {name!r}, got none. To choose "
                        "among faces or edges, pass their `dim`."
                    )
                tables |= {(str(name), k): table for k, table in own.items()}
        return self._replace(regions=tables)

    @property
    def attachments(self) -> dict[str, Any]:
        """What rides along with the mesh, by name; see `with_attachments`."""
        return dict(self._attachments)

    def with_attachments(self, **attachments: Marks | Attachment | None) -> Self:
        """The same mesh, carrying these things under these names. None takes one off.

        They follow the mesh through `batch`, indexing, `with_points`, `as_mesh`, `collate`,
        `Buckets`, `jit` and pickling. A batch keeps the names that all its members have.

        Args:
            **attachments: Cochains, chains or heat kernels on this complex, or `Marks`.

        Examples:
            >>> edge = cc.Mesh([[0, 1]], np.eye(2))
            >>> edge = edge.with_attachments(flow=cc.Cochain(edge, 1, [2.5]))
            >>> cc.batch([edge, edge]).attachments["flow"].values
            array([2.5, 2.5])
        """
        kept = dict(self._attachments)
        for name, own in attachments.items():
            if own is None:
                kept.pop(name, None)
            elif isinstance(own, Marks):
                kept[name] = checked_marks(own, self._complex)
            elif isinstance(own, Attachment) and all(is_array(t) for t, _ in own._tables()):
                require_same_complex(self._complex, own.complex)
                kept[name] = own
            else:
                raise TypeError(
                    f"Expected `{name}` to be a Cochain, a dense Chain, a HeatKernel or Marks, got "
                    f"{type(own).__name__}. Wrap an array as Cochain(mesh, k, array)."
                )
        return self._replace(attachments=kept)

    def with_points(self, points: Array) -> Self:
        """The same complex with other points, in any Rⁿ.

        Only the shape is checked, so this never waits for a device.
        """
        points = as_array(points, "points")
        if points.ndim != 2 or points.shape[0] != self._points.shape[0]:
            raise ValueError(
                f"Expected points of shape ({self._points.shape[0]}, n), one row for each of the "
                f"mesh's points, got {tuple(points.shape)}."
            )
        return self._unchecked(
            self._complex, points, None, self._attachments, self._regions, self._nodes
        )

    def share_equal_simplices(self, *degrees: int) -> Self:
        """The same mesh, which integrates simplices with equal corners only once.

        Molecules with discrete atom features repeat a few bonds endlessly. Find them once, ahead
        of training; batches cut from the result keep the knowledge. Sharing is valid only while
        no gradient flows to the points: Torch then ignores it, JAX raises an error, and
        `with_points` drops it.

        Args:
            *degrees: The dimensions of the simplices to compare; all by default.
        """
        if self._nodes:
            return self  # Equal corners do not make curved simplices equal.
        points = np.ascontiguousarray(to_numpy(self._points))
        if points.dtype == object:
            raise TypeError("Expected machine numbers as points to share, got exact ones.")
        point_kinds = _kinds_of(points)
        shared = dict(self._shared)
        for k in degrees or range(self._complex.dim + 1):
            rows = self._complex.simplices(integer(k, "degree"))
            positions, kinds = row_ranks(point_kinds[rows])
            shared[k] = Shared(rows[positions], kinds)
        return self._replace(shared=shared)

    def __len__(self) -> int:
        if self._complex.batch_size is None:
            raise TypeError("Expected a batch, got a single mesh. Make one with `batch([mesh])`.")
        return self._complex.batch_size

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, members: Selection) -> Self:
        numbers = member_numbers(members, len(self))
        complex, sources = select_members(self._complex, numbers)
        shared = {}
        for k, tables in self._shared.items():
            if k < len(sources):
                positions, kinds = ranks(to_numpy(tables.kinds)[sources[k]])
                shared[k] = Shared(complex._level(k).rows[positions], kinds)
        vertices = sources[0] if sources else np.zeros(0, np.int64)
        mesh = self._gathered(complex, sources, vertices=vertices)
        attachments = {
            name: marks_of_members(own, self._complex, numbers)
            if isinstance(own, Marks)
            else own._selected(complex, numbers, sources)
            for name, own in self._attachments.items()
        }
        return mesh._replace(shared=shared, attachments=attachments)

    def __iter__(self) -> Iterator[Self]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        points = describe_array(self._points)
        order = f", order={self.order}" if self._nodes else ""
        return f"Mesh({describe(self._complex)}, ambient_dim={self.ambient_dim}{order}, {points})"


ComplexLike: TypeAlias = Mesh | SimplicialComplex | SimplexList
RegionLike: TypeAlias = ComplexLike | Sequence[str] | Sequence[bool] | Callable[[HostArray], Array]


def describe_array(array: Any) -> str:
    """The library and the dtype, also of the mere shapes that `jax.eval_shape` gives."""
    other = "sparse" if scipy.sparse.issparse(array) else "abstract"
    return f"{ops(array).name if is_array(array) else other} {str(array.dtype).rpartition('.')[2]}"


def complex_of(space: Any) -> SimplicialComplex:
    """The complex of a mesh, a complex itself, or the one that a list of simplices spans."""
    if isinstance(space, Mesh):
        return space.complex
    if hasattr(space, "_incidences"):
        raise TypeError(
            "Expected a simplicial complex, got a CellComplex. That serves `homology`, "
            "`betti_numbers`, the combinatorial `hodge_laplacian` and message passing."
        )
    return space if isinstance(space, SimplicialComplex) else SimplicialComplex(space)


def _kinds_of(points: HostArray) -> HostArray:
    """A number for each point, equal where the points are."""
    if (points == points.clip(0, 255).round()).all():
        # Small whole numbers, such as atom features, pack into integer keys that sort quickly.
        return row_ranks(points.astype(np.int64))[1]
    as_bytes = points.view(f"V{points.itemsize * points.shape[1]}").ravel()
    return np.unique(as_bytes, return_inverse=True)[1]


def _checked(values: Any, complex: SimplicialComplex) -> Array:
    points = as_array(values, "points")
    if points.ndim != 2 or points.shape[1] == 0:
        raise ValueError(
            f"Expected points of shape (vertices, n) with n ≥ 1, got {tuple(points.shape)}. "
            "Give one row of coordinates for each vertex."
        )
    labels = complex._level(0).rows
    if labels.shape[0] and ops(labels).is_concrete(labels):
        last = int(labels[-1, 0])
        if last >= points.shape[0]:
            raise ValueError(
                f"Vertex {last} is out of range: there are {points.shape[0]} points. Vertices "
                "count from 0, and each indexes a row of the points."
            )
    if ops(points).is_concrete(points):
        _require_finite(points)
    return points


def _require_finite(points: Array) -> None:
    xp = ops(points).xp
    if isinstance(points, np.ndarray) and points.dtype.kind not in "biuf":
        if points.dtype != object:
            raise TypeError(f"Expected real numbers as points, got {points.dtype.name}.")
        finite = np.vectorize(_is_finite_entry, otypes=[bool])(points)
    else:
        finite = xp.isfinite(points)
    if not bool(xp.all(finite)):
        row = int(to_numpy(finite).all(axis=1).argmin())
        raise ValueError(
            f"Expected finite coordinates, got NaN, infinity or a non-number in point {row}. "
            "Remove or replace it."
        )


def _is_finite_entry(entry: Any) -> bool:
    if entry is None or isinstance(entry, str | bytes):
        return False
    return bool(entry == entry and abs(entry) != float("inf"))
