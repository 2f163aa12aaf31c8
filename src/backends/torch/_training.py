"""Torch's part in training: autograd, AdamW, devices and DistributedDataParallel."""

import os
from collections.abc import Callable
from typing import Any

import torch
from torch import distributed, nn
from torch.optim.adamw import adamw

from cochains._base.arrays import HostArray, to_numpy
from cochains._base.arrays.torch_ops import as_tensor
from cochains._complex.mesh import Mesh
from cochains._nn.layers import Weights, prefixed, under
from cochains._nn.network import Network
from cochains._nn.objective import Examples, Objective

from ._meshes import as_mesh


class _SumOverProcesses(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: torch.Tensor) -> torch.Tensor:
        total = values.clone(memory_format=torch.contiguous_format)
        distributed.all_reduce(total)
        return total

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> torch.Tensor:
        return _SumOverProcesses.forward(context, gradient)


class _Loss(nn.Module):
    """The objective as the module that DistributedDataParallel asks for."""

    def __init__(self, objective: Objective, weights: Weights) -> None:
        super().__init__()
        self.objective = objective
        self.named = {name: nn.Parameter(weight) for name, weight in weights.items()}
        self.weights = nn.ParameterList(self.named.values())

    def forward(self, statistics: Weights, examples: Examples) -> tuple[torch.Tensor, Weights]:
        total = None if examples.mask is None else _SumOverProcesses.apply
        return self.objective(self.named, statistics, examples, total)


class TorchEngine:
    """See `Engine`. Under `torchrun`, each process takes its part of every mini-batch."""

    def __init__(self, device: str) -> None:
        self._device = _checked_device(device)
        self._processes, self._rank = int(os.environ.get("WORLD_SIZE", "1")), 0
        self._owns_group = self._processes > 1 and not distributed.is_initialized()
        self._owns_determinism = False
        if self._device.type == "cuda" and self._processes > 1:
            self._device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
            torch.cuda.set_device(self._device)
        if self._owns_group:
            distributed.init_process_group("nccl" if self._device.type == "cuda" else "gloo")
        if self._processes > 1:
            self._rank = distributed.get_rank()

    @property
    def is_leader(self) -> bool:
        return self._rank == 0

    def _placed(self, arrays: Weights) -> dict[str, torch.Tensor]:
        return {name: torch.tensor(array, device=self._device) for name, array in arrays.items()}

    def start(self, objective: Objective, state: Weights, typical: Mesh) -> None:
        if self._device.type == "cuda" and not torch.are_deterministic_algorithms_enabled():
            # Scatter-adds on CUDA repeat exactly only in this mode.
            torch.use_deterministic_algorithms(True, warn_only=True)
            self._owns_determinism = True
        module = _Loss(objective, self._placed(under("weights", state)))
        self._objective, self._weights = objective, module.named
        self._module: nn.Module = module
        if self._processes > 1:
            self._module = nn.parallel.DistributedDataParallel(module)
        self._statistics: Weights = self._placed(under("statistics", state))
        self._average = self._placed(under("average", state))
        self._first, self._second = (
            {name: moments[name] for name in self._weights}
            for moments in (
                self._placed(under(g, state)) for g in ("first_moment", "second_moment")
            )
        )
        steps = float(state["steps"])
        self._steps = [torch.tensor(steps, device=self._device) for _ in self._weights]
        self._loss = torch.zeros((), device=self._device)

    def _own_part(self, examples: Examples) -> Examples:
        if self._processes > 1:
            examples = examples.shard(self._objective.network.head, self._rank, self._processes)
        tensors = (None if a is None else as_tensor(a, None, self._device) for a in examples[1:])
        return Examples(self._as_mesh(examples.meshes), *tensors)

    def _as_mesh(self, meshes: Mesh) -> Mesh:
        return as_mesh(meshes, torch.float32, self._device)

    def step(self, examples: Examples, averaging: float, pace: float = 1.0) -> None:
        weights: list[torch.Tensor] = list(self._weights.values())
        loss, self._statistics = self._module(self._statistics, self._own_part(examples))
        # DistributedDataParallel averages gradients, and the labels' weights already sum to one.
        (loss if self._processes == 1 else loss * self._processes).backward()
        if self._objective.clip is not None:
            nn.utils.clip_grad_norm_(weights, self._objective.clip)
        with torch.no_grad():
            # The functional AdamW: the class would import the compiler, a second of every run.
            adamw(
                weights,
                [torch.zeros_like(w) if w.grad is None else w.grad for w in weights],
                list(self._first.values()),
                list(self._second.values()),
                [],
                self._steps,
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=self._objective.learning_rate * pace,
                weight_decay=self._objective.weight_decay,
                eps=1e-8,
                maximize=False,
            )
            latest = self._latest()
            targets = [latest[name] for name in self._average]
            torch._foreach_lerp_(list(self._average.values()), targets, averaging)
            self._loss += loss
        for weight in weights:
            weight.grad = None

    def _latest(self) -> dict[str, torch.Tensor]:
        return prefixed("weights", self._weights) | prefixed("statistics", self._statistics)

    def take_loss(self) -> float:
        loss, self._loss = self._loss, torch.zeros_like(self._loss)
        if self._processes > 1:
            distributed.all_reduce(loss)
        return float(loss)

    def state(self) -> dict[str, HostArray]:
        tensors = self._latest() | prefixed("average", self._average) | {"steps": self._steps[0]}
        tensors |= prefixed("first_moment", self._first) | prefixed("second_moment", self._second)
        return {name: to_numpy(tensor).copy() for name, tensor in tensors.items()}

    def evaluator(
        self, network: Network, weights: Weights, statistics: Weights, typical: Mesh
    ) -> Callable[[Mesh], HostArray]:
        placed = self._placed(weights), self._placed(statistics)
        return lambda meshes: to_numpy(network(*placed, self._as_mesh(meshes))[0])

    def slopes(
        self, network: Network, weights: Weights, statistics: Weights, meshes: Mesh, output: int
    ) -> HostArray:
        with torch.enable_grad():
            meshes = self._as_mesh(meshes)
            meshes = meshes.with_points(meshes.points.clone().requires_grad_())
            values = network(self._placed(weights), self._placed(statistics), meshes)[0]
            return to_numpy(torch.autograd.grad(values[:, output].sum(), meshes.points)[0])

    def close(self) -> None:
        if self._owns_determinism:
            torch.use_deterministic_algorithms(False)
        if self._owns_group:
            distributed.destroy_process_group()


def _checked_device(name: str) -> torch.device:
    try:
        device = torch.device(name)
        torch.zeros(1, device=device)
    except (RuntimeError, AssertionError, NotImplementedError) as error:
        reason = str(error).partition("\n")[0]
        raise ValueError(f"Torch cannot use the device {name!r}: {reason}. Try cpu.") from error
    return device
