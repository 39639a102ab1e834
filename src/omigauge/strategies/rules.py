"""The rules that turn a learner into an integration strategy."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import isnan

import numpy as np

from omigauge.arrays import Floats, Mask
from omigauge.solvers.components import principal_components
from omigauge.solvers.families import Family
from omigauge.solvers.stacking import stack_weights
from omigauge.strategies.learners import option
from omigauge.strategies.problem import Block, Fit, FitError, Linear, Method, Problem, Subjects

# The numbers of components that `shared` tries.
COMPONENTS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)


@dataclass(frozen=True)
class Rule:
    learner: Method

    @property
    def families(self) -> tuple[str, ...]:
        return self.learner.families


@dataclass(frozen=True)
class Concat(Rule):
    def fit(self, problem: Problem) -> Fit:
        return problem.solve(self.learner)


def _fit_block(problem: Problem, learner: Method, name: str) -> Fit:
    """The learner on one block, from the subjects who have it."""
    alone, block = problem.only([name]), problem.blocks[name]
    if block.complete:
        return alone.solve(learner)
    return alone.recall(
        ("present", learner), lambda: alone.among(block.present, block.key).solve(learner)
    )


@dataclass(frozen=True, eq=False)
class Evidence:
    """What a late rule weighs the blocks by."""

    fits: list[Fit]
    present: list[Mask]  # the training subjects who have each block
    y: Floats
    family: Family
    null: Floats

    def centred(self, blocks: Mask) -> tuple[Floats, Floats]:
        """These blocks' out-of-fold predictions less the null, and the outcomes they predict."""
        chosen = np.flatnonzero(blocks)
        oofs = [self.fits[i].oof for i in chosen]
        if all(len(oof) == len(self.y) for oof in oofs):
            return np.array(oofs) - self.null, self.y
        centred = np.zeros((len(chosen), len(self.y), *self.null.shape))
        for row, i, oof in zip(centred, chosen, oofs, strict=True):
            row[self.present[i]] = oof - self.null
        # Blocks are compared on the subjects who have them all, if those are enough to judge by.
        rows = np.all([self.present[i] for i in chosen], axis=0)
        if rows.sum() < 10 * len(chosen) or self.family.unfittable(self.y[rows]):
            return centred, self.y
        return centred[:, rows], self.y[rows]


@dataclass(frozen=True, eq=False)
class Late:
    """null + Σ weight · (a block's prediction − null), over the blocks that a subject has."""

    parts: dict[str, Fit]
    null: Floats
    rule: "LateRule"
    evidence: Evidence
    weights: Floats  # for a subject who has every block

    def predict(self, subjects: Subjects) -> Floats:
        centred = [
            subjects.pick(name, subjects.unshuffled(part) - self.null)
            for name, part in self.parts.items()
        ]
        if not any(isnan(subjects.blocks[name][:, 0].sum()) for name in self.parts):
            return self._blend(self.weights, centred)
        present = [subjects.pick(name, _present(subjects.blocks[name])) for name in self.parts]
        eta = np.empty_like(centred[0])
        patterns, pattern_of = np.unique(np.array(present).T, axis=0, return_inverse=True)
        for i, pattern in enumerate(patterns):
            rows, weights = pattern_of.ravel() == i, np.zeros(len(pattern))
            if pattern.all():
                weights = self.weights
            elif pattern.any():
                weights[pattern] = self.rule.weights(self.evidence, pattern)
            eta[rows] = self._blend(weights, [values[rows] for values in centred])
        return eta

    def _blend(self, weights: Floats, centred: Sequence[Floats]) -> Floats:
        return sum((w * values for w, values in zip(weights, centred, strict=True)), self.null)

    @property
    def oof(self) -> Floats:
        raise FitError("a rule's weights have seen every training row")

    @cached_property
    def linear(self) -> Linear | None:
        fits = [fit for part in self.parts.values() if (fit := part.linear)]
        if len(fits) < len(self.parts):
            return None
        weighted = zip(self.weights, fits, strict=True)
        return Linear(
            np.asarray(self._blend(self.weights, [fit.intercept - self.null for fit in fits])),
            {name: w * coef for w, fit in weighted for name, coef in fit.coefs.items()},
            {name: scaling for fit in fits for name, scaling in fit.scalings.items()},
            penalty=np.array([fit.penalty for fit in fits]),
            converged=all(fit.converged for fit in fits),
        )


def _present(values: Floats) -> Mask:
    present = ~np.isnan(values[:, 0])
    if not present.all():
        present[~present] = ~np.isnan(values[~present]).all(axis=1)
    return np.asarray(present)


@dataclass(frozen=True)
class LateRule(Rule):
    """A rule that weighs the single-block predictions."""

    def weights(self, evidence: Evidence, blocks: Mask) -> Floats:
        """The weights for a subject who has these blocks."""
        raise NotImplementedError

    def fit(self, problem: Problem) -> Late:
        parts = {name: _fit_block(problem, self.learner, name) for name in problem.blocks}
        present = [block.present for block in problem.blocks.values()]
        evidence = Evidence([*parts.values()], present, problem.y, problem.family, problem.null)
        weights = self.weights(evidence, np.ones(len(parts), dtype=bool))
        return Late(parts, problem.null, self, evidence, weights)


@dataclass(frozen=True)
class Average(LateRule):
    among: int | None = None  # so many blocks in all: those not given predict the training mean

    def weights(self, evidence: Evidence, blocks: Mask) -> Floats:
        count, withheld = np.count_nonzero(blocks), (self.among or len(blocks)) - len(blocks)
        return np.full(count, 1 / (count + withheld))


@dataclass(frozen=True)
class Stack(LateRule):
    def weights(self, evidence: Evidence, blocks: Mask) -> Floats:
        return stack_weights(*evidence.centred(blocks), evidence.family)


@dataclass(frozen=True)
class Select(LateRule):
    def weights(self, evidence: Evidence, blocks: Mask) -> Floats:
        oof, y = evidence.centred(blocks)
        losses = [evidence.family.loss(y, evidence.null + centred) for centred in oof]
        return np.asarray(np.eye(len(oof))[np.argmin(losses)])


@dataclass(frozen=True, eq=False)
class Projected:
    """A learner's fit to components of the blocks."""

    projection: Linear  # with a column of coefficients per component
    inner: Fit

    def predict(self, subjects: Subjects) -> Floats:
        if self.linear:
            return self.linear.predict(subjects)
        return self.inner.predict(Subjects({"components": self.projection.predict(subjects)}))

    @property
    def oof(self) -> Floats:
        return self.inner.oof

    @cached_property
    def linear(self) -> Linear | None:
        if not (inner := self.inner.linear):
            return None
        coef, projection = inner.coefs["components"], self.projection
        return replace(
            inner,
            intercept=np.asarray(inner.intercept + projection.intercept @ coef),
            coefs={name: columns @ coef for name, columns in projection.coefs.items()},
            scalings=projection.scalings,
            chosen={"components": len(coef)},
        )


@dataclass(frozen=True)
class Shared(Rule):
    """The learner on principal components of the equally weighted blocks."""

    components: int | None = option(None, ge=1)

    def fit(self, problem: Problem) -> Fit:
        most = self.components or COMPONENTS[-1]
        rotation = principal_components(problem.xs, most, kernel=problem.kernel)
        if not (found := rotation.shape[1]):  # every feature is constant
            return problem.solve(self.learner)
        scores = problem.concatenated() @ rotation

        def on_first(count: int) -> Fit:
            block = Block.of(("components", problem.identity, count), scores[:, :count])
            return self.learner.fit(replace(problem, blocks={"components": block}))

        counts = [] if self.components else [count for count in COMPONENTS if count < found]
        fits = {count: on_first(count) for count in (*counts, found)}
        best = found
        if counts:
            best = min(fits, key=lambda count: problem.family.loss(problem.y, fits[count].oof))
        centre, coefs = problem.rescale(rotation[:, :best], np.zeros(best))
        return Projected(Linear(centre, coefs, problem.scalings), fits[best])
