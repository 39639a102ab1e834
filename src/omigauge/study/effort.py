"""The sizes and replicates of a plan, where the user gives none: as many as take a few minutes.

The cost is reckoned and not timed, so that the same command always gives the same plan.
"""

from collections.abc import Sequence

from omigauge.errors import InputError
from omigauge.solvers.families import GAUSSIAN
from omigauge.strategies.joint import BlockPLS, MultiRidge
from omigauge.strategies.learners import OLS, PLS, Mean, Ridge
from omigauge.study.planning import NOISE_LEVELS, Case

BUDGET = 120.0  # seconds of one core, roughly
HALVINGS, MOST_DOUBLINGS = 2, 4
SMALLEST_DEFAULT, SMALLEST = 20, 5
FEWEST_REPLICATES = 10
ENOUGH_REPLICATES = 20  # and the fewest that give a 90% range


def choose(
    cases: Sequence[Case], sizes: Sequence[int] | None, replicates: int
) -> tuple[list[list[int]], int]:
    """Each case's sizes, and how many of the study's `replicates` can be afforded."""
    if sizes is not None and min(sizes, default=0) < SMALLEST:
        raise InputError(f"--sizes must be whole numbers from {SMALLEST} up, as in 50,100,200")
    for doublings in range(MOST_DOUBLINGS, 0, -1):
        chosen = [sorted(set(sizes)) if sizes else _sizes(case, doublings) for case in cases]
        affordable = int(BUDGET / sum(map(_seconds, cases, chosen)))
        if affordable >= ENOUGH_REPLICATES:
            break
    fewest = ENOUGH_REPLICATES if cases[0].resamples else FEWEST_REPLICATES
    return chosen, min(replicates, max(affordable, fewest))


def _sizes(case: Case, doublings: int) -> list[int]:
    if len(case.levels) > 1:
        return list(case.levels)
    n = case.source.n_train
    smaller = [n >> k for k in range(HALVINGS, 0, -1) if n >> k >= SMALLEST_DEFAULT]
    return smaller + [max(n, SMALLEST) << k for k in range(doublings + 1)]


def _seconds(case: Case, sizes: Sequence[int]) -> float:
    """Of one replicate."""
    curves = sum(_fits(case, n) for n in sizes) * (2 if case.resamples else 1)
    return curves + NOISE_LEVELS * len(case.source.blocks) * _fits(case, case.reference(sizes)) / 2


def _fits(case: Case, n: int) -> float:
    blocks, total = case.source.population.blocks, 0.0
    for entry in case.lineup.entries.values():
        p = sum(blocks[name].features or 0 for name in entry.blocks)
        rank = min(n, p)
        total += 1e-3 + 1e-8 * p * (n + case.source.n_test)
        if entry.role != "alone" and entry.rule not in ("average", "stack", "select"):
            linear = 1e-3 + 5e-11 * n * rank * p + 1e-9 * n * rank * (rank + 100)
            linear *= 1 if case.source.family is GAUSSIAN else 3
            if isinstance(entry.learner, Mean | OLS | Ridge | PLS | MultiRidge | BlockPLS):
                total += linear
            elif entry.on_path_solver:
                total += 3 * linear
            else:  # trees, and plug-ins, whose cost is unknown
                total += 0.05 + 1e-4 * n * p**0.5
    return total
