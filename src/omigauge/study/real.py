"""The source of real data: repeated cross-validation, with noise added to one block if asked."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from omigauge.arrays import Floats, Ints
from omigauge.errors import InputError
from omigauge.identity import digest, digest_bytes
from omigauge.memory import Memory
from omigauge.model.streams import generator
from omigauge.solvers.families import FAMILIES, Family
from omigauge.strategies.folds import deal
from omigauge.strategies.problem import Block, Problem
from omigauge.study.limits import within_limit
from omigauge.study.names import check_names
from omigauge.study.source import HeldOut, Split, shifted
from omigauge.validation import suggest

OUTER_FOLDS = 5
INNER_FOLDS = 10
# The stress test adds these variances, as multiples of each feature's own.
STRESS = (0.25, 1.0, 4.0)
FEWEST_SAMPLES = 15


@dataclass(frozen=True, eq=False)
class Cohort:
    """Aligned, prepared blocks and their outcome."""

    values: dict[str, Floats]
    features: dict[str, list[str]]
    y: Floats
    family: str
    groups: Ints | None
    seed: int

    @cached_property
    def keys(self) -> dict[str, str]:
        return {name: digest(_content(x), self.features[name]) for name, x in self.values.items()}

    @cached_property
    def outcome_key(self) -> str:
        groups = None if self.groups is None else _content(self.groups.astype(np.int64))
        return digest(_content(self.y), self.family, groups, self.seed)

    def rows(self, replicate: int) -> tuple[Ints, Ints]:
        """The training rows and the held-out rows of a split, each in random order."""
        repeat, fold = divmod(replicate, OUTER_FOLDS)
        order = generator(self.seed, "split", repeat).permutation(len(self.y))
        held = self.folds(order, OUTER_FOLDS) == fold
        return order[~held], order[held]

    def folds(self, rows: Ints, count: int) -> Ints:
        strata = FAMILIES[self.family].strata(self.y[rows])
        return deal(strata, count, None if self.groups is None else self.groups[rows])


def check_cohort(cohort: Cohort, classes: list[str], clinical: str | None) -> None:
    """Refuse data on which cross-validation cannot give a verdict."""
    if len(cohort.values) < 2:
        raise InputError("a comparison needs two or more blocks; add one with --block NAME=FILE")
    check_names("block", cohort.values, "--block")
    within_limit("blocks", len(cohort.values))
    if clinical is not None and clinical not in cohort.values:
        raise InputError(
            f'--clinical "{clinical}" is not a block; {suggest(clinical, cohort.values)}'
        )
    n = len(cohort.y)
    if n < FEWEST_SAMPLES:
        raise InputError(
            f"{n} samples have every block, and {FEWEST_SAMPLES} are the fewest usable"
        )
    units, what = (np.arange(n), "samples") if cohort.groups is None else (cohort.groups, "groups")
    strata = FAMILIES[cohort.family].strata(cohort.y)
    needed = {"": np.ones(n, dtype=bool)}
    if cohort.family == "binomial":
        needed |= {f' of class "{name}"': strata == i for i, name in enumerate(classes)}
    if cohort.family == "cox":
        needed[" with an event"] = strata == 1
    for kind, rows in needed.items():
        if (count := len(np.unique(units[rows]))) < OUTER_FOLDS:
            raise InputError(
                f"there are {count} {what}{kind}, and each of the {OUTER_FOLDS} folds needs one; "
                "a verdict needs more"
            )


def _content(array: Floats) -> tuple[tuple[int, ...], str]:
    return array.shape, digest_bytes(np.ascontiguousarray(array).data)


@dataclass(frozen=True, eq=False)
class _Part:
    train: Block
    test: Floats

    @property
    def nbytes(self) -> int:
        return self.train.nbytes + self.test.nbytes


@dataclass(frozen=True, eq=False)
class Real:
    cohort: Cohort
    stressed: str = ""
    noise: float = 0.0  # the variance added to the stressed block, over each feature's own
    checked = False

    @cached_property
    def key(self) -> str:
        return digest(
            [*self.cohort.keys.items()], self.cohort.outcome_key, self.stressed, self.noise
        )

    @property
    def blocks(self) -> tuple[str, ...]:
        return tuple(self.cohort.values)

    @property
    def family(self) -> Family:
        return FAMILIES[self.cohort.family]

    @property
    def shape(self) -> tuple[int, int]:
        n = len(self.cohort.y)
        return n - n // OUTER_FOLDS, sum(x.shape[1] for x in self.cohort.values.values())

    def split(self, replicate: int, memory: Memory) -> Split:
        cohort = self.cohort
        train, test = cohort.rows(replicate)
        where = cohort.outcome_key, replicate

        def part(name: str) -> _Part:
            noise = self.noise if name == self.stressed else 0.0
            key = name, cohort.keys[name], noise, *where
            return memory.recall(key, lambda: make(key, name, noise))

        def rows(name: str, noise: float) -> tuple[Floats, Floats]:
            seen, unseen = cohort.values[name][train], cohort.values[name][test]
            if noise:
                inverse_sd = Block.of(None, seen).scaling.inverse_sd
                sd = np.sqrt(noise) / np.where(inverse_sd > 0, inverse_sd, np.inf)
                draws = generator(cohort.seed, "stress", name, replicate)
                seen += sd * draws.standard_normal(seen.shape)
                unseen += sd * draws.standard_normal(unseen.shape)
            return seen, unseen

        def make(key: tuple[object, ...], name: str, noise: float) -> _Part:
            seen, unseen = rows(name, noise)
            # One wild value in a held-out row would otherwise swamp a split's score.
            np.clip(unseen, np.fmin.reduce(seen), np.fmax.reduce(seen), out=unseen)
            block = Block.of(key, seen, cohort.features[name])
            if not noise:  # Taking the rows again is quick, and keeping them would double the size.
                block = replace(block, values=lambda: cohort.values[name][train])
            return _Part(block, unseen)

        parts = {name: part(name) for name in self.blocks}

        def held_out() -> Iterator[HeldOut]:
            blocks = {name: part.test for name, part in parts.items()}
            yield HeldOut(blocks, cohort.y[test], shifted(len(test)))

        blocks = {name: part.train for name, part in parts.items()}
        folds = cohort.folds(train, INNER_FOLDS)
        grouped = cohort.groups is not None
        problem = Problem(blocks, cohort.y[train], self.family, folds, where, memory, grouped)
        itemise = not self.noise
        return Split(problem, held_out, len(test), float(cohort.y.var()), itemise, itemise=itemise)
