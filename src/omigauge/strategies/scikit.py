"""Any scikit-learn estimator as a learner."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from omigauge.arrays import Floats, Ints
from omigauge.solvers.families import FAMILIES
from omigauge.strategies.flexible import Flexible, Training, as_linear_predictor
from omigauge.strategies.problem import Problem


def outcome(y: Floats, family: str) -> Floats:
    """As scikit-learn spells it: values, class numbers, or a structured `event` and `time`."""
    if family == "cox":
        return np.array(list(zip(y[:, 1], y[:, 0], strict=True)), [("event", "?"), ("time", "f8")])
    return FAMILIES[family].strata(y) if FAMILIES[family].classes else y.copy()


def every_class(probabilities: Floats, seen: Ints, classes: tuple[int, ...]) -> Floats:
    """A column per class, also for one that the training rows lacked; for two, the second only."""
    if not classes:
        return probabilities[:, -1]
    full = np.zeros((len(probabilities), *classes))
    full[:, seen] = probabilities
    return full


def families(estimator: Any) -> tuple[str, ...]:
    from sklearn.base import BaseEstimator, is_classifier, is_regressor

    if not isinstance(estimator, BaseEstimator):
        return tuple(FAMILIES)
    if any(path.rpartition("__")[2] == "family" for path in estimator.get_params()):
        return tuple(FAMILIES)
    if is_classifier(estimator):
        return "binomial", "multinomial"
    return ("gaussian",) if is_regressor(estimator) else ("gaussian", "cox")


@dataclass(frozen=True, eq=False)
class Fitted:
    model: Any
    family: str
    classes: tuple[int, ...]  # the shape of one prediction

    def __call__(self, rows: Any) -> Floats:
        model, x = self.model, np.asarray(rows)
        if not FAMILIES[self.family].classes:
            values = model.predict(x)
        elif hasattr(model, "predict_proba"):
            values = model.predict_proba(x)
            if hasattr(model, "classes_"):
                values = every_class(np.asarray(values), model.classes_, self.classes)
        elif hasattr(model, "decision_function"):
            # A margin is on no scale of probability, so it is taken as the linear predictor.
            margin = np.asarray(model.decision_function(x))
            if self.classes and margin.ndim == 1:
                margin = np.column_stack([-margin, margin]) / 2
            return as_linear_predictor(margin, "gaussian", (len(x), *self.classes))
        else:
            values = model.predict(x)
        return as_linear_predictor(values, self.family, (len(x), *self.classes))


def train(estimator: Any, data: Training) -> Fitted:
    """Fit a copy, giving it the blocks, the family, the folds and a seed where it takes them."""
    from sklearn.base import clone

    model = clone(estimator, safe=False)
    if hasattr(model, "get_params"):
        model.set_params(**_settings(model, data))
    model.fit(data.x if data.x.flags.writeable else data.x.copy(), outcome(data.y, data.family))
    return Fitted(model, data.family, FAMILIES[data.family].null(data.y).shape)


def _settings(model: Any, data: Training) -> dict[str, Any]:
    from sklearn.model_selection import PredefinedSplit

    parameters = model.get_params()
    given: dict[str, Any] = {}
    for path, value in parameters.items():
        owner, _, name = path.rpartition("__")
        ours = type(parameters.get(owner, model)).__module__.startswith("omigauge.")
        if name == "random_state" and value is None:
            given[path] = data.seed
        elif name == "blocks":
            given[path] = data.blocks
        elif name == "family" and value in (None, "gaussian"):
            given[path] = data.family
        # An estimator's own folds would split a group, and tune on its other samples.
        elif name == "cv" and (data.grouped or (ours and value is None)):
            given[path] = PredefinedSplit(data.folds)
    return given


@dataclass(frozen=True, eq=False)
class Learner:
    """An estimator that is fitted in this process, as inside one of our own estimators."""

    estimator: Any

    @property
    def families(self) -> tuple[str, ...]:
        return families(self.estimator)

    def fit(self, problem: Problem) -> Flexible:
        return Flexible.of(problem, self._train, "estimator")

    def _train(self, data: Training) -> Fitted:
        return train(self.estimator, data)
