"""Pickles and copies of the nouns hold plain, versioned state."""

import copy
import io
import pickle
import pickletools
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
import torch

import cochains as cc
from cochains.backends import torch as cct

SAMPLE = Path(__file__).parents[1] / "stored/v2/complexes.pickle"
MESH = cc.Mesh([[0, 2, 1], [2, 3]], [[0, 0], [1, 0.5], [0, 1], [0, 0]])
MESHES = cc.batch([MESH, MESH, cc.Mesh([[0]], [[2.0, 3]])]).share_equal_simplices()
EDGES = cc.Cochain(MESH, 1, [1, 2, 3, 4])
AREA = cc.PolynomialForm([[1, 0]], [[0, 1]], 1)

# Each is an object and a use that needs all of its tables.
NOUNS = {
    "complex": (MESH.complex, lambda complex: complex.boundary(2).toarray()),
    "batch": (MESHES, lambda meshes: cc.integrate(AREA, meshes[[1, 2]], exact_to=1).values),
    "cochain": (EDGES, lambda cochain: cc.d(cochain).values),
    "chain": (
        cc.Chain(MESH, 1, scipy.sparse.csr_array(np.eye(4))),
        lambda chain: cc.boundary(chain).values.toarray(),
    ),
    "cells": (cc.CellComplex([[0, 0]], [[2], [0]]), cc.betti_numbers),
    "map": (cc.SimplicialMap(MESH, MESH, [1, 0, 2, 3]), lambda f: cc.pullback(f, EDGES).values),
}


class Named(cc.Mesh):
    pass


@pytest.mark.parametrize("name", NOUNS)
def test_copies_and_the_stored_sample_work_as_the_original(name):
    made, use = NOUNS[name]
    pickled = [pickle.loads(pickle.dumps(made, protocol)) for protocol in (2, 5)]
    stored = pickle.loads(SAMPLE.read_bytes())[name]
    for again in (*pickled, stored, copy.copy(made), copy.deepcopy(made)):
        assert type(again) is type(made)
        assert np.array_equal(use(again), use(made))


def test_pickles_name_no_module_of_ours_but_the_package():
    stream = pickletools.genops(pickle.dumps([made for made, _ in NOUNS.values()]))
    assert {word for _, word, _ in stream if str(word).startswith("cochains")} == {"cochains"}


def test_a_deep_copy_shares_no_points_and_keeps_a_subclass_with_its_attributes():
    mesh = Named(MESH.complex, MESH.points)
    mesh.name = "kite"
    again = copy.deepcopy(mesh)
    assert (type(again), again.name) == (Named, "kite")
    assert not np.shares_memory(again.points, mesh.points)


def test_a_later_version_is_refused():
    with pytest.raises(ValueError, match=r"version 3\. Upgrade"):
        copy.copy(MESH).__setstate__(MESH.__getstate__() | {"version": 3})


def test_torch_loads_a_mesh_when_only_the_public_classes_are_allowed():
    torch.save(cct.as_mesh(MESHES), file := io.BytesIO())
    with torch.serialization.safe_globals([cc.unpickle, cc.Mesh, cc.SimplicialComplex]):
        loaded = torch.load(io.BytesIO(file.getvalue()), weights_only=True)
    assert loaded[1:].complex == MESHES[1:].complex


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_data_loaders_worker_sends_batches_back():
    loader = torch.utils.data.DataLoader(
        list(MESHES), 3, num_workers=1, collate_fn=cct.collate, timeout=60
    )
    (loaded,) = loader
    assert loaded[::-1].complex == MESHES[::-1].complex
    assert loaded.points.tolist() == MESHES.points.tolist()
