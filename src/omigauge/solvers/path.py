"""The cross-validated penalised path: lasso, elastic net and cooperative learning."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from omigauge.arrays import Floats, Ints
from omigauge.solvers.active_set.apart import Apart, block_tasks
from omigauge.solvers.active_set.columns import Columns
from omigauge.solvers.active_set.gram import Moments
from omigauge.solvers.active_set.task import Solver, Task
from omigauge.solvers.families import Cox, Family, Gaussian, Multinomial
from omigauge.solvers.tuned import Tuned

PENALTIES = 100
# Optimality conditions hold to these fractions of the penalty: in the returned fit and wherever
# Newton steps are exact, and in the other fits along the path. FLOOR is for penalties near zero.
TIGHT, LOOSE, FLOOR = 1e-7, 1e-3, 1e-10
# The search goes at least this far past the minimum, and this far down the path: with a weak signal
# spread over many features, the loss often rises before it falls.
PATIENCE, FEWEST = 10, 26
# With fewer, a solver for each block costs more than its smaller factor saves.
APART_FEATURES = 500

FOLDS, ALL_ROWS = slice(0, -1), slice(-1, None)


def fit_path(
    xs: Sequence[Floats],
    y: Floats,
    family: Family,
    folds: Ints | None,
    *,
    penalty: float | None = None,
    l1_ratio: float = 1.0,
    penalty_factor: Floats | None = None,
    weights: Floats | None = None,
    offset: Floats | None = None,
    rhos: Sequence[float] = (0.0,),
    whole_path: bool = False,
) -> Tuned:
    """Minimise, over an intercept and θ, at the given or the cross-validated penalty λ,

        loss(y, offset + intercept + Xθ)
        + λ Σ_j penalty_factor_j · (l1_ratio·|θ_j| + (1 − l1_ratio)·θ_j²/2)
        + (ρ/2n) Σ over pairs of blocks of ‖X_aθ_a − X_bθ_b‖²

    X is the standardised blocks side by side, and ρ the best of `rhos`. `weights` are scaled to
    mean 1 in each fit. Cross-validation scores the loss alone, so `cv_loss` compares across ρ and
    penalty factors; for Cox it is Verweij and van Houwelingen's. The path stops once the loss has
    clearly passed its minimum, unless `whole_path`.

    Time grows with the cube of the number of non-zero coefficients, and memory with its square. For
    an `l1_ratio` at or near 0 on wide data, use ridge.
    """
    if folds is None and (penalty is None or len(rhos) > 1):
        raise ValueError("choosing the penalty or rho needs folds")
    task, centre = make_task(xs, y, family, folds, penalty_factor, weights, offset, any(rhos))
    solvers = Solvers(task)

    def choose(rho: float) -> tuple[Choice, float, Path, Solver]:
        final = solvers.of(ALL_ROWS, rho)
        path = Path(task, final, l1_ratio)
        if folds is None:
            assert penalty is not None
            return Choice(penalty, np.nan, None), rho, path, final
        solver = solvers.of(FOLDS, rho)
        solver.solve(path.start)
        if penalty is None:
            return _search(solver, path, task, whole_path), rho, path, final
        stretch = solver.solve(path.approach(penalty))
        return Choice(penalty, stretch.loss[-1].sum(), stretch.oof[-1]), rho, path, final

    (chosen, loss, oof), rho, path, final = min(map(choose, rhos), key=lambda each: each[0].loss)
    converged = final.solve(path.approach(chosen)).converged
    coef, intercept = (each[0] for each in final.coefficients())
    if isinstance(family, Multinomial):
        intercept = intercept - intercept.mean()
    else:
        coef, intercept = coef[:, 0], np.asarray(intercept[0] + centre)
        oof = None if oof is None else oof[:, 0] + centre
    return Tuned(coef.copy(), intercept, chosen, oof, float(loss) / len(y), converged, rho)


def warm(family: Family) -> None:
    """Compile the family's kernels, or load them from disk."""
    y = {"multinomial": np.eye(2), "cox": np.ones((2, 2))}.get(family.name, np.arange(2.0))
    for width in (1, 100):  # narrow and wide tables take different kernels
        fit_path([np.tile([[-1.0], [1.0]], width)], y, family, None, penalty=1.0)
    if isinstance(family, Cox):
        family.scores(y, np.zeros(2))  # concordance


def make_task(
    xs: Sequence[Floats],
    y: Floats,
    family: Family,
    folds: Ints | None,
    penalty_factor: Floats | None = None,
    weights: Floats | None = None,
    offset: Floats | None = None,
    agreeing: bool = False,
) -> tuple[Task, float]:
    """Fill in the defaults, with one array type each, so that each kernel compiles once.

    Also returns what was taken off a continuous outcome, so that a large mean costs no precision.
    """
    blocks = tuple(np.asarray(x, dtype=float) for x in [x for x in xs if x.shape[1]] or xs[:1])
    widths = tuple(x.shape[1] for x in blocks)
    n, p = len(blocks[0]), sum(widths)
    y = np.asarray(y, dtype=float).reshape(len(y), -1)
    shift = np.zeros((n, y.shape[1] if isinstance(family, Multinomial) else 1))
    if offset is not None:
        shift += np.reshape(offset, (n, -1))
    centre = 0.0
    if isinstance(family, Gaussian):
        centre = float(y[0, 0] - shift[0, 0])  # unlike the mean, makes a constant exactly zero
        y = y - centre
    weights = np.ones(n) if weights is None else np.asarray(weights, dtype=float) / np.mean(weights)
    folds = np.full(n, -1) if folds is None else np.array(folds, dtype=np.intp)
    # The kernels check no bounds.
    if any(len(rows) != n for rows in (y, weights, folds, *blocks)):
        raise ValueError(f"the blocks, outcome, weights and folds must cover the {n} rows")
    training = weights * (folds != np.arange(folds.max() + 2)[:, None])
    factor = np.ones(p) if penalty_factor is None else np.array(penalty_factor, dtype=float)
    if factor.shape != (p,):
        raise ValueError(f"penalty factors must cover the {p} columns")
    widths = widths if agreeing else (p,)
    return Task(blocks, y, family, shift, weights, folds, training, factor, widths), centre


class Solvers:
    """Picks the solver that suits a task. Its solvers share what they prepare from the data."""

    def __init__(self, task: Task) -> None:
        self._task, squares = task, isinstance(task.family, Gaussian)
        n, p = len(task.y), len(task.factor)
        # Gram matrices, where they are the faster and fit in memory.
        self._narrow = squares and p <= max(n, 64) and len(task.training) * p**2 <= 2**25
        wide = p >= APART_FEATURES and not self._narrow
        self._separable = squares and wide and len(task.widths) > 1

    def of(self, fits: slice, rho: float) -> Solver:
        if rho == 1 and self._separable:
            return Apart(self._task, fits, [block.solver(fits, 0.0) for block in self._blocks])
        return self._whole.solver(fits, rho)

    @cached_property
    def _whole(self) -> Moments | Columns:
        return Moments(self._task) if self._narrow else Columns(self._task)

    @cached_property
    def _blocks(self) -> list[Columns]:
        return [Columns(task) for task in block_tasks(self._task)]


class Path:
    """glmnet's penalties: log-spaced, down from the least that leaves out every feature."""

    def __init__(self, task: Task, solver: Solver, l1_ratio: float) -> None:
        self.l1_ratio = l1_ratio
        gaussian = isinstance(task.family, Gaussian)
        scale = (float(np.std(task.y - task.offset)) if gaussian else 0.0) or 1.0
        self.floor = FLOOR * scale
        self.start = np.array([[1e30, 0.0, self.floor]])  # only the unpenalised enter
        solver.solve(self.start)
        penalised = task.factor > 0
        gradient = np.abs(solver.gradient()[penalised]).max(axis=1)
        self.steepest = gradient.max(initial=0.0)
        if self.steepest > 10 * self.floor:
            self.largest = (gradient / task.factor[penalised]).max() / max(l1_ratio, 1e-3)
            ratio = 0.01 if len(task.y) < len(task.factor) else 1e-4
            self.penalties = self.largest * ratio ** (np.arange(PENALTIES) / (PENALTIES - 1))
        else:  # Nothing is left to explain, and every penalty gives the same fit.
            self.largest, self.penalties = scale, np.array([scale])
        self.precision = TIGHT if gaussian and l1_ratio == 1 else LOOSE

    def levels(self, penalties: Floats, precision: float) -> Floats:
        """A row for each penalty, as `Solver.solve` takes them."""
        levels = np.empty((len(penalties), 3))
        levels[:, 0], levels[:, 1] = self.l1_ratio * penalties, (1 - self.l1_ratio) * penalties
        # A tolerance on the scale of the gradients, whatever that of the penalty factors.
        gradients = self.steepest * np.minimum(penalties / self.largest, 1)
        levels[:, 2] = self.floor + precision * gradients
        return levels

    def approach(self, penalty: float) -> Floats:
        """Long strides down to one penalty."""
        strides = self.largest * 0.8 ** np.arange(42)
        levels = self.levels(np.append(strides[strides > 1.1 * penalty], penalty), 100 * LOOSE)
        levels[-1] = self.levels(np.array([penalty]), TIGHT)
        return levels


class Choice(NamedTuple):
    penalty: float
    loss: float
    oof: Floats | None


def _search(solver: Solver, path: Path, task: Task, whole_path: bool) -> Choice:
    """Go down the path until the loss has clearly passed its minimum."""
    levels = path.levels(path.penalties, path.precision)
    shares = np.bincount(task.folds, task.weights) / len(task.folds)
    losses = np.empty((len(levels), len(shares)))
    done = best = 0
    while done < len(levels):
        end = len(levels) if whole_path else max(best + PATIENCE + 1, done + solver.stride, FEWEST)
        stretch = solver.solve(levels[done:end])
        losses[done:end] = stretch.loss
        best = int(losses[:end].sum(axis=1).argmin())
        if best >= done:
            oof = stretch.oof[best - done].copy()
        done += len(stretch.loss)
        if done > best + PATIENCE and _has_risen(losses[best], losses[done - 1], shares):
            break
    return Choice(float(path.penalties[best]), losses[best].sum(), oof)


def _has_risen(least: Floats, latest: Floats, shares: Floats) -> bool:
    """Whether the rise passes its paired standard error, and a third of the least loss's."""

    def standard_error(losses: Floats) -> float:
        deviations = losses - shares * losses.sum()
        return math.sqrt(deviations @ deviations * len(shares) / (len(shares) - 1))

    rise = latest - least
    return bool(rise.sum() > max(standard_error(least) / 3, standard_error(rise)))
