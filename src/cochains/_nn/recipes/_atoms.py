"""Features of atoms, from the ten integer labels that `cochains.data` gives each."""

import numpy as np

from cochains._base.arrays import HostArray

_CARBON, _NITROGEN, _OXYGEN, _FLUORINE, _PHOSPHORUS, _SULPHUR = 6, 7, 8, 9, 15, 16
_HEAVY_HALOGENS = (17, 35, 53)
_COMMON = (_CARBON, _NITROGEN, _OXYGEN, _SULPHUR, _FLUORINE, *_HEAVY_HALOGENS, _PHOSPHORUS)
_NOBLE_GASES = np.array([2, 10, 18, 36, 54, 86, 118])
_NEUTRAL = 5
_SP, _SP2, _SP3 = 2, 3, 4


def atom_features(labels: HostArray) -> HostArray:
    """What an atom is: element, degree, hydrogens, charge, hybridisation, rings, chirality."""
    element, chirality, degree, charge, hydrogens, _, hybridisation, aromatic, in_ring, sizes = (
        labels.T
    )
    heavy_degree = np.minimum(degree - hydrogens, 4)
    indicators = [
        *(element == number for number in _COMMON),
        ~np.isin(element, _COMMON),
        *(heavy_degree == count for count in range(5)),
        *(np.minimum(hydrogens, 3) == count for count in (1, 2, 3)),
        charge > _NEUTRAL,
        charge < _NEUTRAL,
        *(hybridisation == kind for kind in (_SP, _SP2, _SP3)),
        aromatic > 0,
        in_ring > 0,
        chirality > 0,
        *(_in_ring_of(sizes, *group) for group in ((3, 4), (5,), (6,), (7, 8))),
    ]
    return np.stack(indicators, axis=1).astype(np.float32)


def atom_types(labels: HostArray) -> HostArray:
    """The coarser classes in which an atom is counted by its neighbours."""
    element, _, degree, charge, hydrogens, _, hybridisation, aromatic, in_ring, sizes = labels.T
    carbon, nitrogen, oxygen = (element == number for number in (_CARBON, _NITROGEN, _OXYGEN))
    aromatic, has_hydrogen, heavy_degree = aromatic > 0, hydrogens > 0, degree - hydrogens
    saturated = carbon & (hybridisation >= _SP3)
    indicators = [
        carbon & aromatic & has_hydrogen,
        carbon & aromatic & ~has_hydrogen,
        carbon & ~aromatic & ~saturated,
        saturated & (heavy_degree < 2),
        saturated & (heavy_degree == 2),
        saturated & (heavy_degree > 2),
        nitrogen & aromatic,
        nitrogen & ~aromatic & has_hydrogen,
        nitrogen & ~aromatic & ~has_hydrogen,
        oxygen & has_hydrogen,
        oxygen & ~has_hydrogen & (heavy_degree == 1),
        oxygen & (heavy_degree == 2),
        element == _SULPHUR,
        element == _FLUORINE,
        np.isin(element, _HEAVY_HALOGENS),
        (element == _PHOSPHORUS) | ~np.isin(element, _COMMON),
        charge != _NEUTRAL,
        (in_ring > 0) & ~aromatic,
        _in_ring_of(sizes, 5),
    ]
    return np.stack(indicators, axis=1).astype(np.float32)


def _in_ring_of(size_bits: HostArray, *sizes: int) -> HostArray:
    return (size_bits & sum(1 << size for size in sizes)) > 0


def element_features(element: HostArray) -> HostArray:
    """An indicator of each common element. Any other has its period, its place there, and bits."""
    period = _NOBLE_GASES.searchsorted(element)
    is_rare = ~np.isin(element, _COMMON)
    rare = [
        np.ones(len(element)),
        period / 3,
        np.minimum(_NOBLE_GASES[period] - element, 16) / 8,
        *((element >> bit) % 2 for bit in range(7)),
    ]
    columns = [*(element == number for number in _COMMON), *(is_rare * column for column in rare)]
    return np.stack(columns, axis=1, dtype=np.float32)


def own_features(labels: HostArray) -> HostArray:
    """What an atom is, with no two elements alike and nothing that a spelling changes."""
    element, _, degree, charge, hydrogens, radicals, hybridisation, aromatic, in_ring, sizes = (
        labels.T
    )
    heavy_degree = degree - hydrogens
    columns = [
        *(heavy_degree == count for count in range(4)),
        np.maximum(heavy_degree - 3, 0),
        *(hydrogens == count for count in (1, 2)),
        np.maximum(hydrogens - 2, 0),
        np.maximum(charge - _NEUTRAL, 0),
        np.maximum(_NEUTRAL - charge, 0),
        radicals,
        *(hybridisation == kind for kind in (_SP, _SP2, _SP3)),
        aromatic,
        in_ring,
        *(_in_ring_of(sizes, size) for size in range(3, 9)),
    ]
    return np.hstack([element_features(element), np.stack(columns, axis=1)], dtype=np.float32)
