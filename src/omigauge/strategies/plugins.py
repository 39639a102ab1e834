"""Users' own methods: estimators, functions and commands, as methods like any other."""

import shutil
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from omigauge.arrays import Floats, Ints
from omigauge.errors import InputError
from omigauge.solvers.families import FAMILIES
from omigauge.strategies import host
from omigauge.strategies.flexible import Flexible, Predictor, Training, out_of_fold
from omigauge.strategies.plugin_code import Code
from omigauge.strategies.problem import Fit, FitError, Problem, Subjects

TIMEOUT = 600.0  # seconds a call


@dataclass(frozen=True)
class Plugin:
    key: str
    timeout: float = field(compare=False)
    code: Code = field(compare=False)
    estimator: bool = field(compare=False)
    families: tuple[str, ...] = field(compare=False)

    @classmethod
    def of(cls, code: Code, timeout: float) -> "Plugin":
        """Imports the plug-in, in a subprocess, so that a broken one stops the run at once."""
        if code.command:
            if code.command[0] not in code.files and not shutil.which(code.command[0]):
                raise InputError(f"the program {code.command[0]} is not on the PATH")
            return cls(code.key, timeout, code, False, tuple(FAMILIES))
        try:
            estimator, families, modules = host.call(code, host.LOAD_SECONDS, "describe", 0)
        except FitError as error:
            raise InputError(f"{code.target or 'it'} cannot be imported: {error}") from None
        code = code.including(modules)
        return cls(code.key, timeout, code, estimator, families)

    def fit(self, problem: Problem) -> Fit:
        if self.estimator:
            return Flexible.of(problem, self._train, self.code.purpose)
        return Deferred(self, problem)

    def _train(self, data: Training) -> Predictor:
        # The model is kept here as bytes, so that it outlives the subprocess that fitted it.
        seed = data.seed
        fitted = host.call(self.code, self.timeout, "train", seed, data)
        return lambda x: host.call(self.code, self.timeout, "predict", seed, fitted, x)


@dataclass(frozen=True, eq=False)
class Deferred:
    """A function or a command, which fits and predicts in one call."""

    plugin: Plugin
    problem: Problem
    linear = None

    @property
    def nbytes(self) -> int:
        return sum(block.nbytes for block in self.problem.blocks.values())

    def predict(self, subjects: Subjects) -> Floats:
        return self._call(slice(None), subjects.only(self.problem.blocks), "all")

    @cached_property
    def oof(self) -> Floats:
        def predict(fold: int, rest: Ints, held: Ints) -> Floats:
            test = {name: block.values()[held] for name, block in self.problem.blocks.items()}
            return self._call(rest, Subjects(test), fold)

        return out_of_fold(self.problem, predict)

    def _call(self, rows: Ints | slice, test: Subjects, label: int | str) -> Floats:
        problem, code = self.problem, self.plugin.code
        train = {name: block.values()[rows] for name, block in problem.blocks.items()}
        features = {name: block.features for name, block in problem.blocks.items()}
        assert problem.folds is not None
        folds = np.unique(problem.folds[rows], return_inverse=True)[1]
        arguments = train, problem.y[rows].copy(), folds, test, features, problem.family.name
        seed = problem.seed(code.purpose, label)
        eta: Floats = host.call(code, self.plugin.timeout, "fit_and_predict", seed, *arguments)
        return eta
