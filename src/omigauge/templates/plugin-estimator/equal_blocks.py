"""An example estimator: ridge regression in which every block has the same total variance."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import Ridge


class EqualBlocks(RegressorMixin, BaseEstimator):
    """X comes imputed and standardised. `blocks` is filled in with each block's columns."""

    def __init__(self, blocks: dict[str, slice] | None = None, alpha: float = 1.0) -> None:
        self.blocks = blocks
        self.alpha = alpha

    def fit(self, X: Any, y: Any) -> Self:
        self.scale_ = np.ones(X.shape[1])
        for columns in (self.blocks or {}).values():
            self.scale_[columns] = 1 / np.sqrt(len(self.scale_[columns]))
        self.ridge_ = Ridge(alpha=self.alpha).fit(X * self.scale_, y)
        return self

    def predict(self, X: Any) -> Any:
        return self.ridge_.predict(X * self.scale_)
