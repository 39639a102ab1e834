"""The resamples of a calibrated study's pilot, and the source that draws from them in turn.

A resample changes the effects, the outcome's noise, and each block's loadings along two directions.
So the file holds a few numbers for each resample, and two for each feature.
"""

import io
import zipfile
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from omigauge.arrays import Floats
from omigauge.errors import InputError
from omigauge.identity import digest, digest_bytes
from omigauge.memory import Memory
from omigauge.model.scenario import Loadings
from omigauge.solvers.families import Family
from omigauge.study.simulated import Simulated
from omigauge.study.source import Split

REMEDY = "remove the study's `resamples` line to plan with no range, or run `calibrate` again"


@dataclass(frozen=True, eq=False)
class Resamples:
    factors: tuple[str, ...]
    effects: Floats  # the point estimate, then each resample × factors
    noise: Floats  # of the outcome, in the same order
    directions: dict[str, Floats]  # by the key of a block's loadings: features × 2
    changes: dict[str, Floats]  # by the same key: resamples × 2 × factors

    def __len__(self) -> int:
        return len(self.noise) - 1

    @property
    def _arrays(self) -> dict[str, Floats]:
        arrays = {"factors": np.array(self.factors), "effects": self.effects, "noise": self.noise}
        arrays |= {f"directions-{key}": array for key, array in self.directions.items()}
        return arrays | {f"changes-{key}": array for key, array in self.changes.items()}

    @cached_property
    def key(self) -> str:
        return digest({name: digest_bytes(array.tobytes()) for name, array in self._arrays.items()})

    def to_bytes(self) -> bytes:
        np.savez(file := io.BytesIO(), **self._arrays)  # type: ignore[arg-type]
        return file.getvalue()

    @classmethod
    def read(cls, path: Path) -> "Resamples":
        try:
            with np.load(path, allow_pickle=False) as file:
                keys = [n.removeprefix("changes-") for n in file if n.startswith("changes-")]
                return cls(
                    tuple(file["factors"].tolist()),
                    file["effects"],
                    file["noise"],
                    {key: file[f"directions-{key}"] for key in keys},
                    {key: file[f"changes-{key}"] for key in keys},
                )
        except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
            raise InputError(f"resamples: {path} is missing or damaged; {REMEDY}") from None

    def check(self, source: Simulated) -> None:
        """Refuse a study that no longer is the point estimate which these vary about."""
        population = source.population
        effects = {name: f.effect for name, f in population.factors.items() if f.effect}
        written = {name: e for name, e in zip(self.factors, self.effects[0], strict=True) if e}
        edited = {
            "the factors": effects != written or not set(self.factors) <= set(population.factors),
            "outcome.noise": population.outcome.noise != self.noise[0],
            "the loadings": not set(source.files) <= set(self.changes),
        }
        if what := next((what for what, differs in edited.items() if differs), None):
            raise InputError(f"resamples: {what} changed after `calibrate`; {REMEDY}")

    def source(self, point: Simulated, i: int) -> Simulated:
        """The study as the resample `i` has it. Its draws are those of the point estimate."""
        population = point.population
        factors = population.factors | {
            name: replace(population.factors[name], effect=float(effect))
            for name, effect in zip(self.factors, self.effects[i + 1], strict=True)
        }
        keys = {key: digest(key, self.key, i) for key in point.files}
        blocks = {
            name: replace(block, loadings=keys[block.loadings]) if block.loadings else block
            for name, block in population.blocks.items()
        }
        outcome = replace(population.outcome, noise=float(self.noise[i + 1]))
        return replace(
            point,
            population=replace(population, factors=factors, blocks=blocks, outcome=outcome),
            files={keys[key]: self._loadings(key, file, i) for key, file in point.files.items()},
        )

    def _loadings(self, key: str, file: Loadings, i: int) -> Loadings:
        weights = self.directions[key] @ self.changes[key][i]
        weights[:, [self.factors.index(name) for name in file.factors]] += file.weights
        return replace(file, factors=self.factors, weights=weights)


@dataclass(frozen=True, eq=False)
class Resampled:
    """Replicate r comes from resample r, paired with the same replicate of `point`."""

    point: Simulated
    resamples: Resamples
    checked = False

    @cached_property
    def key(self) -> str:
        return digest(self.point.key, self.resamples.key)

    @property
    def blocks(self) -> tuple[str, ...]:
        return self.point.blocks

    @property
    def family(self) -> Family:
        return self.point.family

    @property
    def shape(self) -> tuple[int, int]:
        return self.point.shape

    def split(self, replicate: int, memory: Memory) -> Split:
        source = self.resamples.source(self.point, replicate % len(self.resamples))
        return source.split(replicate, memory)
