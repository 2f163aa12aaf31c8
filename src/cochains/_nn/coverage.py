"""What a model's training rows covered, and so which new rows it cannot speak for."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.linalg
import scipy.sparse

from cochains._base.arrays import HostArray
from cochains._complex.cochain import Cochain
from cochains._complex.readout import readout
from cochains.data import Dataset
from cochains.data._drawings import symbols_of
from cochains.data._inputs import input_fields, input_values
from cochains.data._paths import time_steps

from .heads.sums import SumHead

# Columns of a molecule's `vertex_labels`, and the label of an uncharged atom.
_CHARGE, _HYDROGENS, _NEUTRAL = 3, 4, 5
# How far beyond its range in training a number may lie, in widths of that range.
_REACH = 3
# How many times larger or smaller than any in training a shape may be.
_SCALING = 20

Range = tuple[float, float]
Reasons = Iterator[tuple[np.integer, str]]


@dataclass(frozen=True)
class Coverage:
    """With the defaults, it covers every row.

    Attributes:
        labels: The atomic numbers, or the node labels of graphs, that training had.
        allows_some: Whether up to half of a row's vertices may have other labels. A property of
            the whole can be judged from the rest, but a sum over atoms needs the term of each.
        charges: The net charges that training had, where no other will do.
        relations: Linear equations in the counts of the `labels` and a constant, which all
            training formulas satisfy, as H = 2 C + 2 for alkanes. Where a value is a sum over
            atoms, training cannot tell the elements' terms apart beyond them.
        inputs: For each further input, its name and its range in training.
        channels: For each channel of paths, its range, where the model sees offsets.
        sizes: The range of the radii of meshes or paths, where the model sees size.
        time_steps: That of the times between the samples of paths, where the model sees those.
    """

    labels: tuple[int, ...] = ()
    allows_some: bool = False
    charges: tuple[int, ...] = ()
    relations: tuple[tuple[float, ...], ...] = ()
    inputs: tuple[tuple[str, Range], ...] = ()
    channels: tuple[Range, ...] = ()
    sizes: Range | None = None
    time_steps: Range | None = None

    @classmethod
    def of(
        cls,
        train: Dataset,
        values: HostArray | None,
        inputs: tuple[str, ...],
        invariance: str,
        degree: int | None = None,
    ) -> Self:
        """That of these training members.

        Args:
            train: The members.
            values: Their standardised targets, if these are values of whole members.
            inputs: The names of the further inputs.
            invariance: What the model ignores.
            degree: That of the simplices that carry the labels, if any do.
        """
        fields = zip(inputs, input_fields(train, inputs) if inputs else (), strict=True)
        found = cls(inputs=tuple((name, _range(values)) for name, (_, values) in fields))
        if train.vertex_labels is not None:
            return found._with_labels(train, values, in_space=invariance == "rigid")
        if train.kind == "paths" and invariance in ("none", "reparametrisation"):
            found = dataclasses.replace(found, channels=tuple(map(_range, _positions(train).T)))
        if train.kind == "paths" and degree is not None:
            # A step's surroundings have a length in time, and the path may have any size.
            return dataclasses.replace(found, time_steps=_range(time_steps(train)))
        if train.kind in ("meshes", "paths") and invariance not in ("similarity", "intrinsic"):
            found = dataclasses.replace(found, sizes=_range(_radii(train)))
        return found

    def _with_labels(self, train: Dataset, values: HostArray | None, in_space: bool) -> Self:
        labels, counts = _label_counts(train)
        is_seen, is_sum, relations = np.ones(len(labels), bool), False, []
        if values is not None and train.kind == "molecules":
            formulas, is_known = counts.toarray(), ~np.isnan(values)
            is_sum = SumHead((), values.shape[1]).fitted(formulas, values).explains(len(train))
            if is_sum:
                # Each element adds a term of its own, which only its labelled rows can teach.
                is_seen = (formulas.T @ is_known).all(axis=1)
            if in_space and (is_sum or not np.ptp(formulas, axis=0).any()):
                design = np.column_stack([formulas[:, is_seen], np.ones(len(train))])
                for rows in np.unique(is_known, axis=1).T:
                    relations += scipy.linalg.null_space(design[rows].T @ design[rows]).T.tolist()
        is_strict = in_space or is_sum
        return dataclasses.replace(
            self,
            labels=tuple(labels[is_seen].tolist()),
            allows_some=not is_strict,
            charges=tuple(np.unique(_charges(train)).tolist()) if is_strict else (),
            relations=tuple(map(tuple, relations)),
        )

    def refusals(self, dataset: Dataset) -> dict[int, str]:
        """For each member that it does not cover, by position, the reason."""
        if not len(dataset):
            return {}
        # Of several reasons for one member, the last is kept.
        reasons = *self._far_numbers(dataset), *self._other_sizes(dataset), *self._unseen(dataset)
        return {int(member): reason for member, reason in reasons}

    def _far_numbers(self, dataset: Dataset) -> Reasons:
        for at, (name, seen) in enumerate(self.inputs):
            yield from _far(repr(name), input_values(dataset)[:, at], seen)
        if self.channels:
            means = readout(Cochain(dataset.meshes, 0, _positions(dataset)), "mean")
            for at, seen in enumerate(self.channels):
                yield from _far(f"mean of channel {at}", means[:, at], seen)

    def _other_sizes(self, dataset: Dataset) -> Reasons:
        if self.sizes is not None:
            yield from _out_of_scale("radius", _radii(dataset), self.sizes)
        if self.time_steps is not None:
            yield from _out_of_scale("time step", time_steps(dataset), self.time_steps)

    def _unseen(self, dataset: Dataset) -> Reasons:
        if not self.labels or dataset.vertex_labels is None:
            return
        labels, counts = _label_counts(dataset)
        is_new = ~np.isin(labels, self.labels)
        if self.relations:
            formulas = counts @ (labels[:, None] == self.labels)
            excess = np.column_stack([formulas, np.ones(len(dataset))]) @ np.array(self.relations).T
            for member in np.flatnonzero(np.abs(excess).max(axis=1) > 1e-4):
                yield member, "its formula is no combination of those that training had"
        if self.charges:
            charges = _charges(dataset)
            for member in np.flatnonzero(~np.isin(charges, self.charges)):
                yield member, f"training had no molecule of charge {charges[member]:+d}"
        allowed = np.bincount(dataset.meshes.complex.owners(0)) / 2 if self.allows_some else 0
        for member in np.flatnonzero(counts @ is_new > allowed):
            new = labels[is_new & (counts[[member]].toarray()[0] > 0)]
            noun, names = "node label", list(map(str, new))
            if dataset.kind == "molecules":
                noun, names = "element", symbols_of(new)
            yield member, f"training never had the {noun} {' or '.join(names)}"


def _range(values: HostArray) -> Range:
    return float(values.min()), float(values.max())


def _far(name: str, values: HostArray, seen: Range) -> Reasons:
    low, high = seen
    # The second term allows for rounding where training had a single value.
    margin = _REACH * (high - low) + 1e-6 * abs(high)
    for member in np.flatnonzero((values < low - margin) | (values > high + margin)):
        yield member, f"its {name} is {values[member]:g}, but training had {low:g} to {high:g}"


def _out_of_scale(name: str, sizes: HostArray, seen: Range) -> Reasons:
    low, high = seen
    is_other = (sizes > _SCALING * high) | ((sizes > 0) & (sizes < low / _SCALING))
    for member in np.flatnonzero(is_other):
        found = f"its {name} is {sizes[member]:.3g}, but training had {low:.3g} to {high:.3g}"
        yield member, f"{found}; check its units"


def _positions(dataset: Dataset) -> HostArray:
    """The points, without the time that comes first in those of paths."""
    return np.asarray(dataset.meshes.points[:, int(dataset.kind == "paths") :], np.float64)


def _radii(dataset: Dataset) -> HostArray:
    """For each member, the root of its vertices' mean squared distance from their centre."""
    meshes, points = dataset.meshes, _positions(dataset)
    centred = points - readout(Cochain(meshes, 0, points), "mean")[meshes.complex.owners(0)]
    return np.asarray(np.sqrt(readout(Cochain(meshes, 0, centred**2), "mean").sum(axis=1)))


def _label_counts(dataset: Dataset) -> tuple[HostArray, scipy.sparse.csr_array]:
    """The labels that occur, and how often each does in each member."""
    assert dataset.vertex_labels is not None
    labels, owners = dataset.vertex_labels[:, 0], dataset.meshes.complex.owners(0)
    if dataset.kind == "molecules":
        hydrogens = owners.repeat(dataset.vertex_labels[:, _HYDROGENS])
        labels, owners = np.append(labels, np.ones_like(hydrogens)), np.append(owners, hydrogens)
    distinct, columns = np.unique(labels, return_inverse=True)
    shape = len(dataset), len(distinct)
    return distinct, scipy.sparse.csr_array((np.ones(len(owners)), (owners, columns)), shape)


def _charges(molecules: Dataset) -> HostArray:
    assert molecules.vertex_labels is not None
    of_atoms = molecules.vertex_labels[:, _CHARGE].astype(np.int64) - _NEUTRAL
    owners = molecules.meshes.complex.owners(0)
    return np.bincount(owners, of_atoms, len(molecules)).astype(np.int64)
