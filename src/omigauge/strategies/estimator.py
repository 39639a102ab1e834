"""What all the scikit-learn estimators share: they validate, build a `Problem` and delegate."""

import warnings
from collections.abc import Mapping
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import accuracy_score, r2_score
from sklearn.model_selection import StratifiedKFold, check_cv
from sklearn.utils import ClassifierTags, RegressorTags, check_array, check_consistent_length
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from omigauge.arrays import Floats, Ints
from omigauge.solvers.families import FAMILIES, Family
from omigauge.strategies.folds import deal
from omigauge.strategies.joint import check_blocks
from omigauge.strategies.problem import Block, Method, Problem, Subjects

DEFAULT_FOLDS = 10


def _classifies(estimator: "Estimator") -> bool:
    return estimator._family_name() in ("binomial", "multinomial")


class Estimator(BaseEstimator):
    family: str
    cv: Any

    def _method(self) -> Method:
        raise NotImplementedError

    def _tunes(self) -> bool:
        """Whether the fit needs folds."""
        return True

    def _cv(self) -> Any:
        return self.cv

    def _family_name(self) -> str:
        return self.family

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.input_tags.allow_nan = True
        if _classifies(self):
            tags.estimator_type = "classifier"
            tags.classifier_tags = ClassifierTags(multi_class=self._family_name() == "multinomial")
        elif self._family_name() == "gaussian":
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Missing values are imputed by the training mean. `groups` goes to the `cv` splitter."""
        method, name = self._method(), self._family_name()
        if name not in method.families:
            raise ValueError(f"family must be one of {', '.join(method.families)}, not {name!r}")
        family = FAMILIES[name]
        X, y = self._validate(X, y, family)
        if cause := family.unfittable(y):
            raise ValueError(cause)
        self._columns = self._locate(getattr(self, "blocks", None), X.shape[1])
        check_blocks(method, list(self._columns))
        blocks = {name: Block.of(name, X[:, columns]) for name, columns in self._columns.items()}
        folds = self._folds(X, y, family, groups) if self._tunes() else None
        self._fit = fit = method.fit(Problem(blocks, y, family, folds, grouped=groups is not None))
        if hasattr(fit, "weights"):
            self.weights_ = dict(zip(blocks, fit.weights.tolist(), strict=True))
        self._level = 0.0
        if linear := fit.linear:
            if family.shift_free:  # reported as glmnet does
                self._level = float(linear.intercept.mean())
            coef = np.zeros((X.shape[1], *linear.intercept.shape))
            for name, columns in self._columns.items():
                coef[columns] += linear.coefs[name]
            self.coef_, self.intercept_ = coef.T, linear.intercept[()] - self._level
            self.penalty_, self.converged_ = linear.penalty, linear.converged
            for setting, value in linear.chosen.items():
                setattr(self, f"{setting}_", value)
            if not linear.converged:
                warnings.warn("the fit has not converged", ConvergenceWarning, stacklevel=2)
        return self

    def _validate(self, X: Any, y: Any, family: Family) -> tuple[Floats, Floats]:
        rules = {"dtype": np.float64, "ensure_all_finite": "allow-nan", "ensure_min_samples": 2}
        if family.name == "cox":
            X, y = validate_data(self, X, **rules), _survival(y)
            check_consistent_length(X, y)
            return X, y
        X, y = validate_data(self, X, y, y_numeric=not family.classes, **rules)
        if not family.classes:
            return X, y.astype(float)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if family.name == "multinomial":
            return X, np.eye(len(self.classes_))[codes]
        if len(self.classes_) > 2:
            raise ValueError('Only binary classification is supported. Use family="multinomial".')
        return X, codes.astype(float)

    def _locate(self, blocks: Mapping[str, Any] | None, width: int) -> dict[str, Any]:
        """Each block's columns, from slices, positions, a mask or column names."""
        if blocks is None:
            return {"X": slice(None)}
        if not isinstance(blocks, Mapping) or not blocks:
            raise ValueError('blocks must map names to columns, as in {"rna": slice(0, 100)}')
        names = {name: j for j, name in enumerate(getattr(self, "feature_names_in_", ()))}
        located: dict[str, Any] = {}
        columns: Any
        for block, given in blocks.items():
            if isinstance(given, slice):
                columns, fits = given, (given.stop or 0) <= width
            else:
                listed = np.atleast_1d(np.asarray(given, dtype=object)).tolist()
                if unknown := [c for c in listed if isinstance(c, str) and c not in names]:
                    remedy = ' In a Pipeline, call set_output(transform="pandas").' * (not names)
                    raise ValueError(f"block {block!r}: X has no column {unknown[0]!r}.{remedy}")
                columns = np.array([names[c] if isinstance(c, str) else c for c in listed])
                fits = bool(listed) and bool(np.all((-width <= columns) & (columns < width)))
            if not fits or not np.arange(width)[columns].size:
                raise ValueError(f"block {block!r} must name columns that X has; it has {width}")
            located[block] = columns
        return located

    def _folds(self, X: Floats, y: Floats, family: Family, groups: Any) -> Ints:
        strata, cv = family.strata(y), self._cv()
        if cv is None and groups is None:
            return deal(strata, min(DEFAULT_FOLDS, len(y)))
        if groups is not None and (cv is None or isinstance(cv, Integral)):
            return deal(strata, int(cv or DEFAULT_FOLDS), np.unique(groups, return_inverse=True)[1])
        if isinstance(cv, Integral) and strata.any():
            cv = StratifiedKFold(cv)
        folds = np.full(len(y), -1)
        for fold, (train, held) in enumerate(check_cv(cv).split(X, strata, groups)):
            if (folds[held] >= 0).any() or len(train) + len(held) != len(y):
                break
            folds[held] = fold
        else:
            if folds.min() == 0:
                return folds
        raise ValueError("cv must hold each row out exactly once, as KFold and GroupKFold do")

    def _linear_predictor(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, dtype=np.float64, ensure_all_finite="allow-nan")
        subjects = Subjects({name: X[:, columns] for name, columns in self._columns.items()})
        return self._fit.predict(subjects) - self._level

    def predict(self, X: Any) -> Any:
        """Values, class labels, or for `cox` the log hazard ratio."""
        if not _classifies(self):
            return self._linear_predictor(X)
        called = self.predict_proba(X).argmax(axis=1)
        return self.classes_[called]

    @available_if(_classifies)  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Floats:
        eta = self._linear_predictor(X)
        return eta[:, 1] - eta[:, 0] if eta.shape[1:] == (2,) else eta

    @available_if(_classifies)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        eta = self._linear_predictor(X)
        p = FAMILIES[self._family_name()].response(eta)
        return np.column_stack([1 - p, p]) if p.ndim == 1 else p

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², accuracy, or Harrell's concordance."""
        if self._family_name() == "cox":
            return FAMILIES["cox"].scores(_survival(y), self.predict(X))["concordance"]
        metric = accuracy_score if _classifies(self) else r2_score
        return float(metric(y, self.predict(X), sample_weight=sample_weight))


def _survival(y: Any) -> Floats:
    try:
        columns = check_array(np.column_stack([y["time"], y["event"]]), dtype=np.float64)
    except (IndexError, KeyError, TypeError):
        raise ValueError('family="cox" needs a structured y with fields event and time') from None
    if (columns[:, 0] < 0).any() or not np.isin(columns[:, 1], (0, 1)).all():
        raise ValueError("times must be 0 or above, and events true or false")
    return np.asarray(columns)
