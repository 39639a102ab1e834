"""Run a command plug-in on a folder of CSV files, and read its predictions."""

import json
import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from omigauge.arrays import Floats, Ints
from omigauge.strategies import folder
from omigauge.strategies.plugin_code import Code
from omigauge.strategies.problem import FitError

PREDICTIONS = "predictions.csv"


@dataclass(frozen=True, eq=False)
class Exchange:
    """What a function or a command is given."""

    train: dict[str, Floats]
    outcome: dict[str, Floats]
    folds: Ints
    test: dict[str, Floats]
    features: dict[str, pd.Index]
    family: str


def run_command(code: Code, home: Path, scratch: Path, seed: int, data: Exchange) -> Any:
    """`home` is the folder that the plug-in's files are in."""

    def located(value: Any) -> Any:
        return str(home / value) if isinstance(value, str) and value in code.files else value

    options = {"seed": seed, "family": data.family, "blocks": list(data.train)}
    options |= {name: located(value) for name, value in code.options.items()}
    variables = {
        f"OMIGAUGE_{name.upper()}": ",".join(map(str, v if isinstance(v, list) else [v]))
        for name, v in options.items()
    }
    # A file, not a pipe: a process that the command leaves behind would hold a pipe open.
    with (
        tempfile.TemporaryDirectory(dir=scratch) as name,
        tempfile.TemporaryFile("w+", errors="replace", dir=scratch) as said,
    ):
        place = Path(name)
        ids = _write(place, data)
        (place / "options.json").write_text(json.dumps(options))
        _copy_files(code, home, place)
        status = subprocess.call(
            [*map(located, code.command), name],
            cwd=place,
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            stdout=said,
            stderr=said,
        )
        if status:
            said.seek(0)
            output = said.read()
            error = FitError(f"the command ended with status {status}: {_last_lines(output)}")
            error.add_note(output)
            raise error
        return _read_predictions(place / PREDICTIONS, ids)


def _write(place: Path, data: Exchange) -> list[str]:
    """Gives the ids of the test rows."""
    ids = {}
    for part, blocks in (("train", data.train), ("test", data.test)):
        for block, x in blocks.items():
            ids[part] = folder.sample_ids(part, range(len(x)))
            folder.append(place / part / f"{block}.csv", ids[part], data.features[block], x.T)
    folder.append(place / "train/outcome.csv", ids["train"], [*data.outcome], data.outcome.values())
    folder.append(place / "folds.csv", ids["train"], ["fold"], [data.folds + 1])
    return ids["test"]


def _copy_files(code: Code, home: Path, place: Path) -> None:
    """Let the command find the files that it names by the same relative paths."""
    for name in code.files:
        path = place / name
        if place in path.parents and ".." not in path.parts and name != PREDICTIONS:
            path.parent.mkdir(parents=True, exist_ok=True)
            if not path.exists():
                shutil.copy(home / name, path)


def _last_lines(output: str) -> str:
    return " / ".join([line.strip() for line in output.splitlines() if line.strip()][-3:])[-300:]


def _read_predictions(path: Path, ids: list[str]) -> Any:
    if not path.is_file():
        raise FitError("the command wrote no predictions.csv in the folder that it was given")
    table = pd.read_csv(path, float_precision="round_trip")
    if len(table) == len(ids) - 1 and table.columns[0] in ids:
        table = pd.read_csv(path, header=None, float_precision="round_trip")
    # R's write.csv adds a column of row numbers.
    if table.shape[1] > 1 and table.columns[0] == "Unnamed: 0" and table.iloc[:, 0].dtype == int:
        table = table.iloc[:, 1:]
    labelled = table.shape[1] > 1 and not pd.api.types.is_numeric_dtype(table.iloc[:, 0])
    if not labelled:
        return table
    table = table.set_index(table.columns[0])
    if len(table) == len(ids) and set(table.index) != set(ids):
        raise FitError("the ids in predictions.csv are not those of the test files")
    return table.loc[ids] if len(table) == len(ids) else table
