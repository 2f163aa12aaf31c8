"""Gmsh's physical groups: their names, and the elements in each."""

import math
import re
from collections.abc import Iterator, Mapping

import numpy as np

from cochains._base.arrays import HostArray
from cochains._formats.text import composed

from .groups import by_dimension_and_label, named_groups
from .listing import CellGroup
from .words import Stream, integers

_NAME = re.compile(r'^\s*([0-3])\s+(\d+)\s+"(.*)"', re.MULTILINE)


def physical_groups(
    names: bytes,
    entities: Mapping[str, Stream],
    version: float,
    size: str,
    dims: HostArray,
    labels: HostArray,
) -> list[tuple[str, CellGroup]]:
    """The groups that have elements, by name or else by number.

    Args:
        names: The section $PhysicalNames.
        entities: The sections that say which groups each entity is in, from version 4 on.
        version: Of the format.
        size: The type of its counts.
        dims: The dimension of each element.
        labels: Its physical group, or from version 4 on its entity.
    """
    tags_of = {
        entity: tags
        for section, stream in entities.items()
        for entity, tags in _entities(stream, version, size, section != "entities")
    }
    parts: dict[tuple[int, int], list[tuple[HostArray, HostArray]]] = {}
    by_label = by_dimension_and_label(np.arange(len(dims)), dims, labels, math.inf)
    for (dim, label), cells in by_label.items():
        for tag in filter(None, tags_of.get((dim, label), []) if version >= 3 else [label]):
            # A negative tag turns its entity over.
            signs = np.full(len(cells), np.sign(tag))
            parts.setdefault((dim, abs(tag)), []).append((cells, signs))
    groups = {
        key: CellGroup(*map(np.concatenate, zip(*parts[key], strict=True))) for key in sorted(parts)
    }
    text = composed(names.decode(errors="replace").replace("\r", "\n"))
    return named_groups(groups, {(int(d), int(t)): n for d, t, n in _NAME.findall(text) if n})


def _entities(
    stream: Stream, version: float, size: str, is_partitioned: bool
) -> Iterator[tuple[tuple[int, int], list[int]]]:
    """The dimension and the tag of each entity, and the tags of its physical groups."""

    def take(count: int, dtype: str) -> list[int]:
        return list(integers(stream.take(count, dtype, "$Entities")).tolist())

    def counted(width: int = 1) -> list[int]:
        return take(width * take(1, size)[0], "i4")

    if is_partitioned:
        # The number of partitions, and the entities of ghosts with their partitions.
        take(1, size), counted(2)
    for dim, count in enumerate(take(4, size)):
        for _ in range(count):
            tag, parent_dim = take(1, "i4")[0], dim
            if is_partitioned:
                parent_dim = take(2, "i4")[version == 4]
                counted()
            stream.take(3 if dim == 0 and version > 4 else 6, "f8", "$Entities")
            groups = counted()
            if dim:
                counted()  # The entities that bound it.
            # A cut between two partitions repeats the tags of the entity that it cuts.
            if parent_dim == dim:
                yield (dim, tag), groups
