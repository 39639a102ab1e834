"""What runs beside a plug-in's code: in its subprocess, or in the foreground for `replay`."""

import inspect
import json
import os
import random
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import chdir
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd

from omigauge.arrays import Floats
from omigauge.solvers.families import FAMILIES
from omigauge.strategies import folder, plugin_code, scikit
from omigauge.strategies.flexible import Training, as_linear_predictor
from omigauge.strategies.plugin_code import Code
from omigauge.strategies.problem import FitError, Subjects


@dataclass(frozen=True, eq=False)
class Guest:
    """One plug-in, loaded."""

    code: Code
    folder: Path
    scratch: Path
    plugin: Any

    @classmethod
    def load(cls, code: Code, scratch: Path) -> "Guest":
        place = plugin_code.unpack(code, scratch)
        with chdir(place):
            plugin = None if code.command else plugin_code.load(code, place)
            if inspect.isclass(plugin):
                plugin = plugin(**code.options)
            elif hasattr(plugin, "fit") and code.options:
                from sklearn.base import clone

                plugin = clone(plugin).set_params(**code.options)
        return cls(code, place, scratch, plugin)

    def call(self, action: str, seed: int, *arguments: Any) -> Any:
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002  (for plug-ins that use the global generator)
        with chdir(self.folder):
            return getattr(self, action)(seed, *arguments)

    def describe(self, seed: int) -> tuple[bool, tuple[str, ...]]:
        """Whether it is an estimator, and the families that it can fit."""
        if hasattr(self.plugin, "fit"):
            return True, scikit.families(self.plugin)
        if not callable(self.plugin):
            kind = type(self.plugin).__name__
            raise FitError(f"it is a {kind}, not an estimator or a function f(train, y, test)")
        try:
            inspect.signature(self.plugin).bind({}, None, {}, **self._keywords(seed, "gaussian"))
        except TypeError as error:
            raise FitError(
                f"it cannot be called as f(train, y, test, **options): {error}"
            ) from None
        return False, tuple(FAMILIES)

    def train(self, seed: int, data: Training) -> bytes:
        return bytes(cloudpickle.dumps(scikit.train(self.plugin, data)))

    def predict(self, seed: int, fitted: bytes, x: Any) -> Any:
        return cloudpickle.loads(fitted)(x)

    def fit_and_predict(
        self,
        seed: int,
        train: dict[str, Floats],
        y: Floats,
        subjects: Subjects,
        named: dict[str, Sequence[str] | None],
        family: str,
    ) -> Floats:
        n = len(subjects)
        test = {name: _writeable(subjects.pick(name, x)) for name, x in subjects.blocks.items()}
        train = {name: _writeable(x) for name, x in train.items()}
        features = {
            name: _numbered(name, x.shape[1]) if named[name] is None else pd.Index(named[name])
            for name, x in train.items()
        }
        run = self._command if self.code.command else self._function
        returned = run(seed, train, folder.outcome_columns(y, family), test, features, family)
        return as_linear_predictor(returned, family, (n, *FAMILIES[family].null(y).shape))

    def _keywords(self, seed: int, family: str) -> dict[str, Any]:
        taken = inspect.signature(self.plugin).parameters
        offered = {"seed": seed, "random_state": seed, "family": family}
        return {name: value for name, value in offered.items() if name in taken} | self.code.options

    def _function(
        self,
        seed: int,
        train: dict[str, Floats],
        outcome: dict[str, Floats],
        test: dict[str, Floats],
        features: dict[str, pd.Index],
        family: str,
    ) -> Any:
        def frames(blocks: dict[str, Floats]) -> dict[str, pd.DataFrame]:
            return {
                b: pd.DataFrame(x, columns=features[b].copy(), copy=False)
                for b, x in blocks.items()
            }

        y = pd.DataFrame(outcome).squeeze("columns")
        returned = self.plugin(frames(train), y, frames(test), **self._keywords(seed, family))
        if isinstance(returned, pd.Series | pd.DataFrame):
            ordered = returned.sort_index()
            # Labels that are the held-out rows' own say which row each prediction is for.
            return ordered if ordered.index.equals(pd.RangeIndex(len(ordered))) else returned
        return returned

    def _command(
        self,
        seed: int,
        train: dict[str, Floats],
        outcome: dict[str, Floats],
        test: dict[str, Floats],
        features: dict[str, pd.Index],
        family: str,
    ) -> Any:
        code = self.code

        def located(value: Any) -> Any:
            return (
                str(self.folder / value)
                if isinstance(value, str) and value in code.files
                else value
            )

        options = {"seed": seed, "family": family, "blocks": list(train)}
        options |= {name: located(value) for name, value in code.options.items()}
        variables = {
            f"OMIGAUGE_{name.upper()}": ",".join(map(str, v if isinstance(v, list) else [v]))
            for name, v in options.items()
        }
        with tempfile.TemporaryDirectory(dir=self.scratch) as name:
            data, ids = Path(name), {}
            for part, blocks in (("train", train), ("test", test)):
                for block, x in blocks.items():
                    ids[part] = folder.sample_ids(part, range(len(x)))
                    folder.append(data / part / f"{block}.csv", ids[part], features[block], x.T)
            folder.append(data / "train/outcome.csv", ids["train"], [*outcome], [*outcome.values()])
            (data / "options.json").write_text(json.dumps(options))
            # A file, not a pipe: a process that the command leaves behind would hold a pipe open.
            with tempfile.TemporaryFile("w+", errors="replace", dir=self.scratch) as said:
                status = subprocess.call(
                    [*map(located, code.command), name],
                    cwd=data,
                    env=os.environ | variables,
                    stdin=subprocess.DEVNULL,
                    stdout=said,
                    stderr=said,
                )
                said.seek(0)
                output = said.read()
            if status:
                error = FitError(f"the command ended with status {status}: {_last_lines(output)}")
                error.add_note(output)
                raise error
            return _read_predictions(data / "predictions.csv", ids["test"])


def _writeable(values: Floats) -> Floats:
    return values if values.flags.writeable else values.copy()


@lru_cache(maxsize=64)
def _numbered(block: str, width: int) -> pd.Index:
    return pd.Index([f"{block}_{j + 1}" for j in range(width)])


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
