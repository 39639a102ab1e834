"""What every linear solver returns."""

from dataclasses import dataclass

from omigauge.arrays import Floats


@dataclass(frozen=True)
class Tuned:
    """A linear fit on all rows, at the setting that cross-validation chose or the caller fixed."""

    coef: Floats  # (p,), or (p, classes); on the scale of the matrix that the solver was given
    intercept: Floats  # (), or (classes,)
    penalty: float
    oof: Floats | None  # out-of-fold linear predictors at that setting; None without folds
    cv_loss: float  # their loss, on the scale of `Family.loss`; NaN without folds
    converged: bool = True
    rho: float = 0.0  # the weight on agreement between blocks
