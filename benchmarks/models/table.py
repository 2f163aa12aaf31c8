"""The results as Markdown: scores, then what each cost."""

import statistics
from collections.abc import Callable, Sequence

from benchmarks._measure import print_table
from benchmarks.models.results import Record, Results
from benchmarks.models.tasks import Task

_UNITS = {"auroc": "AUROC %", "accuracy": "accuracy %", "rmse": "RMSE"}


def print_tables(results: Results, models: Sequence[str], tasks: Sequence[Task], part: str) -> None:
    """Print one table for each quantity, with a row for each model and a column for each task."""

    def show(title: str, cell: Callable[[Task, list[Record]], str], *, units: bool = False) -> None:
        print(f"{title}\n")
        header = [f"{task.name}, {_UNITS[task.metric]}" if units else task.name for task in tasks]
        rows = [
            [
                model,
                *(cell(t, runs) if (runs := results.runs(model, t.name)) else "" for t in tasks),
            ]
            for model in models
        ]
        print_table(["model", *header], rows)

    def score(task: Task, runs: list[Record]) -> str:
        factor, digits = (1, 3) if task.metric == "rmse" else (100, 1)
        values = [factor * run[part][task.metric] for run in runs]
        spread = f" ± {statistics.stdev(values):.{digits}f}" if len(values) > 1 else ""
        return f"{statistics.mean(values):.{digits}f}{spread} ({len(values)})"

    show(f"Scores on `{part}`: mean ± sd (runs)", score, units=True)
    show("Parameters (tree nodes for the forest)", _parameters)
    show("CPU seconds of one run: training (with reading and scoring)", _seconds)
    show("Epochs run (runs ended by the epoch cap)", _epochs)


def _mean(runs: list[Record], field: str) -> float:
    return statistics.mean(run[field] for run in runs)


def _parameters(_: Task, runs: list[Record]) -> str:
    return f"{_mean(runs, 'parameters'):,.0f}"


def _seconds(_: Task, runs: list[Record]) -> str:
    return f"{_mean(runs, 'train_seconds'):.1f} ({_mean(runs, 'seconds'):.1f})"


def _epochs(_: Task, runs: list[Record]) -> str:
    if "epochs" not in runs[0]:
        return ""
    capped = f" ({sum(run['hit_cap'] for run in runs)})" if "hit_cap" in runs[0] else ""
    return f"{_mean(runs, 'epochs'):.0f}{capped}"
