"""A simulated cell's population answers, as the rows of the oracle's tables."""

from dataclasses import asdict, dataclass
from itertools import combinations
from typing import Any

import numpy as np

from omigauge.model.covariance import moments
from omigauge.model.discrimination import discrimination
from omigauge.model.oracle import Limit, Oracle, reliability
from omigauge.model.scenario import BlockModel, Scenario
from omigauge.strategies.lineup import Entry

Record = dict[str, Any]


@dataclass(frozen=True)
class Answers:
    scenario: Scenario
    oracle: Oracle

    @classmethod
    def of(cls, scenario: Scenario) -> "Answers":
        return cls(scenario, Oracle(moments(scenario)))

    def _scores(self, limit: Limit) -> dict[str, float]:
        return asdict(limit) | discrimination(self.scenario.outcome, limit.corr2)

    def best(self, blocks: tuple[str, ...] | list[str], metric: str) -> float:
        return self._scores(self.oracle.best(blocks))[metric]

    def predictors(self) -> list[Record]:
        oracle = self.oracle
        snr = {f"snr_{name}": _snr(block) for name, block in self.scenario.blocks.items()}
        rules = {"best": oracle.best, "average": oracle.average, "stack": oracle.stack}
        return [
            {"predictor": rule, "blocks": "+".join(subset), **self._scores(limit(subset))}
            | snr
            | {"basis": self.scenario.basis}
            for rule, limit in rules.items()
            for subset in oracle.subsets()
            if rule == "best" or len(subset) > 1
        ]

    def blocks(self) -> list[Record]:
        oracle, error_free = self.oracle, Oracle(moments(self.scenario, error_free=True))
        records = []
        for name, block in self.scenario.blocks.items():
            with np.errstate(divide="ignore", invalid="ignore"):
                snr = block.truth.variance / block.error.variance
            slopes = oracle.slopes([name])[name]
            records.append(
                {
                    "block": name,
                    "feature_count": block.width,
                    "mean_signal": float(block.truth.variance.mean()),
                    "mean_noise": float(block.error.variance.mean()),
                    "mean_snr": _snr(block),
                    "min_snr": float(np.fmin.reduce(snr)),
                    "max_snr": float(np.fmax.reduce(snr)),
                    "block_reliability": reliability(oracle, error_free, name),
                    "largest_slope": float(slopes[np.abs(slopes).argmax()]),
                    "r2": oracle.best([name]).r2,
                    "unique_r2": oracle.unique(name),
                    "shapley_r2": oracle.shapley(name),
                }
            )
        return records

    def overlaps(self) -> list[Record]:
        """For each pair of blocks, and for all of them."""
        oracle, names = self.oracle, self.oracle.names
        return [
            {
                "blocks": "+".join(subset),
                "block_correlation": oracle.correlation(*subset) if len(subset) == 2 else np.nan,
                "overlap_r2": oracle.overlap(subset),
                "r2": oracle.best(subset).r2,
            }
            for subset in [*combinations(names, 2), *[names] * (len(names) > 2)]
        ]

    def floors(self, entry: Entry) -> tuple[float, float, float]:
        """The MSE left by the outcome's noise, by the entry's blocks, and by its rule on them."""
        oracle, blocks = self.oracle, entry.blocks
        seen = oracle.best(blocks).mse
        limits = {
            "average": lambda: oracle.average(blocks, getattr(entry.method, "among", None)).mse,
            "stack": lambda: oracle.stack(blocks).mse,
            "select": lambda: min(oracle.best([name]).mse for name in blocks),
        }
        return self.scenario.outcome.noise, seen, limits.get(entry.rule, lambda: seen)()


def _snr(block: BlockModel) -> float:
    signal, noise = float(block.truth.variance.mean()), float(block.error.variance.mean())
    return signal / noise if noise else np.inf if signal else np.nan
