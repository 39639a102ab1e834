"""Does a strategy beat the best single block?"""

from collections.abc import Mapping, Sequence
from math import ceil, isfinite, nan
from typing import Any

import numpy as np

from omigauge.analysis.estimates import ROUNDING, Estimate, t_quantile
from omigauge.analysis.scores import Scores, common_metric, difference

MOST_NEEDED = 10**9


def verdict(
    best: Estimate, rivals: Sequence[Estimate], guards: Sequence[Estimate], margin: float
) -> str:
    """Each estimate is the strategy's gain over a baseline.

    `rivals` are its learner on each block, `best` the best of those, and `guards` the training mean
    and the strategy itself given one block.
    """
    if -margin - ROUNDING <= best.low and best.high <= margin + ROUNDING:
        return "ties"
    if all(map(_above, rivals)):
        if all(map(_above, guards)):
            return "gains"
        if any(guard.high < margin + ROUNDING for guard in guards):
            return "rescales"
    return "loses" if best.high < -ROUNDING else "unclear"


def _above(gain: Estimate) -> bool:
    return gain.low > ROUNDING


def growth_needed(best: Estimate, others: Sequence[Estimate], margin: float) -> float:
    """By what factor the information must grow to settle a verdict, if the estimates hold."""

    def factor(gain: Estimate, distance: float) -> float:
        return ((gain.high - gain.mean) / distance) ** 2 if distance > 0 else nan

    tie = factor(best, margin - abs(best.mean))
    signed = [factor(best, abs(best.mean))]
    if best.mean > 0:
        signed += [factor(gain, max(gain.mean, margin - gain.mean)) for gain in others]
    return float(np.fmin(tie, np.max(signed)))


def replicates_needed(count: int, growth: float) -> int:
    """The least n with n / t(n − 1)² that many times today's. With few replicates, t falls fast."""
    target = growth * count / t_quantile(count - 1) ** 2
    n = max(count + 1, int(target * t_quantile(MOST_NEEDED) ** 2))
    while n < min(target * t_quantile(n - 1) ** 2, MOST_NEEDED):
        n += 1
    return n


def judge(
    comparison: Mapping[str, Any],
    scores: Mapping[str, Scores],
    metric: str,
    margin: float,
    overlap: float,
    samples: int | None,
) -> dict[str, Any]:
    """A verdict's row. `samples` is the size of a real data set, where more splits cannot help."""
    own = scores[comparison["entry"]]

    def usable(names: Sequence[str]) -> list[str]:
        return [n for n in names if scores[n].means or n not in comparison["optional"]]

    rivals, guards = usable(comparison["rivals"]), usable(comparison["guards"])
    gains = {name: difference(own, scores[name], metric, overlap) for name in (*rivals, *guards)}
    scored = [name for name in rivals if scores[name].means]
    ranking = common_metric(metric, *(scores[name] for name in scored))
    baseline = max(scored, key=lambda name: scores[name].means[ranking].mean, default=rivals[0])
    best = gains[baseline]
    called = verdict(best, [gains[n] for n in rivals], [gains[n] for n in guards], margin)

    failed = int(np.count_nonzero(own.failed | scores[baseline].failed))
    needed, limited_by = None, ""
    if called == "unclear" and isfinite(growth := growth_needed(best, [*gains.values()], margin)):
        if samples:
            total = max(samples + 1, samples * growth)
        else:  # fits will go on failing at the same rate
            total = replicates_needed(best.count, growth) * (best.count + failed) / best.count
        needed = min(ceil(total), MOST_NEEDED)
    if called in ("unclear", "rescales") and _above(best):
        limited_by = min(gains, key=lambda name: np.nan_to_num(gains[name].low, nan=-np.inf))
    return {
        "strategy": comparison["strategy"],
        "metric": common_metric(metric, own, scores[baseline]),
        "baseline": baseline,
        "gain": best.mean,
        "low": best.low,
        "high": best.high,
        "verdict": called,
        "oracle_gain": nan,
        "rides_on": "",
        "replicates": best.count,
        "failed": failed,
        "samples_needed" if samples else "replicates_needed": needed,
        "limited_by": limited_by,
    }


def rides_on(reliance: Mapping[str, Estimate], margin: float) -> str:
    """The one block whose reliance reaches the margin, unless chance could account for it."""
    relied = [block for block, loss in reliance.items() if loss.mean >= max(margin, ROUNDING)]
    return relied[0] if len(relied) == 1 and _above(reliance[relied[0]]) else ""
