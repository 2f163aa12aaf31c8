"""Choosing a backend by name, and importing that one alone."""

import importlib.util
from collections.abc import Callable

from cochains._base.arrays import HostArray
from cochains._base.checks import one_of
from cochains._complex.mesh import Mesh
from cochains._nn.objective import Engine
from cochains._nn.trained import Trained


def engine_for(backend: str | None, device: str) -> Engine:
    """The engine of `backend`; by default Torch's, or JAX's if only that is installed."""
    if backend is None:
        only_jax = importlib.util.find_spec("jax") and not importlib.util.find_spec("torch")
        backend = "jax" if only_jax else "torch"
    if one_of(backend, "the backend", ("torch", "jax")) == "torch":
        from cochains.backends.torch import TorchEngine

        return TorchEngine(device)
    from cochains.backends.jax import JaxEngine

    return JaxEngine(device)


def evaluator_for(
    backend: str, device: str, trained: Trained, typical: Mesh
) -> Callable[[Mesh], HostArray]:
    """The network's outputs as a function of a batch."""
    network, weights, statistics = trained.network, trained.weights, trained.statistics
    if one_of(backend, "the backend", ("numpy", "torch", "jax")) != "numpy":
        return engine_for(backend, device).evaluator(network, weights, statistics, typical)
    if device != "cpu":
        raise ValueError(f"NumPy runs on the cpu alone, not on {device!r}. Use torch or jax.")
    return lambda meshes: network(weights, statistics, meshes)[0]
