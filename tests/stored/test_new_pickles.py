"""A pickle written today names nothing private, so that later releases are free to move it."""

import io
import pickle

import equinox as eqx
import jax
import pytest

from stored.objects import EQUINOX, V1

KEPT_PUBLIC = [
    *("complex", "mesh", "batch", "cochain", "chain"),
    *("model", "ect_model", "classifier", "regressor", "transformer", "unfitted"),
    "torch_predictor",
]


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


@pytest.mark.parametrize("name", KEPT_PUBLIC)
def test_only_public_names_are_pickled(name):
    assert private_names(released(name)) == []


def test_a_private_name_would_be_noticed():
    assert "cochains._nn.network.Network" in private_names(released("model")._trained)


def test_a_jax_predictor_pickles_by_public_names():
    with jax.enable_x64(False):
        model = EQUINOX["predictor"][0](jax.random.key(0))
        assert private_names(model) == []
        assert eqx.tree_equal(pickle.loads(pickle.dumps(model)).weights, model.weights)
        assert pickle.loads(pickle.dumps(model))._network == model._network


@pytest.mark.parametrize(
    ("name", "now", "later"),
    [
        ("model", b'"format_version": 2', b'"format_version": 3'),
        ("torch_predictor", b'"format_version": 2', b'"format_version": 3'),
        ("unfitted", b"_format_version\x94K\x02", b"_format_version\x94K\x03"),
    ],
)
def test_a_pickle_of_a_later_version_is_refused(name, now, later):
    with pytest.raises(ValueError, match="Upgrade cochains"):
        pickle.loads(pickle.dumps(released(name), 4).replace(now, later))
