"""Training one message-passing network, stopped on its validation score."""

import copy
import math
import time
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from benchmarks.models.graphs import Graphs
from benchmarks.models.networks import Batch, Network, gather
from benchmarks.models.tasks import Split, Task, score

# By task size: graphs in a batch, most epochs, and epochs without progress before stopping.
SCHEDULES = {
    "tiny": (32, 60, 25),
    "small": (64, 40, 15),
    "medium": (64, 25, 10),
    "large": (128, 30, 12),
}
WEIGHT_DECAY = 0.01


def train_network(
    model: str,
    task: Task,
    graphs: Graphs,
    split: Split,
    seed: int,
    *,
    learning_rate: float,
    stretch: int = 1,
    **architecture: Any,
) -> dict[str, Any]:
    """Fit with AdamW on a one-cycle schedule, and score the best epoch's weights."""
    start = time.process_time()
    batch_size, most_epochs, patience = SCHEDULES[task.size]
    most_epochs, patience = stretch * most_epochs, stretch * patience
    torch.manual_seed(seed)
    random = np.random.default_rng(seed)
    regression = task.metric == "rmse"
    known = graphs.labels[split["train"]]
    centre, scale = (np.nanmean(known), np.nanstd(known)) if regression else (0, 1)
    targets = torch.from_numpy((graphs.labels - centre) / scale)
    loss = functional.mse_loss if regression else functional.binary_cross_entropy_with_logits

    network = Network(model, graphs, attributes=task.smiles is None, **architecture)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    steps = math.ceil(len(known) / batch_size)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, learning_rate, total_steps=steps * most_epochs, pct_start=0.1
    )

    def in_batches(part: str) -> list[Batch]:
        rows = split[part]
        return [gather(graphs, rows[i : i + batch_size]) for i in range(0, len(rows), batch_size)]

    @torch.no_grad()
    def evaluate(part: str, batches: list[Batch]) -> dict[str, float]:
        network.eval()
        outputs = torch.cat([network(batch) for batch in batches]).double()
        predictions = outputs * scale + centre if regression else outputs.sigmoid()
        return score(task, graphs.labels[split[part]], predictions.numpy())

    validation = in_batches("valid")
    best_rank, best_epoch = (math.inf, 0.0), 0
    for epoch in range(1, most_epochs + 1):
        network.train()
        for rows in np.array_split(random.permutation(split["train"]), steps):
            measured = ~targets[rows].isnan()
            optimiser.zero_grad()
            loss(network(gather(graphs, rows))[measured], targets[rows][measured]).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
            optimiser.step()
            schedule.step()
        scores = evaluate("valid", validation)
        # Accuracy on a hundred graphs often ties; AUROC then decides.
        rank = (task.loss(scores), -scores.get("auroc", 0.0))
        if rank < best_rank:
            best_rank, best_epoch, valid = rank, epoch, scores
            weights = copy.deepcopy(network.state_dict())
        elif epoch - best_epoch >= patience:
            break
    train_seconds = time.process_time() - start
    network.load_state_dict(weights)
    return {
        "parameters": sum(weight.numel() for weight in network.parameters()),
        "train_seconds": train_seconds,
        "epochs": epoch,
        "best_epoch": best_epoch,
        "hit_cap": epoch - best_epoch < patience,
        "valid": valid,
        "test": evaluate("test", in_batches("test")),
    }
