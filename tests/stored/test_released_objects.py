"""Pickles and layers' weights that a release wrote still load. Never regenerate the samples."""

import json
import pickle
import pkgutil

import equinox as eqx
import jax
import numpy as np
import pytest
import torch

from stored.objects import EQUINOX, PICKLED, TORCH, V1

SAMPLES = V1 / "objects"


def assert_as_released(found, sample):
    with np.load(SAMPLES / "expected.npz") as expected:
        np.testing.assert_allclose(found, expected[sample], rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("name", PICKLED)
def test_a_pickle_loads_and_pickles_again(name):
    loaded, use = pickle.loads((SAMPLES / f"{name}.pickle").read_bytes()), PICKLED[name][1]
    again = pickle.loads(pickle.dumps(loaded))
    assert_as_released(use(loaded), f"{name}.pickle")
    assert_as_released(use(again), f"{name}.pickle")


@pytest.mark.parametrize("name", TORCH)
def test_a_state_dict_loads(name):
    make, use = TORCH[name]
    layer = make()
    layer.load_state_dict(torch.load(SAMPLES / f"{name}.pt"))
    assert_as_released(use(layer), f"{name}.pt")


@pytest.mark.parametrize("name", EQUINOX)
def test_equinox_leaves_load(name):
    make, use = EQUINOX[name]
    with jax.enable_x64(False):
        layer = eqx.tree_deserialise_leaves(SAMPLES / f"{name}.eqx", make(jax.random.key(0)))
        assert_as_released(use(layer), f"{name}.eqx")


def test_each_public_class_is_found_where_the_release_defined_it():
    for name, module in json.loads((V1 / "classes.json").read_text()).items():
        reference = f"c{module}\n{name.rpartition('.')[2]}\n.".encode()
        assert pickle.loads(reference) is pkgutil.resolve_name(name)
