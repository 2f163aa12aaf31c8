"""Train every model on every task, resuming from a results file, and print the tables."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from benchmarks.models.results import Results
from benchmarks.models.runner import MODELS, Runner
from benchmarks.models.table import print_tables
from benchmarks.models.tasks import TASKS


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.models", description=__doc__)
    add = parser.add_argument
    add("data", type=Path, nargs="?", help="the folder holding molecules/, graphs/ and splits/")
    add("--models", nargs="+", choices=MODELS, default=MODELS)
    add("--tasks", nargs="+", choices=TASKS, default=TASKS)
    add("--seeds", nargs="+", type=int, help="default: 0 to 4; 0 to 2 for baselines on HIV")
    add("--results", type=Path, default=Path("out/models.jsonl"), help="default: %(default)s")
    add("--redo", action="store_true", help="repeat the chosen runs, after changing a model")
    add("--stretch", type=int, default=1, help="multiplies the networks' epoch caps and patience")
    add("--table", action="store_true", help="print the tables and train nothing")
    add("--part", choices=("test", "valid"), default="test", help="whose scores to print")
    arguments = parser.parse_args(argv)
    tasks = [TASKS[name] for name in arguments.tasks]
    try:
        results = Results(arguments.results)
    except ValueError as error:
        parser.error(str(error))
    if not arguments.table:
        if arguments.data is None:
            parser.error("give the data folder, or --table to print the results so far")
        needed = {TASKS[name] for task in tasks for name in (task.name, *task.tuned_on)}
        paths = {arguments.data / path for t in needed for path in (t.data, t.split) if path}
        if missing := sorted(str(path) for path in paths if not path.exists()):
            parser.error(f"missing {', '.join(missing)}; add them, or choose other --tasks")
        runner = Runner(arguments.data, results)
        runner.fill(
            arguments.models, tasks, arguments.seeds, redo=arguments.redo, stretch=arguments.stretch
        )
    print_tables(results, arguments.models, tasks, arguments.part)


if __name__ == "__main__":
    main()
