"""The scikit-learn estimators that `omigauge` exports.

All take `family` ("gaussian", "binomial", "multinomial" or "cox") and `cv` (as in scikit-learn; by
default 10 stratified folds). `blocks` maps names to slices, positions or column names. A setting
left at None is tuned, and takes the cross-validation minimum.
"""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any, ClassVar

import numpy as np
from sklearn.base import is_classifier

from omigauge.strategies import joint, learners, rules, scikit
from omigauge.strategies.catalogue import LEARNERS
from omigauge.strategies.estimator import Estimator
from omigauge.strategies.problem import Method
from omigauge.validation import validate

Blocks = Mapping[str, Any] | None


class _Direct(Estimator):
    """An estimator whose parameters are the fields of its method."""

    _kind: ClassVar[Any]

    def _method(self) -> Method:
        names = [field.name for field in fields(self._kind) if hasattr(self, field.name)]
        given = {name: getattr(self, name) for name in names}
        method: Method = validate(
            self._kind, {name: self._plain(value) for name, value in given.items()}
        )
        return method

    def _plain(self, value: Any) -> Any:
        if isinstance(value, Mapping):  # a value per block, by name
            value = [value[name] for name in getattr(self, "blocks", None) or value]
        return np.asarray(value).tolist()

    def _tunes(self) -> bool:
        return getattr(self, "penalty", None) is None and getattr(self, "components", None) is None


class OLS(_Direct):
    """Least squares; the solution of least norm, on the standardised scale, when it is singular."""

    _kind = learners.OLS
    family, cv = "gaussian", None

    def _tunes(self) -> bool:
        return False


class Ridge(_Direct):
    """RSS/2n or −loglik/n, plus penalty · ‖θ‖²/2 on standardised features."""

    _kind = learners.Ridge

    def __init__(self, penalty: float | None = None, *, family: str = "gaussian", cv: Any = None):
        self.penalty, self.family, self.cv = penalty, family, cv


class Lasso(_Direct):
    """RSS/2n or −loglik/n, plus penalty · ‖θ‖₁ on standardised features: glmnet's scale.

    The search stops well past the cross-validation minimum, unless `whole_path` is set.
    """

    _kind = learners.Lasso

    def __init__(
        self,
        penalty: float | None = None,
        *,
        family: str = "gaussian",
        cv: Any = None,
        whole_path: bool = False,
    ):
        self.penalty, self.family, self.cv, self.whole_path = penalty, family, cv, whole_path


class ElasticNet(_Direct):
    """As `Lasso`, with penalty · (l1_ratio · ‖θ‖₁ + (1 − l1_ratio) · ‖θ‖²/2)."""

    _kind = learners.ElasticNet

    def __init__(
        self,
        penalty: float | None = None,
        *,
        l1_ratio: float = 0.5,
        family: str = "gaussian",
        cv: Any = None,
        whole_path: bool = False,
    ):
        self.penalty, self.l1_ratio, self.whole_path = penalty, l1_ratio, whole_path
        self.family, self.cv = family, cv


class PLS(_Direct):
    """Partial least squares."""

    _kind = learners.PLS

    def __init__(self, components: int | None = None, *, family: str = "gaussian", cv: Any = None):
        self.components, self.family, self.cv = components, family, cv


class MultiRidge(_Direct):
    """Ridge with a penalty per block. `penalty` is one value, or one for each block."""

    _kind = joint.MultiRidge

    def __init__(
        self,
        blocks: Blocks = None,
        *,
        penalty: Any = None,
        family: str = "gaussian",
        cv: Any = None,
    ):
        self.blocks, self.penalty, self.family, self.cv = blocks, penalty, family, cv


class Cooperative(_Direct):
    """The lasso plus (rho/2n) Σ over pairs of blocks of ‖X_aθ_a − X_bθ_b‖²."""

    _kind = joint.Cooperative

    def __init__(
        self,
        blocks: Blocks = None,
        *,
        rho: float | Sequence[float] = (0.0, 0.25, 0.5, 1.0),
        penalty: float | None = None,
        family: str = "gaussian",
        cv: Any = None,
        whole_path: bool = False,
    ):
        self.blocks, self.rho, self.penalty, self.whole_path = blocks, rho, penalty, whole_path
        self.family, self.cv = family, cv

    def _tunes(self) -> bool:
        return self.penalty is None or np.size(self.rho) > 1


class IPFLasso(_Direct):
    """The lasso with a penalty factor per block."""

    _kind = joint.IPFLasso

    def __init__(
        self,
        blocks: Blocks = None,
        *,
        factors: Any = None,
        penalty: float | None = None,
        family: str = "gaussian",
        cv: Any = None,
    ):
        self.blocks, self.factors, self.penalty = blocks, factors, penalty
        self.family, self.cv = family, cv

    def _tunes(self) -> bool:
        return self.penalty is None or self.factors is None


class PriorityLasso(_Direct):
    """A lasso per block in `order`, each offset by the earlier ones' out-of-fold predictions."""

    _kind = joint.PriorityLasso

    def __init__(
        self,
        blocks: Blocks = None,
        *,
        order: Sequence[str] | None = None,
        penalty: float | None = None,
        family: str = "gaussian",
        cv: Any = None,
    ):
        self.blocks, self.order, self.penalty = blocks, order, penalty
        self.family, self.cv = family, cv

    def _tunes(self) -> bool:
        return True


class BlockPLS(_Direct):
    """Supervised components per block."""

    _kind = joint.BlockPLS

    def __init__(
        self,
        blocks: Blocks = None,
        *,
        components: int | None = None,
        family: str = "gaussian",
        cv: Any = None,
    ):
        self.blocks, self.components, self.family, self.cv = blocks, components, family, cv


class _Rule(Estimator):
    """`learner` is a built-in learner's name or any scikit-learn estimator."""

    _kind: ClassVar[Any]

    def __init__(
        self,
        learner: Any = "ridge",
        blocks: Blocks = None,
        *,
        family: str = "gaussian",
        cv: Any = None,
    ):
        self.learner, self.blocks, self.family, self.cv = learner, blocks, family, cv

    def _family_name(self) -> str:
        if self.family != "gaussian" or not hasattr(self.learner, "__sklearn_tags__"):
            return self.family
        fallback = "multinomial" if is_classifier(self.learner) else "gaussian"
        return str(getattr(self.learner, "family", fallback))

    def _cv(self) -> Any:
        own = isinstance(self.learner, Estimator) and self.cv is None
        return self.learner.cv if own else self.cv

    def _learner(self) -> Method:
        if isinstance(self.learner, _Direct) and not hasattr(self.learner, "blocks"):
            return self.learner._method()
        if not isinstance(self.learner, str):
            return scikit.Learner(self.learner)
        if self.learner not in LEARNERS:
            raise ValueError(f"learner must be an estimator or one of {', '.join(LEARNERS)}")
        return LEARNERS[self.learner]()

    def _method(self) -> Method:
        method: Method = self._kind(self._learner())
        return method


class Concat(_Rule):
    """The learner on all blocks side by side."""

    _kind = rules.Concat


class Average(_Rule):
    """The mean of the single-block predictions."""

    _kind = rules.Average


class Stack(_Rule):
    """Non-negative weights on the single-block predictions, fitted out of fold."""

    _kind = rules.Stack


class Select(_Rule):
    """The one block that cross-validation prefers."""

    _kind = rules.Select


class Shared(_Rule):
    """The learner on principal components of the equally weighted blocks."""

    def __init__(
        self,
        learner: Any = "ridge",
        blocks: Blocks = None,
        *,
        components: int | None = None,
        family: str = "gaussian",
        cv: Any = None,
    ):
        super().__init__(learner, blocks, family=family, cv=cv)
        self.components = components

    def _method(self) -> Method:
        return rules.Shared(self._learner(), self.components)
