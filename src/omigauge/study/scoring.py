"""Fit a split's strategies and score them: one row each."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from math import isfinite, isnan
from typing import Any

import numpy as np

from omigauge.arrays import Floats, Ints
from omigauge.model.covariance import Moments
from omigauge.model.streams import generator
from omigauge.solvers.families import GAUSSIAN
from omigauge.strategies.lineup import Entry
from omigauge.strategies.problem import Fit, FitError, Linear, Subjects, describe
from omigauge.study.source import HeldOut, Split

Row = dict[str, Any]

# Scores are averaged over batches of about this many held-out rows, so memory stays level.
BATCH_ROWS = 20_000
# A prediction this many standard deviations of Y from the training mean is extreme.
EXTREME = 10
# Vectors longer than this are stored as a sketch of this length.
SKETCH = 8


@dataclass(eq=False)
class _Score:
    """One fit's scores so far."""

    entry: Entry
    fit: Fit
    waiting: list[Floats] = field(default_factory=list)  # predictions: shuffles × rows
    batches: list[tuple[int, Row]] = field(default_factory=list)


def evaluate(split: Split, entries: Sequence[Entry], *, catch: bool = True) -> list[Row]:
    """Without `catch`, a failed fit raises its error in place of becoming a row."""

    def slot(entry: Entry) -> Row:
        """A baseline has the same row in every cell that has the same blocks of its own."""
        if entry.role == "strategy":
            return {}
        return split.problem.only(entry.blocks).recall((entry.key, split.setting), dict)

    rows = [slot(entry) for entry in entries]
    if fresh := [i for i, row in enumerate(rows) if not row]:
        for i, row in zip(fresh, _evaluate(split, [entries[i] for i in fresh], catch), strict=True):
            rows[i].update(row)
    return rows


def _evaluate(split: Split, entries: Sequence[Entry], catch: bool) -> list[Row]:
    problem = split.problem
    rows: dict[str, Row] = {}
    live: dict[str, _Score] = {}

    def attempt(entry: Entry, step: Callable[..., object], *arguments: object) -> None:
        try:
            step(*arguments)
        except Exception as error:
            if not catch:
                raise
            rows[entry.name] = {"error": describe(error)}
            live.pop(entry.name, None)

    def fit(entry: Entry) -> None:
        if cause := problem.family.unfittable(problem.y):
            raise FitError(cause)
        live[entry.name] = _Score(entry, entry.fit(problem))

    def finish(score: _Score) -> None:
        rows[score.entry.name] = _row(split, score)

    for entry in entries:
        attempt(entry, fit, entry)
    for group, chunks in _passes(split, list(live.values())):
        outcomes: list[Floats] = []
        left = split.n_test
        for chunk in chunks:
            plain = Subjects(chunk.blocks)
            shuffled = plain.rearranged(_shuffles(chunk))
            outcomes.append(chunk.y)
            left -= len(chunk.y)
            due = not left or min(left, sum(map(len, outcomes))) >= BATCH_ROWS
            y = np.concatenate(outcomes) if due else None
            for score in group:
                if score.entry.name in live:
                    attempt(score.entry, _predict, split, score, plain, shuffled, y)
            outcomes = [] if due else outcomes
    for score in list(live.values()):
        attempt(score.entry, finish, score)
    return [rows[entry.name] for entry in entries]


def _passes(split: Split, scores: list[_Score]) -> Iterator[tuple[list[_Score], Iterator[HeldOut]]]:
    # A function or a command fits as it predicts, so it gets all held-out rows at once.
    deferred = [score for score in scores if score.entry.deferred]
    if chunked := [score for score in scores if score not in deferred]:
        yield chunked, split.held_out()
    if deferred:
        yield deferred, iter([_joined(list(split.held_out()))])


def _joined(chunks: list[HeldOut]) -> HeldOut:
    if len(chunks) == 1:
        return chunks[0]
    starts = np.cumsum([0, *(len(chunk.y) for chunk in chunks)])
    return HeldOut(
        {name: np.vstack([chunk.blocks[name] for chunk in chunks]) for name in chunks[0].blocks},
        np.concatenate([chunk.y for chunk in chunks]),
        np.concatenate(
            [chunk.shuffle + start for chunk, start in zip(chunks, starts, strict=False)]
        ),
    )


def _shuffles(chunk: HeldOut) -> dict[str, Ints]:
    """The rows as they stand, then again with each block shuffled in turn."""
    straight, turns = np.arange(len(chunk.y)), [None, *chunk.blocks]
    return {
        name: np.concatenate([chunk.shuffle if turn == name else straight for turn in turns])
        for name in chunk.blocks
    }


def _predict(
    split: Split, score: _Score, plain: Subjects, shuffled: Subjects, y: Floats | None
) -> None:
    """Predict a chunk, and score the chunks so far if their outcomes `y` are given."""
    if score.entry.role == "strategy":
        eta = score.fit.predict(shuffled)
        score.waiting.append(eta.reshape(-1, len(plain), *eta.shape[1:]))
    else:
        score.waiting.append(plain.unshuffled(score.fit)[None])
    if y is None:
        return
    eta = score.waiting[0] if len(score.waiting) == 1 else np.concatenate(score.waiting, axis=1)
    score.waiting.clear()
    problem = split.problem
    reach = np.abs(eta[0] - problem.null).max()
    if not isfinite(reach):
        raise FitError("the predictions hold NaN or infinite values")
    row: Row = problem.family.scores(y, eta[0])
    if problem.family is GAUSSIAN:
        row["r2"] = 1 - row["mse"] / split.variance
        row["extreme"] = float(reach > EXTREME * split.variance**0.5)
    if len(eta) > 1:
        row["reliance"] = np.array(
            [row[problem.family.metric] - _judge(split, y, e) for e in eta[1:]]
        )
    if split.itemise:
        row["predictions"] = problem.family.response(eta[0]).ravel()
    if not isnan(row[problem.family.metric]):
        score.batches.append((len(y), row))


def _judge(split: Split, y: Floats, eta: Floats) -> float:
    """The score that verdicts use."""
    family = split.problem.family
    if family is GAUSSIAN:
        return 1 - 2 * family.loss(y, eta) / split.variance
    return family.scores(y, eta)[family.metric]


def _row(split: Split, score: _Score) -> Row:
    if not score.batches:
        metric = split.problem.family.metric
        raise FitError(f"no {metric}: the held-out rows hold one class only, or no usable event")
    row = score.batches[0][1]
    if len(score.batches) > 1:
        sizes, batches = zip(*score.batches, strict=True)
        row = {name: np.average([b[name] for b in batches], axis=0, weights=sizes) for name in row}
    if linear := score.fit.linear:
        row["unconverged"] = float(not linear.converged)
        if split.truth:
            row |= _exact(split.truth, linear)
        if split.itemise and score.entry.sparse:
            row["selected"] = _selected(split, linear)
    return row


def _exact(truth: Moments, fit: Linear) -> Row:
    mse, corr2 = truth.exact(float(fit.intercept), fit.coefs)
    row: Row = {"mse_exact": mse, "r2_exact": 1 - mse / truth.variance, "corr2_exact": corr2}
    if fit.coefs:
        # Across replicates, the summed variance of each vector is the spread that it stands for.
        blocks = [(truth.blocks[name], coef) for name, coef in fit.coefs.items()]
        reading = sum(block.transposed.dot(coef) for block, coef in blocks)
        row["coefficients"] = _sketch([block.sd * coef for block, coef in blocks])
        row["directions"] = _sketch([reading, *(block.own_sd * coef for block, coef in blocks)])
    return row


def _sketch(parts: list[Any]) -> Floats:
    """A count sketch: it keeps a short vector, and a long one's squared length on average."""
    vector = np.concatenate(parts)
    signs, buckets = _sketching(len(vector))
    return np.bincount(buckets, signs * vector, minlength=SKETCH)


@lru_cache(maxsize=16)
def _sketching(length: int) -> tuple[Floats, Ints]:
    return generator(0, "sketch").choice([-1.0, 1.0], length), np.arange(length) % SKETCH


def _selected(split: Split, fit: Linear) -> Ints:
    """Positions in the concatenation of all blocks."""
    positions, first = [], 0
    for name, block in split.problem.blocks.items():
        if name in fit.coefs:
            used = fit.coefs[name].reshape(block.width, -1).any(axis=1)
            positions.append(first + np.flatnonzero(used))
        first += block.width
    return np.concatenate(positions)
