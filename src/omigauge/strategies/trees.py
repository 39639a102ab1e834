"""Forests and boosting from scikit-learn's trees, with defaults that suit wide data."""

from dataclasses import dataclass
from math import ceil, sqrt
from typing import Any, ClassVar

import numpy as np

from omigauge.arrays import Floats
from omigauge.solvers.families import FAMILIES
from omigauge.strategies import scikit
from omigauge.strategies.flexible import Flexible, Predictor, Training
from omigauge.strategies.learners import NOT_SURVIVAL, option
from omigauge.strategies.problem import Problem

# A split looks at one in this many of the features that its tree drew.
SPLIT_SHARE = 3


@dataclass(frozen=True)
class Forest:
    """A random forest whose splits look at about √p features of *each* block.

    A plain forest draws them from the concatenation, where a narrow block is seldom seen.
    """

    families: ClassVar[tuple[str, ...]] = NOT_SURVIVAL
    trees: int = option(200, ge=1)
    leaf: int = option(3, ge=1)
    by_block: bool = True

    def fit(self, problem: Problem) -> Flexible:
        return Flexible.of(problem, self._train, "forest")

    def _train(self, data: Training) -> Predictor:
        from sklearn import config_context
        from sklearn.tree import DecisionTreeRegressor

        rng, state = np.random.default_rng(data.seed), np.random.RandomState(data.seed)
        x, n, family = data.x.astype(np.float32), len(data.y), FAMILIES[data.family]
        runs = data.blocks.values() if self.by_block else [slice(0, x.shape[1])]
        pools = [np.arange(run.start, run.stop) for run in runs]
        sizes = [min(len(pool), ceil(SPLIT_SHARE * sqrt(len(pool)))) for pool in pools]
        grown = []
        with config_context(skip_parameter_validation=True):
            for _ in range(self.trees):
                draws = zip(pools, sizes, strict=True)
                columns = np.concatenate([rng.choice(p, k, replace=False) for p, k in draws])
                # On class indicators, squared error splits as Gini impurity does.
                tree = DecisionTreeRegressor(
                    max_features=ceil(len(columns) / SPLIT_SHARE),
                    min_samples_leaf=self.leaf,
                    random_state=state,
                )
                counts = np.bincount(rng.integers(n, size=n), minlength=n).astype(float)
                grown.append((columns, tree.fit(x[:, columns], data.y, counts, check_input=False)))
        return _Votes(grown, data.y.mean(axis=0), family.name)


@dataclass(frozen=True, eq=False)
class _Votes:
    trees: list[tuple[Floats, Any]]
    mean: Floats
    family: str

    def __call__(self, rows: Any) -> Floats:
        x = np.asfortranarray(rows, dtype=np.float32)
        votes = sum(tree.predict(x[:, columns], check_input=False) for columns, tree in self.trees)
        # The training mean gets one vote, so that no class has probability 0.
        return FAMILIES[self.family].link((votes + self.mean) / (len(self.trees) + 1))


@dataclass(frozen=True)
class Boosting:
    """Gradient boosting, with the number of trees chosen on a third of the folds."""

    families: ClassVar[tuple[str, ...]] = NOT_SURVIVAL
    trees: int = option(200, ge=1)
    depth: int = option(3, ge=1)
    learning_rate: float = option(0.05, gt=0)

    def fit(self, problem: Problem) -> Flexible:
        return Flexible.of(problem, self._train, "boosting")

    def _train(self, data: Training) -> Predictor:
        from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor

        family, width = FAMILIES[data.family], data.x.shape[1]
        model = (GradientBoostingClassifier if family.classes else GradientBoostingRegressor)(
            n_estimators=self.trees,
            max_depth=self.depth,
            learning_rate=self.learning_rate,
            max_features=min(width, ceil(SPLIT_SHARE * sqrt(width))),
            subsample=0.7,
            min_samples_leaf=3,
            random_state=data.seed,
        )
        assert data.folds is not None
        held, y = data.folds % 3 == data.folds.min() % 3, scikit.outcome(data.y, data.family)
        if (~held).sum() > 3 and not family.unfittable(data.y[~held]):
            model.fit(data.x[~held], y[~held])
            if family.classes:
                stages = (
                    family.link(scikit.every_class(p, model.classes_, data.y.shape[1:]))
                    for p in model.staged_predict_proba(data.x[held])
                )
            else:
                stages = (eta for eta in model.staged_predict(data.x[held]))
            losses = [family.loss(data.y[held], eta) for eta in stages]
            model.set_params(n_estimators=int(np.argmin(losses)) + 1)
        return scikit.Fitted(model.fit(data.x, y), data.family, family.null(data.y).shape)
