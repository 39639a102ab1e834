"""What runs beside a plug-in's code: in its subprocess, or in the foreground for `replay`."""

import inspect
import random
from collections.abc import Sequence
from contextlib import chdir
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd

from omigauge.arrays import Floats, Ints
from omigauge.model.settings import numbered
from omigauge.solvers.families import FAMILIES
from omigauge.strategies import folder, plugin_code, scikit
from omigauge.strategies.command import Exchange, run_command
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
    modules: list[Path]  # the user's own, which loading it imported

    @classmethod
    def load(cls, code: Code, scratch: Path) -> "Guest":
        place = plugin_code.unpack(code, scratch)
        with chdir(place), plugin_code.own_imports() as modules:
            plugin = None if code.command else plugin_code.load(code, place)
            if hasattr(plugin, "fit") and not inspect.isclass(plugin) and code.options:
                from sklearn.base import clone

                plugin = clone(plugin).set_params(**code.options)
        return cls(code, place, scratch, plugin, modules)

    def call(self, action: str, seed: int, *arguments: Any) -> Any:
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002  (for plug-ins that use the global generator)
        with chdir(self.folder):
            return getattr(self, action)(seed, *arguments)

    def describe(self, seed: int) -> tuple[bool, tuple[str, ...], list[Path]]:
        """Whether it is an estimator, the families that it can fit, and the user's own modules."""
        if hasattr(self.plugin, "fit"):
            example = self._estimator(seed, "gaussian", {"block": slice(0, 1)})
            return True, scikit.families(example), self.modules
        if not callable(self.plugin):
            kind = type(self.plugin).__name__
            raise FitError(f"it is a {kind}, not an estimator or a function f(train, y, test)")
        keywords = self._keywords(seed, family="gaussian", folds=None)
        try:
            inspect.signature(self.plugin).bind({}, None, {}, **keywords)
        except TypeError as error:
            raise FitError(
                f"it cannot be called as f(train, y, test, **options): {error}"
            ) from None
        return False, tuple(FAMILIES), self.modules

    def train(self, seed: int, data: Training) -> bytes:
        estimator = self._estimator(seed, data.family, data.blocks)
        return bytes(cloudpickle.dumps(scikit.train(estimator, data)))

    def _estimator(self, seed: int, family: str, blocks: dict[str, slice]) -> Any:
        if not inspect.isclass(self.plugin):
            return self.plugin
        return self.plugin(**self._keywords(seed, family=family, blocks=blocks))

    def predict(self, seed: int, fitted: bytes, x: Any) -> Any:
        return cloudpickle.loads(fitted)(x)

    def fit_and_predict(
        self,
        seed: int,
        train: dict[str, Floats],
        y: Floats,
        folds: Ints,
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
        data = Exchange(train, folder.outcome_columns(y, family), folds, test, features, family)
        if self.code.command:
            returned = run_command(self.code, self.folder, self.scratch, seed, data)
        else:
            returned = self._function(seed, data)
        return as_linear_predictor(returned, family, (n, *FAMILIES[family].null(y).shape))

    def _keywords(self, seed: int, **offered: Any) -> dict[str, Any]:
        """The options, and whatever else on offer the plug-in takes."""
        taken = inspect.signature(self.plugin).parameters
        offered |= {"seed": seed, "random_state": seed}
        return {name: value for name, value in offered.items() if name in taken} | self.code.options

    def _function(self, seed: int, data: Exchange) -> Any:
        def frames(blocks: dict[str, Floats]) -> dict[str, pd.DataFrame]:
            names = data.features
            return {
                b: pd.DataFrame(x, None, names[b].copy(), copy=False) for b, x in blocks.items()
            }

        y = pd.DataFrame(data.outcome).squeeze("columns")
        keywords = self._keywords(seed, family=data.family, folds=data.folds)
        returned = self.plugin(frames(data.train), y, frames(data.test), **keywords)
        if isinstance(returned, pd.Series | pd.DataFrame):
            ordered = returned.sort_index()
            # Labels that are the held-out rows' own say which row each prediction is for.
            return ordered if ordered.index.equals(pd.RangeIndex(len(ordered))) else returned
        return returned


def _writeable(values: Floats) -> Floats:
    return values if values.flags.writeable else values.copy()


@lru_cache(maxsize=64)
def _numbered(block: str, width: int) -> pd.Index:
    return pd.Index(numbered(block, width))
