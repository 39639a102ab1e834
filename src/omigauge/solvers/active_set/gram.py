"""Least squares on few features: each fit works on its Gram matrix and never sees the rows."""

import numpy as np

from omigauge.arrays import Floats, Ints
from omigauge.solvers.active_set import newton
from omigauge.solvers.active_set.newton import FACTORED, SIZE, ActiveSet
from omigauge.solvers.active_set.task import Stretch, Task
from omigauge.solvers.active_set.vectors import add, copy, dot
from omigauge.solvers.compiled import kernel, subroutine


class Moments:
    """The weighted means and covariances of each fit's rows: those of all, less its fold's."""

    def __init__(self, task: Task) -> None:
        self.task = task
        x = task.xs[0] if len(task.xs) == 1 else np.hstack(task.xs)
        target = (task.y - task.offset)[:, 0]
        totals = task.training.sum(axis=1)
        shares = task.training / totals[:, None]
        self.x_mean, self.y_mean = shares @ x, shares @ target
        self.xy = (shares * (target - self.y_mean[:, None])) @ x
        self.xx = np.zeros((len(shares), x.shape[1], x.shape[1]))
        self.rows = [np.flatnonzero(task.folds == k) for k in [*range(len(shares) - 1), -1]]
        self.parts = [x[rows] for rows in self.rows]
        roots = np.sqrt(task.weights)[:, None]
        for rows, part, xx in zip(self.rows, self.parts, self.xx, strict=True):
            weighted = part * roots[rows]
            np.matmul(weighted.T, weighted, out=xx)
        self.xx[-1] = self.xx.sum(axis=0)
        np.subtract(self.xx[-1], self.xx[:-1], out=self.xx[:-1])
        for xx, total, mean in zip(self.xx, totals, self.x_mean, strict=True):
            xx /= total
            xx -= mean[:, None] * mean

    def solver(self, fits: slice, rho: float) -> "GramSolver":
        return GramSolver(self, fits, rho)


class GramSolver:
    """A `Solver` for least squares. Agreement between blocks only rescales the Gram matrices."""

    def __init__(self, moments: Moments, fits: slice, rho: float) -> None:
        task = moments.task
        self.moments, self.fits = moments, fits
        self.xx, self.xy = moments.xx[fits], moments.xy[fits]
        if rho:
            block = np.repeat(np.arange(len(task.widths)), task.widths)
            self.xx = self.xx * (1 - rho + rho * len(task.widths) * (block[:, None] == block))
        self.sets = newton.empty(*self.xy.shape)
        self.everything = np.arange(len(task.factor))
        # The fewer the features, the more a call costs beside the penalties that it might spare.
        self.stride = 100 if len(task.factor) <= 16 else 10

    def solve(self, levels: Floats) -> Stretch:
        moments, task = self.moments, self.moments.task
        path = np.empty((len(self.xy), len(levels), len(task.factor)))
        done = np.zeros(len(path), dtype=np.intp)
        arguments = (self.xx, self.xy, task.factor, self.everything, levels, path, done)
        while (status := _descend(self.sets, *arguments)) == newton.CRAMPED:
            self.sets = newton.enlarged(self.sets)

        oof = np.zeros((len(task.y), len(levels)))
        intercepts = self._intercepts(path)
        for k, (rows, part) in enumerate(
            zip(moments.rows[self.fits], moments.parts[self.fits], strict=True)
        ):
            oof[rows] = part @ path[k].T + intercepts[k]
        oof += task.offset
        return Stretch.of_squares(task, self.fits, oof.T[:, :, None], status == newton.CONVERGED)

    def coefficients(self) -> tuple[Floats, Floats]:
        return self.sets.coef[:, :, None], self._intercepts(self.sets.coef[:, None])

    def gradient(self) -> Floats:
        return np.asarray(self.xy[-1] - self.xx[-1] @ self.sets.coef[-1])[:, None]

    def _intercepts(self, path: Floats) -> Floats:
        x_mean, y_mean = self.moments.x_mean[self.fits], self.moments.y_mean[self.fits]
        return np.asarray(y_mean[:, None] - (path @ x_mean[:, :, None])[:, :, 0])


@kernel
def _descend(
    sets: ActiveSet,
    xx: Floats,
    xy: Floats,
    factor: Floats,
    everything: Ints,
    levels: Floats,
    path: Floats,
    done: Ints,
) -> int:
    """Write each fit's coefficients at each level to `path`, resuming after those `done`."""
    worst = newton.CONVERGED
    for k in range(len(xx)):
        s = newton.of_fit(sets, k)
        for level in range(done[k], len(levels)):
            l1, l2, tolerance = levels[level, 0], levels[level, 1], levels[level, 2]
            for _ in range(newton.MAX_STEPS):
                _factorise(s, xx[k], factor, l2)
                newton.step(s, factor, l1, l2)
                _differentiate(s, xx[k], xy[k])
                if newton.aged(s):
                    newton.renew(s)
                status = newton.review(s, everything, factor, l1, l2, tolerance)
                if status != newton.UNCONVERGED:
                    break
            if status == newton.CRAMPED:
                return status
            copy(path[k, level], s.coef)
            done[k] += 1
            if done[k] == len(levels):
                worst = max(worst, status)
    return worst


@subroutine
def _factorise(s: ActiveSet, xx: Floats, factor: Floats, l2: float) -> None:
    while s.counts[FACTORED] < s.counts[SIZE]:
        new = s.members[s.counts[FACTORED] : newton.batch_end(s)]
        for row in range(len(new)):
            for i in range(s.counts[FACTORED] + row + 1):
                s.incoming[row // 4, i, row % 4] = xx[new[row], s.members[i]]
        newton.absorb(s, factor, l2)


@subroutine
def _differentiate(s: ActiveSet, xx: Floats, xy: Floats) -> None:
    """Update the gradient outside the set, from the members' rows or the others', the fewer."""
    if 2 * s.counts[SIZE] < len(xy):
        copy(s.gradient, xy)
        for i in range(s.counts[SIZE]):
            add(s.gradient, -s.coef[s.members[i]], xx[s.members[i]])
    else:
        for j in range(len(xy)):
            if s.sign[j] == 0:
                s.gradient[j] = xy[j] - dot(xx[j], s.coef)
