"""The cells that a plan runs for each case, and the oracle's part of its answers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from math import exp, isfinite, log, nan
from typing import Any

from omigauge.errors import InputError
from omigauge.strategies.lineup import Lineup
from omigauge.study.design import Record, describe_job
from omigauge.study.file import Study, matching
from omigauge.study.grid import Level
from omigauge.study.job import Additions, Arm, Job, each_to_the_rest, study_job
from omigauge.study.population import Answers
from omigauge.study.real import OUTER_FOLDS
from omigauge.study.resamples import Resampled, Resamples
from omigauge.study.simulated import Simulated
from omigauge.study.source import Source

ALL_SUBSETS = 5  # blocks; with more, only each block, all but each, and all
NOISE_LEVELS, NOISE_STEP = 4, 5.0  # each level adds so many times the noise of the one before
# With no limit from the oracle, noise is raised to this many times the features' variance.
USUAL_NOISE = 64.0
MOST_NOISE = 1e9
# A calibrated binary outcome with less noise than this is at the edge of what the model can be.
LITTLE_NOISE = 0.02


class Unchecked(Simulated):
    """`run` checks a study's draws. A plan would only repeat that at every size."""

    checked = False


@dataclass(frozen=True, eq=False)
class Case:
    """A cell of the study, at any sample size."""

    labels: dict[str, Level]  # without an axis that sets n_train
    source: Simulated  # at the study's n_train, or the largest on that axis
    lineup: Lineup
    margin: float
    levels: tuple[int, ...]  # of n_train
    resamples: Resamples | None

    def arms(self, sizes: Sequence[int]) -> Iterator[tuple[str, int, Source]]:
        """Each cell's part in the plan, its training size and its source.

        A `split` is one fold of `compare`: the fits of the `curve`, scored on few subjects.
        """
        for n in sorted({*sizes, min(sizes) * (OUTER_FOLDS - 1) // OUTER_FOLDS}):
            source = self.at(n)
            yield "curve", n, source
            yield "split", n, replace(source, n_test=max(round(n / (OUTER_FOLDS - 1)), 2))
            if self.resamples:
                yield "resampled", n, Resampled(source, self.resamples)
        n = self.reference(sizes)
        for block, levels in self.noise_levels.items():
            for i, noise in enumerate(levels[1:], start=1):
                yield f"{block} noise {i}", n, _with_noise(self.at(n), block, noise)

    def at(self, n: int) -> Simulated:
        s = self.source
        return Unchecked(s.population, s.files, s.seed, n, s.n_test, min(s.folds, n))

    def reference(self, sizes: Sequence[int]) -> int:
        """The size that is nearest to the study's own."""
        return min(sizes, key=lambda n: abs(log(n / self.source.n_train)))

    @cached_property
    def noise_limits(self) -> dict[str, float]:
        """Each block's `noise` at which the oracle's gain from it falls to the margin."""
        return {block: self._noise_limit(block) for block in self.source.blocks}

    def _noise_limit(self, block: str) -> float:
        from scipy.optimize import brentq  # slow to import

        now, variance = self._noise(block)

        def excess(growth: float) -> float:
            noisier = _with_noise(self.source, block, now + variance * (exp(growth) - 1))
            return oracle_gains(noisier)[block] - self.margin

        if excess(0) <= 1e-12:
            return nan
        if excess(log(MOST_NOISE)) >= 0:
            return float("inf")
        return now + variance * (exp(brentq(excess, 0, log(MOST_NOISE), xtol=1e-6)) - 1)

    @cached_property
    def noise_levels(self) -> dict[str, list[float]]:
        """Each block's `noise` as it is, then levels that rise to the oracle's limit."""
        levels = {}
        for block, limit in self.noise_limits.items():
            now, variance = self._noise(block)
            reach = (limit - now) / variance if now < limit < MOST_NOISE else USUAL_NOISE
            added = [variance * reach / NOISE_STEP**k for k in reversed(range(NOISE_LEVELS))]
            levels[block] = [now, *(now + float(f"{noise:.2g}") for noise in added)]
        return levels

    def _noise(self, block: str) -> tuple[float, float]:
        """The block's `noise`, and the mean variance of its features."""
        model = self.source.scenario.blocks[block]
        return model.settings.noise, float(model.variance.mean()) or 1.0

    def describe(self, sizes: Sequence[int], replicates: int) -> Record:
        source, resamples = self.source, self.resamples
        answers, gains = Answers.of(source.scenario), oracle_gains(source)
        drawn = range(min(replicates, len(resamples or ())))
        resampled = [oracle_gains(resamples.source(source, i)) for i in drawn if resamples]
        subsets = {entry.blocks for entry in self.lineup.entries.values()}
        outcome = source.population.outcome
        return {
            "misfit": bool(resamples and outcome.type == "binary" and outcome.noise < LITTLE_NOISE),
            "labels": self.labels,
            "sizes": list(sizes),
            "reference": self.reference(sizes),
            "basis": source.scenario.basis,
            "linear": source.scenario.outcome.linear,
            "oracle": {"+".join(b): answers.best(b, source.family.metric) for b in sorted(subsets)},
            "blocks": {
                block: {
                    "oracle_gain": gains[block],
                    "resampled": [one[block] for one in resampled],
                    "variance": self._noise(block)[1],
                    "noise_limit": limit if isfinite(limit) else str(limit),
                    "noise_levels": self.noise_levels[block],
                }
                for block, limit in self.noise_limits.items()
            },
        }


def oracle_gains(source: Simulated) -> dict[str, float]:
    """The best score from all blocks, less that from all but each."""
    answers, metric = Answers.of(source.scenario), source.family.metric
    whole = answers.best(source.blocks, metric)
    return {
        added[0]: max(whole - answers.best(tuple(rest), metric), 0.0)
        for added, rest in each_to_the_rest(source.blocks)
    }


def _with_noise(source: Simulated, block: str, noise: float) -> Simulated:
    blocks = source.population.blocks
    noisier = blocks | {block: replace(blocks[block], noise=noise)}
    return replace(source, population=replace(source.population, blocks=noisier))


def find_cases(
    study: Study, levels: Mapping[str, Any], plugins: Mapping[str, Any] | None
) -> list[Case]:
    """The cells with these levels, merged where they differ in n_train alone."""
    size_axis = study.grid.places.get(("n_train",))
    if list(study.grid.places.values()).count(size_axis or "") > 1:
        size_axis = None  # it moves something else too
    merged: dict[str, list[int]] = {}
    labels = [{k: v for k, v in cell.labels.items() if k != size_axis} for cell in study.cells]
    for i in matching([cell.labels for cell in study.cells], levels):
        if len(study.cells[i].settings.blocks) > 1:
            merged.setdefault(repr(labels[i]), []).append(i)
    if not merged:
        raise InputError("a plan asks what one block adds to others; give the study two or more")

    file = study.settings.resamples
    resamples = Resamples.read(study.folder / file) if file else None
    cases = []
    for same in merged.values():
        cell = max((study.cells[i] for i in same), key=lambda cell: cell.settings.n_train)
        additions = _additions(list(cell.settings.blocks))
        [arm] = study_job(replace(study, cells=[cell]), plugins, additions).cells
        assert isinstance(arm.source, Simulated)
        if resamples:
            resamples.check(arm.source)
        sizes = tuple(sorted({study.cells[i].settings.n_train for i in same}))
        margin = study.settings.margin
        cases.append(Case(labels[same[0]], arm.source, arm.lineup, margin, sizes, resamples))
    return cases


def _additions(blocks: list[str]) -> Additions:
    """Each block to the rest, and enough besides to bring in every subset."""
    between = range(2, len(blocks) - 1) if len(blocks) <= ALL_SUBSETS else ()
    subsets = [subset for size in between for subset in combinations(blocks, size)]
    return [*each_to_the_rest(blocks), *((subset[:1], subset[1:]) for subset in subsets)]


def plan_job(cases: Sequence[Case], sizes: Sequence[Sequence[int]]) -> Job:
    return Job(
        [
            Arm(case.labels | {"plan_part": part, "planned_n": n}, source, case.lineup)
            for case, own in zip(cases, sizes, strict=True)
            for part, n, source in case.arms(own)
        ]
    )


def describe_plan(
    job: Job, cases: Sequence[Case], sizes: Sequence[Sequence[int]], replicates: int
) -> Record:
    design = describe_job(job)
    for cell in design["cells"]:
        cell["floors"] = []
    described = [case.describe(own, replicates) for case, own in zip(cases, sizes, strict=True)]
    return design | {"responses": [], "cases": described}
