"""One fixture for all array libraries, and quick, seeded property tests."""

import os
from dataclasses import dataclass
from types import ModuleType

os.environ.setdefault("MPLBACKEND", "Agg")
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("JAX_NUM_CPU_DEVICES", "2")

import array_api_compat.torch
import array_api_strict
import jax
import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import cochains as cc
from cochains._base.arrays import ops, to_numpy

jax.config.update("jax_enable_x64", True)
# The tests compile much and compute little.
jax.config.update("jax_disable_most_optimizations", True)
jax.config.update("jax_numpy_rank_promotion", "raise")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


def pytest_make_parametrize_id(val, argname):
    # Archives hold timestamps, and parallel workers must agree on every test's name.
    return argname if isinstance(val, bytes) else None


@dataclass(frozen=True)
class Backend:
    name: str
    xp: ModuleType

    def array(self, values, dtype="float64"):
        return self.xp.asarray(np.array(values, dtype=dtype))

    def mesh(self, mesh, dtype="float64"):
        return mesh.with_points(self.array(mesh.points, dtype))

    def cochain(self, cochain, dtype="float64"):
        return cc.Cochain(cochain.complex, cochain.degree, self.array(cochain.values, dtype))

    def numpy(self, array):
        """The values on the host, after checking that they came back in this library."""
        assert ops(array).name == ops(self.array(0)).name
        return to_numpy(array)


BACKENDS = [
    Backend("numpy", np),
    Backend("strict", array_api_strict),
    Backend("torch", array_api_compat.torch),
    Backend("jax", jax.numpy),
]


@pytest.fixture(params=BACKENDS, ids=lambda backend: backend.name)
def backend(request):
    return request.param


@pytest.fixture
def rng():
    return np.random.default_rng(0)
