"""The results file: one JSON line for each finished run."""

import json
from pathlib import Path
from typing import Any

VERSION = 1

Record = dict[str, Any]


def _key(record: Record) -> tuple[str, str, int, str]:
    # A tuning trial is told apart by its settings; a run of the table is not.
    trial = json.dumps(record["settings"], sort_keys=True) if record["stage"] == "tune" else ""
    return record["model"], record["task"], record["seed"], trial


class Results:
    """Every run so far. Of two lines for the same run, the later one counts."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._records: dict[tuple[str, str, int, str], Record] = {}
        for number, line in enumerate(path.read_text().splitlines() if path.exists() else [], 1):
            try:
                record = json.loads(line)
                if record["version"] != VERSION:
                    raise ValueError(f"version {record['version']}")
                self._records[_key(record)] = record
            except (ValueError, KeyError, TypeError) as error:
                raise ValueError(
                    f"{path}, line {number}: expected a run of version {VERSION} ({error}). "
                    "Delete the line to repeat that run."
                ) from None

    def find(self, **identity: Any) -> Record | None:
        """The run with this stage, model, task, seed and (when tuning) settings, if finished."""
        return self._records.get(_key(identity))

    def add(self, **fields: Any) -> Record:
        record = {"version": VERSION, **fields}
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a") as file:
            file.write(json.dumps(record) + "\n")
        self._records[_key(record)] = record
        return record

    def runs(self, model: str, task: str) -> list[Record]:
        """The runs behind one cell of the table."""
        return [
            record
            for record in self._records.values()
            if (record["stage"], record["model"], record["task"]) == ("run", model, task)
        ]
