"""What a sample realised, beside what its scenario promised.

Every check is a ratio Σa / Σb of quantities with one value per subject. Subjects are independent,
so the sums pool over chunks and replicates, and Σ(a − target·b)² gives the standard error.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from math import inf, sqrt
from typing import Any

import numpy as np

from omigauge.arrays import Floats
from omigauge.memory import per_object
from omigauge.model import assays
from omigauge.model.covariance import moments
from omigauge.model.outcome import REFERENCE_SUBJECTS, OutcomeModel, upper_tail
from omigauge.model.sampling import BlockSample, Sample, mix, outcome_bins
from omigauge.model.scenario import BlockModel, Scenario
from omigauge.model.streams import Streams

# A variance can be estimated with a standard error only if the fourth moment is finite.
FEWEST_DF = 4


@dataclass(frozen=True)
class Tally:
    check: str
    subject: str
    target: float
    sums: tuple[float, float, float, float]  # n, Σa, Σb, Σ(a − target·b)²
    jump: float  # how far one rare subject can move Σ(a − target·b)
    slack: float  # how far the target itself may be off


def _tally(
    check: str,
    subject: str,
    target: float,
    a: Floats,
    b: Floats | None = None,
    *,
    jump: float = 0.0,
    slack: float = 0.0,
) -> Tally:
    n = len(a)
    miss = a - (target if b is None else target * b)
    sums = n, float(a.sum()), n if b is None else float(b.sum()), float(miss @ miss)
    return Tally(check, subject, float(target), sums, jump, slack)


def _share(check: str, subject: str, target: float, hits: Any, slack: float = 0.0) -> Tally:
    # A share of 0 or 1 has no chance error.
    return _tally(check, subject, target, hits, jump=float(0 < target < 1), slack=slack)


def _correlation(check: str, subject: str, target: float, u: Floats, v: Floats) -> Tally:
    """For u and v of equal variance."""
    return _tally(check, subject, target, u * v, (u * u + v * v) / 2, jump=0.5)


def _mean_product(u: Floats, v: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", u, v) / u.shape[1])


def tallies(scenario: Scenario, sample: Sample) -> list[Tally]:
    """The checks of a chunk of training subjects."""
    streams, outcome = sample.streams, scenario.outcome

    def of_block(block: BlockModel) -> list[Tally]:
        return streams.recall(
            ("tallies", outcome.key, block.key), lambda: list(_block(scenario, block, sample))
        )

    return [
        *streams.recall(("tallies", outcome.key), lambda: list(_outcome(outcome, sample))),
        *(tally for block in scenario.blocks.values() for tally in of_block(block)),
        *_pairs(scenario, sample),
    ]


def held_out_tallies(scenario: Scenario, sample: Sample) -> list[Tally]:
    """Only new batches make the held-out subjects differ from the training subjects."""
    return [
        tally
        for block in scenario.blocks.values()
        if block.shifts and scenario.batches.new
        for tally in _batches(scenario, block, sample)
    ]


def _outcome(model: OutcomeModel, sample: Sample) -> Iterator[Tally]:
    drawn = sample.outcomes
    yield from _non_linear_terms(model, sample)
    s, y = model.settings, drawn.eta + drawn.noise
    signal = model.variance - model.noise
    if model.variance and _has_variance_error(model):
        yield _tally("outcome variance", "Y", model.variance, y * y, jump=_jump(model))
        if model.noise and signal > 1e-12:
            u, v = drawn.eta / sqrt(signal), drawn.noise / sqrt(model.noise)
            yield _correlation("outcome noise correlation", "η", 0, u, v)
    if s.df < inf and model.noise:
        yield from _tails("outcome noise", drawn.noise[:, None], sqrt(model.noise), s.df)
    slack = 0.0 if model.gaussian else 2 / sqrt(REFERENCE_SUBJECTS)
    if s.type == "binary":
        yield _share("prevalence", "Y", s.prevalence, drawn.y, slack)
    if s.type == "survival":
        yield _share("censoring", "Y", s.censoring, 1 - drawn.y[:, 1], slack)
        # The cumulative hazard at the observed time has the same mean as the event indicator.
        hazard = drawn.y[:, 0] * np.exp(drawn.eta)
        yield _tally("events less cumulative hazard", "Y", 0, drawn.y[:, 1] - hazard, jump=1)


def _non_linear_terms(model: OutcomeModel, sample: Sample) -> Iterator[Tally]:
    """Each term's effect, as the slope of η on it once the other terms are taken off."""
    s, factors = model.settings, model.factors

    def values(name: str) -> Floats:
        return sample.streams.student(("factor", name), factors[name].copies, factors[name].df)

    terms = [
        (
            "interaction effect",
            " × ".join(t.factors),
            t.effect,
            np.multiply(*map(values, t.factors)),
        )
        for t in s.interactions
    ]
    for step in s.thresholds:
        passes = upper_tail(step.above, factors[step.factor].df)
        centred = (values(step.factor) > step.above) - passes
        terms.append(("threshold effect", step.factor, step.effect, centred))
    if not terms:
        return
    rest = sample.outcomes.eta - sum(effect * term.sum(axis=1) for *_, effect, term in terms)
    rest -= sum(f.effect * values(name).sum(axis=1) for name, f in factors.items())
    for check, subject, effect, copies in terms:
        term = copies.sum(axis=1)
        yield _tally(check, subject, effect, (rest + effect * term) * term, term * term, slack=1e-9)


def _has_variance_error(model: OutcomeModel) -> bool:
    return model.tails > FEWEST_DF


def _jump(model: OutcomeModel) -> float:
    steps = sum(step.effect**2 for step in model.settings.thresholds)
    return model.variance * (1 if model.gaussian else 4) + steps


def _tails(subject: str, values: Floats, sd: Floats | float, df: float) -> Iterator[Tally]:
    size = np.abs(values) / sd
    for cut in (0.5, 3):
        beyond = (size > cut).mean(axis=1)
        yield _share(f"share beyond {cut} sd", subject, 2 * upper_tail(cut, df), beyond)


def _block(scenario: Scenario, block: BlockModel, sample: Sample) -> Iterator[Tally]:
    drawn, s = sample.blocks[block.name], block.settings
    if _light_tailed(scenario, block):
        yield from _variances(block, drawn)
        yield from _with_outcome(scenario, block, sample)
    yield from _errors(block, drawn, sample.streams)
    for latent in block.truth.latents:
        if latent.df < inf:
            values = sample.streams.student(latent.name, latent.copies, latent.df)
            yield from _tails(f"{latent.name[1]} in {block.name}", values, 1.0, latent.df)
    if block.shifts:
        yield from _batches(scenario, block, sample)
    if s.outliers:
        yield from _outliers(block, drawn, sample.streams.part)
    if not block.direct:
        yield from _assay(block, drawn, sample)


def _light_tailed(scenario: Scenario, block: BlockModel) -> bool:
    tails = [block.settings.error_df, *(latent.df for latent in block.truth.latents)]
    return min(tails) > FEWEST_DF and bool(block.variance.any())


def _disturbance(block: BlockModel, drawn: BlockSample, part: str) -> Floats:
    """X − Z, less the batch shifts: E, and any contamination."""
    rest = drawn.x - drawn.truth
    return rest - block.shifts[part][drawn.batch] if block.shifts else rest


def _variances(block: BlockModel, drawn: BlockSample) -> Iterator[Tally]:
    name, z, e = block.name, drawn.truth, drawn.error
    signal, noise = block.truth.variance.mean(), block.error.variance.mean()
    z2, e2, x = _mean_product(z, z), _mean_product(e, e), _clean(block, drawn)
    jump = 1 if block.gaussian else 4
    yield _tally("signal variance", name, signal, z2, jump=jump * signal)
    yield _tally("error variance", name, noise, e2, jump=jump * noise)
    total = signal + noise
    yield _tally("observed variance", name, total, _mean_product(x, x), jump=jump * total)
    if signal and noise:
        yield _tally("SNR", name, signal / noise, z2, e2, jump=jump * signal)
        cross, scale = _mean_product(z, e) / sqrt(signal * noise), (z2 / signal + e2 / noise) / 2
        yield _tally("signal-error correlation", name, 0, cross, scale, jump=0.5)
    # The first feature of a block is loaded and the last is often background.
    for j in sorted({0, block.width - 1}):
        target = block.variance[j]
        yield _tally("feature variance", f"{name}[{j + 1}]", target, x[:, j] ** 2, jump=target)


def _clean(block: BlockModel, drawn: BlockSample) -> Floats:
    """Z + E. Batches and outliers have checks of their own."""
    return drawn.truth + drawn.error if block.shifts or block.settings.outliers else drawn.x


@dataclass(frozen=True, eq=False)
class _Summary:
    """A block's score: its features, each weighted by the sum of its loadings."""

    weights: Floats
    reading: Floats  # of the latent variables
    signal: float  # its variance in Z
    noise: float  # and in E
    covariance: float  # with Y


@per_object
def _summaries(scenario: Scenario) -> dict[str, _Summary]:
    truth = moments(scenario, error_free=True)
    summaries = {}
    for name, block in scenario.blocks.items():
        weights = block.truth.weights.sum(axis=1)
        weights = weights / np.abs(weights).sum() if weights.any() else np.ones(block.width)
        reading, shared = truth.blocks[name].transposed @ weights, block.error.weights.T @ weights
        signal = float(reading @ reading + block.truth.own @ weights**2)
        noise = shared @ shared + block.error.own @ weights**2
        covariance = float(reading @ truth.effects)
        summaries[name] = _Summary(weights, reading, signal, noise, covariance)
    return summaries


def _with_outcome(scenario: Scenario, block: BlockModel, sample: Sample) -> Iterator[Tally]:
    model, name, outcomes = scenario.outcome, block.name, sample.outcomes
    drawn, summary = sample.blocks[name], _summaries(scenario)[name]
    variance = summary.signal + summary.noise
    if not (model.variance and variance and _has_variance_error(model)):
        return
    score, y = _clean(block, drawn) @ summary.weights, outcomes.eta + outcomes.noise
    jump = sqrt(variance * _jump(model))
    slope = summary.covariance / variance
    yield _tally("attenuated slope", name, slope, score * y, score * score, jump=jump)
    u, v = score / sqrt(variance), y / sqrt(model.variance)
    target = summary.covariance / sqrt(variance * model.variance)
    yield _correlation("correlation with the outcome", name, target, u, v)
    if model.noise:
        v = outcomes.noise / sqrt(model.noise)
        yield _correlation("outcome noise correlation", name, 0, u, v)


def _errors(block: BlockModel, drawn: BlockSample, streams: Streams) -> Iterator[Tally]:
    s, name, variance = block.settings, block.name, block.error.variance
    if not variance.all():
        return
    if s.error_df < inf and block.error.own.all():
        # Only the part of an error that is the feature's own has heavy tails.
        own = drawn.error - mix(replace(block.error, own=0 * variance), (), inf, streams)
        yield from _tails(f"{name} error", own, np.sqrt(block.error.own), s.error_df)
    if s.error_df <= FEWEST_DF:
        return
    if variance.min() < variance.max():
        for label, j in (("least", int(variance.argmin())), ("most", int(variance.argmax()))):
            e2, target = drawn.error[:, j] ** 2, variance[j]
            yield _tally("error variance", f"{name}, {label} noisy", target, e2, jump=4 * target)
    if s.module_error:
        # Features are dealt to the modules in turn.
        pairs = {"within": (s.modules, s.module_error), "between": (1 % s.modules, 0)}
        for label, (j, share) in pairs.items():
            if 0 < j < block.width:
                u, v = (drawn.error[:, i] / sqrt(variance[i]) for i in (0, j))
                subject = f"{name}, {label} modules"
                yield _correlation("error correlation", subject, share + s.shared_error, u, v)


def _pairs(scenario: Scenario, sample: Sample) -> Iterator[Tally]:
    summaries, blocks = _summaries(scenario), scenario.blocks
    names = sorted(blocks)
    for a, b in pairwise(names):
        subject, first, second = f"{a}, {b}", sample.blocks[a], sample.blocks[b]
        if first.batch is not None and second.batch is not None and scenario.outcome.gaussian:
            batches = scenario.batches
            together = 1 if batches.shared else batches.confounding**2
            target = together + (1 - together) / batches.count
            yield _share("same batch", subject, target, first.batch == second.batch)
        if not all(_light_tailed(scenario, blocks[name]) for name in (a, b)):
            continue
        sa, sb = summaries[a], summaries[b]
        if sa.signal and sb.signal:
            u = first.truth @ sa.weights / sqrt(sa.signal)
            v = second.truth @ sb.weights / sqrt(sb.signal)
            target = sa.reading @ sb.reading / sqrt(sa.signal * sb.signal)
            yield _correlation("score correlation", subject, target, u, v)
        va, vb = blocks[a].error.variance[0], blocks[b].error.variance[0]
        if va and vb:
            target = sqrt(blocks[a].settings.shared_error * blocks[b].settings.shared_error)
            u, v = first.error[:, 0] / sqrt(va), second.error[:, 0] / sqrt(vb)
            yield _correlation("error correlation", subject, target, u, v)


def _batches(scenario: Scenario, block: BlockModel, sample: Sample) -> Iterator[Tally]:
    drawn, part, batches = sample.blocks[block.name], sample.streams.part, scenario.batches
    subject = block.name if part == "train" else f"{block.name}, new batches"
    shift = block.shifts[part][drawn.batch]
    moved = drawn.x - drawn.truth - drawn.error
    if drawn.outlier is not None:
        shift = shift * ~drawn.outlier[:, None]
    a, b = _mean_product(moved, shift), _mean_product(shift, shift)
    yield _tally("batch shift, realised over set", subject, 1, a, b)
    confounding = batches.confounding if part == "train" else 0
    follows = drawn.batch == outcome_bins(sample.outcomes, batches.count)
    target = confounding + (1 - confounding) / batches.count
    yield _share("batch follows the outcome", subject, target, follows)


def _outliers(block: BlockModel, drawn: BlockSample, part: str) -> Iterator[Tally]:
    s, total = block.settings, block.variance.mean()
    if not (total and s.outlier_scale):
        return
    wild = _disturbance(block, drawn, part) - drawn.error
    size = _mean_product(wild, wild) / total
    struck = size > 1e-18
    yield _share("contaminated samples", block.name, s.outliers, struck)
    scale = s.outlier_scale**2
    yield _tally("contamination variance", block.name, scale, size, struck * 1.0, jump=scale)


def _assay(block: BlockModel, drawn: BlockSample, sample: Sample) -> Iterator[Tally]:
    s, name, x, raw = block.settings, block.name, drawn.x, drawn.raw
    seen = ~np.isnan(raw)
    if s.missing or s.missing_subjects or s.undetected:
        detectable = x >= assays.detection_limits(block) if s.undetected else np.ones_like(seen)
        kept = (1 - s.missing) * (1 - s.missing_subjects)
        lost, could = (detectable & ~seen).mean(axis=1), detectable.mean(axis=1)
        yield _tally("missing values", name, 1 - kept, lost, could, jump=float(kept < 1))
        if s.undetected and block.gaussian and block.variance.all():
            target = 1 - kept * (1 - s.undetected)
            yield _share("missing or undetected values", name, target, 1 - seen.mean(axis=1))
        if s.missing_subjects and not s.undetected:
            target = 1 - (1 - s.missing_subjects) * (1 - s.missing**block.width)
            yield _share("subjects without the block", name, target, ~seen.any(axis=1))

    def among(check: str, target: float, values: Floats, where: Floats, jump: float = 0) -> Tally:
        a = np.where(where, values, 0).mean(axis=1)
        return _tally(check, name, target, a, where.mean(axis=1), jump=jump, slack=1e-6)

    level = x + assays.baselines(block)
    with np.errstate(all="ignore"):
        if s.assay == "counts":
            mean = s.depth * np.exp2(level) * assays.library_sizes(block, sample.streams)
            usable = seen & (mean >= 1) & (mean < 2**40)
            jump = 1 + 4 * s.dispersion
            yield among("count over its mean", 1, raw / mean, usable, jump)
            pearson = (raw - mean) ** 2 / (mean + s.dispersion * mean**2)
            yield among("count variance, realised over set", 1, pearson, usable, 4 * jump)
        elif s.assay == "intensity":
            usable = seen & (np.abs(level) < 500)
            yield among("log2 intensity, distance from X", 0, abs(np.log2(raw) - level), usable)
        elif s.assay == "proportion":
            miss = abs(np.log2(raw / (1 - raw)) - level)
            yield among("M-value, distance from X", 0, miss, seen & (np.abs(level) < 20))
        elif s.assay == "binary" and block.gaussian and block.variance.all() and not s.undetected:
            yield among("mutation rate", s.mutation_rate, raw, seen, 1)
