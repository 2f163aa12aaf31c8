"""A pickle written today names nothing private, so that later releases are free to move it."""

import importlib
import inspect
import io
import pickle
import subprocess
import sys

import equinox as eqx
import jax
import numpy as np
import pytest

import cochains as cc
from cochains import symbolic
from stored.interface import MODULES
from stored.objects import EQUINOX, MESH, PICKLED, V1, X, wave


def released(name):
    return pickle.loads((V1 / f"objects/{name}.pickle").read_bytes())


def private_names(value):
    names = []

    class Recording(pickle.Unpickler):
        def find_class(self, module, name):
            names.append(f"{module}.{name}")
            return super().find_class(module, name)

    Recording(io.BytesIO(pickle.dumps(value))).load()
    assert any(name.startswith("cochains") for name in names)
    return [name for name in names if name.startswith("cochains") and "._" in name]


@pytest.mark.parametrize("name", PICKLED)
def test_only_public_names_are_pickled(name):
    assert private_names(released(name)) == []


def test_a_private_name_would_be_noticed():
    assert private_names(type(released("mesh"))) == ["cochains._complex.mesh.Mesh"]


def test_what_functions_return_is_pickled_by_public_names():
    called = wave()
    called(np.ones(2))
    patch = symbolic.Patch([X, X], (X, 0, 1))
    results = called, patch, cc.verify(called, MESH), cc.homology(MESH), cc.d(released("whitney"))
    assert private_names(results) == []
    assert private_names(cc.project(1, MESH, order=2)) == []


def test_a_new_process_finds_classes_that_are_private_or_loaded_on_use():
    objects = [released(name) for name in ("whitney", "decomposition", "local_ect", "dataset")]
    script = "import pickle, sys; print(*(type(o).__name__ for o in pickle.load(sys.stdin.buffer)))"
    names = subprocess.check_output([sys.executable, "-c", script], input=pickle.dumps(objects))
    assert names.decode().split() == [type(value).__name__ for value in objects]


@pytest.mark.parametrize("module", MODULES)
def test_editors_find_the_source_of_public_classes(module):
    module = importlib.import_module(module)
    for kind in filter(inspect.isclass, (getattr(module, name) for name in module.__all__)):
        assert f"class {kind.__name__}" in inspect.getsource(kind)


def test_a_jax_predictor_pickles_by_public_names():
    with jax.enable_x64(False):
        model = EQUINOX["predictor"][0](jax.random.key(0))
        assert private_names(model) == []
        assert eqx.tree_equal(pickle.loads(pickle.dumps(model)).weights, model.weights)
        assert pickle.loads(pickle.dumps(model))._network == model._network


@pytest.mark.parametrize(
    ("name", "now", "later"),
    [
        ("model", b'"format_version": 3', b'"format_version": 4'),
        ("torch_predictor", b'"format_version": 3', b'"format_version": 4'),
        ("unfitted", b"_format_version\x94K\x02", b"_format_version\x94K\x03"),
    ],
)
def test_a_pickle_of_a_later_version_is_refused(name, now, later):
    with pytest.raises(ValueError, match="Upgrade cochains"):
        pickle.loads(pickle.dumps(released(name), 4).replace(now, later))
