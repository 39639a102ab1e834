"""From a plan's rows to its tables: learning curves, gains, and where the gains pass the margin."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil, isnan, nan
from typing import Any

import numpy as np
import pandas as pd

from omigauge.analysis.cells import Cell, Record
from omigauge.analysis.chance import TRAINING_SHARE, chance_of_gains
from omigauge.analysis.estimates import ROUNDING, estimate
from omigauge.analysis.results import POWER, Results
from omigauge.analysis.scores import common_metric, difference
from omigauge.analysis.tables import tabulate
from omigauge.arrays import Floats
from omigauge.study.folder import Folder

RANGE = 0.9  # the share of the pilot's resamples that a range holds
SIZES = ["break_even", "break_even_low", "break_even_high", "powered_n"]


def plan_results(design: Mapping[str, Any], folder: Folder, cells: Sequence[Cell]) -> Results:
    run = tabulate(design, folder, cells)
    rows: dict[str, list[Record]] = {"plan": [], "gains": [], "curves": [], "tolerance": []}
    for record in design["cases"]:
        own = [cell for cell in cells if record["labels"].items() <= cell.labels.items()]
        case = Case(record, {(c.labels["plan_part"], c.labels["planned_n"]): c for c in own})
        rows["curves"] += case.curves()
        for comparison in case.cell.lineup["comparisons"]:
            if comparison["added"] and comparison["entry"] == comparison["strategy"]:
                addition = Addition(case, comparison, run.about.margin)
                rows["plan"].append(addition.names | addition.answer())
                rows["gains"] += (addition.names | row for row in addition.gains)
                rows["tolerance"] += (addition.names | row for row in addition.tolerance)
    tables = {name: pd.DataFrame(own) for name, own in rows.items()}
    tables["plan"] = tables["plan"].astype(dict.fromkeys(SIZES, "Int64"))
    # A fold of a few subjects can lack a class by chance, which is no fault of the fit.
    failures = run.tables["failures"].query("plan_part != 'split'").reset_index(drop=True)
    return Results(run.about, tables | {"failures": failures})


def crossing(places: Floats, values: Floats, level: float) -> float:
    """Where the line through the values first passes `level`; NaN if it never does."""
    if not (above := values > level).any():
        return nan
    i = int(above.argmax())
    if i == 0 or isnan(values[i - 1]):
        return float(places[i])
    return float(np.interp(level, values[i - 1 : i + 1], places[i - 1 : i + 1]))


def pilot_range(point: float, resampled: Floats) -> tuple[float, float]:
    """The middle 90% of the resamples, stretched to hold the point estimate."""
    if not len(found := resampled[~np.isnan(resampled)]):
        return nan, nan
    low, high = np.quantile(found, [(1 - RANGE) / 2, (1 + RANGE) / 2], method="weibull")
    return min(float(low), point), max(float(high), point)


def _values(cell: Cell, name: str, metric: str) -> Floats:
    scores = cell.scores[name]
    return scores.by_replicate.get(metric, np.full(len(scores.stored), nan))


@dataclass(frozen=True, eq=False)
class Case:
    design: Mapping[str, Any]
    cells: dict[tuple[str, int], Cell]  # by their part in the plan, and their training size

    @property
    def cell(self) -> Cell:
        return self.cells["curve", self.design["reference"]]

    def shifts(self, n: int, name: str, metric: str) -> Floats:
        """How far each resample moves a fit's score, on the same draws. NaN without resamples."""
        point = _values(self.cells["curve", n], name, metric)
        resampled = self.cells.get(("resampled", n))
        return (_values(resampled, name, metric) if resampled else nan) - point

    def curves(self) -> Iterator[Record]:
        for entry in self.cell.entries():
            name, blocks = entry["name"], "+".join(entry["blocks"])
            for n in self.design["sizes"]:
                cell = self.cells["curve", n]
                metric = common_metric(cell.metric, cell.scores[name])
                score = estimate(_values(cell, name, metric))
                low, high = pilot_range(score.mean, score.mean + self.shifts(n, name, metric))
                yield self.design["labels"] | {
                    **{"strategy": name, "fitted_by": entry["of"], "blocks": blocks},
                    **{"planned_n": n, "metric": metric, "mean": score.mean, "mcse": score.mcse},
                    **{"low": score.low, "high": score.high, "pilot_low": low, "pilot_high": high},
                    "oracle_score": self.design["oracle"][blocks],
                    **{"replicates": score.count, "failed": cell.scores[name].failures},
                }


@dataclass(frozen=True, eq=False)
class Addition:
    """One strategy on all blocks, against its baselines that lack one of them."""

    case: Case
    comparison: Mapping[str, Any]
    margin: float

    @property
    def names(self) -> Record:
        c = self.comparison
        sides = {"strategy": c["strategy"], "added": c["added"], "added_to": c["to"]}
        return {**self.case.design["labels"], **sides}

    @property
    def _block(self) -> Record:
        return dict(self.case.design["blocks"][self.comparison["added"]])

    @cached_property
    def _main(self) -> Mapping[str, Any]:
        """The strategy's comparison with the best single block."""
        comparisons = self.case.cell.lineup["comparisons"]
        return dict(next(c for c in comparisons if c["entry"] == self.comparison["entry"]))

    @cached_property
    def baselines(self) -> list[str]:
        """Those of the addition, and those of the main verdict: one block can beat several."""
        cell, own, main = self.case.cell, self.comparison, self._main
        blocks = {entry["name"]: entry["blocks"] for entry in cell.entries()}
        names = dict.fromkeys([*own["rivals"], *own["guards"], *main["rivals"], *main["guards"]])
        return [
            name
            for name in names
            if own["added"] not in blocks[name]
            and (cell.scores[name].means or name not in own["optional"])
        ]

    def _metric(self, cell: Cell, baseline: str) -> str:
        sides = cell.scores[self.comparison["entry"]], cell.scores[baseline]
        return common_metric(cell.metric, *sides)

    def _means(self, cell: Cell) -> Floats:
        """Baselines × the mean gain over each, its interval, and the replicates behind it."""
        own = cell.scores[self.comparison["entry"]]
        gains = [difference(own, cell.scores[name], cell.metric, 0) for name in self.baselines]
        return np.array([(gain.mean, gain.low, gain.high, gain.count) for gain in gains])

    def _gain(self, cell: Cell) -> Record:
        """Over the best baseline. Each end of the interval is the lowest over all of them."""
        means = self._means(cell)
        gain, low, high, count = means.min(axis=0)
        baseline = self.baselines[int(means[:, 0].argmin())]
        failed = [cell.scores[name].failed for name in (self.comparison["entry"], *self.baselines)]
        return {
            **{"metric": self._metric(cell, baseline), "baseline": baseline},
            **{"gain": gain, "low": low, "high": high},
            **{"replicates": int(count), "failed": int(np.any(failed, axis=0).sum())},
        }

    def _range(self, n: int) -> tuple[float, float]:
        case, entry = self.case, self.comparison["entry"]
        cell = case.cells["curve", n]
        means, metrics = self._means(cell)[:, 0], [self._metric(cell, b) for b in self.baselines]
        resampled = [
            mean + case.shifts(n, entry, metric) - case.shifts(n, baseline, metric)
            for baseline, mean, metric in zip(self.baselines, means, metrics, strict=True)
        ]
        return pilot_range(means.min(), np.min(resampled, axis=0))

    def _fold_covariance(self, n: int) -> Floats:
        cell, count = self.case.cells["split", n], len(self.baselines)
        own = _values(cell, self.comparison["entry"], cell.metric)
        gains = np.array([own - _values(cell, name, cell.metric) for name in self.baselines])
        gains = gains[:, ~np.isnan(gains).any(axis=0)]
        return np.atleast_2d(np.cov(gains)) if gains.shape[1] > 2 else np.full((count, count), nan)

    def _chances(self, n: int) -> Record:
        """`compare` on n samples trains on four fifths of them, which lies between two sizes."""
        sizes = sorted(size for part, size in self.case.cells if part == "curve")
        above = max(int(np.searchsorted(sizes, TRAINING_SHARE * n)), 1)
        pair = sizes[above - 1 : above + 1]
        share = np.interp(-1 / (TRAINING_SHARE * n), -1 / np.array(pair), [0, 1])

        def between(first: Any, second: Any) -> Floats:
            return np.asarray((1 - share) * np.array(first) + share * np.array(second))

        gains = between(*(self._means(self.case.cells["curve", size])[:, 0] for size in pair))
        covariance = between(*map(self._fold_covariance, pair))
        low, high = between(*map(self._range, pair)) - gains.min()
        shifts = {"chance": 0, "chance_low": min(low, 0), "chance_high": max(high, 0)}
        return {k: chance_of_gains(gains + by, covariance, self.margin) for k, by in shifts.items()}

    @cached_property
    def gains(self) -> list[Record]:
        return [
            {"planned_n": n, **self._gain(self.case.cells["curve", n])}
            | dict(zip(("pilot_low", "pilot_high"), self._range(n), strict=True))
            | self._chances(n)
            for n in self.case.design["sizes"]
        ]

    @cached_property
    def tolerance(self) -> list[Record]:
        """The gain as the added block's noise rises."""
        n, added = self.case.design["reference"], self.comparison["added"]
        return [
            {"planned_n": n, "noise_tried": noise}
            | self._gain(self.case.cells[f"{added} noise {i}" if i else "curve", n])
            for i, noise in enumerate(self._block["noise_levels"])
        ]

    @property
    def _futile(self) -> bool:
        """Whether the block holds nothing new, so that any gain would come from the fitting alone.

        Columns of pure noise can improve least squares, and nobody should buy an assay for that.
        """
        return bool(self.case.design["linear"] and self._block["oracle_gain"] < ROUNDING)

    def _size(self, values: Any, level: float) -> float:
        """Where the values pass a level. Estimation costs about 1/n, so lines are drawn in that."""
        place = crossing(-1 / np.array(self.case.design["sizes"]), np.asarray(values), level)
        return nan if isnan(place) else ceil(-1 / place - 1e-6)

    def _noise_limit(self, side: str) -> float:
        """Where the gain, or an end of its interval, falls to the margin."""
        block, gains = self._block, np.array([row[side] for row in self.tolerance])
        if self._futile or not gains[0] > self.margin:
            return nan
        rest = block["variance"] - block["noise_levels"][0]
        # Noise attenuates as 1 / (the variance of a feature), so lines are drawn in that.
        place = crossing(-1 / np.add(block["noise_levels"], rest), -gains, -self.margin)
        return float(block["noise_levels"][-1] if isnan(place) else -1 / place - rest)

    def answer(self) -> Record:
        curve, block, design = pd.DataFrame(self.gains), self._block, self.case.design
        size, early, late = (
            self._size(gains, self.margin)
            for gains in (
                curve["gain"],
                np.fmax(curve["high"], curve["pilot_high"]),
                curve["low"].mask(curve["pilot_low"] < curve["low"], curve["pilot_low"]),
            )
        )
        powered = self._size(curve["chance"][::-1].cummin()[::-1], POWER)  # and stays there
        # A model that cannot separate the classes as the pilot does invents room to gain.
        late = nan if design["misfit"] else late
        if self._futile:
            size = late = powered = nan
            early = early if block["resampled"] else nan
        if curve["gain"].isna().all():
            answer = "unknown"
        elif isnan(size):
            answer = f"not below {curve['planned_n'][curve['gain'].notna()].max()}"
        else:
            answer = f"{'by' if size == design['sizes'][0] else 'from'} {size}"
            answer = f"perhaps {answer}" if isnan(late) else answer
        oracle = pilot_range(block["oracle_gain"], np.array(block["resampled"], dtype=float))
        return {
            **{"pays": not isnan(late), "answer": answer, "misfit": design["misfit"]},
            **{"break_even": size, "break_even_low": early, "break_even_high": late},
            **{"largest_n": design["sizes"][-1], "powered_n": powered},
            **{"oracle_gain": block["oracle_gain"], "basis": design["basis"]},
            **{"oracle_gain_low": oracle[0], "oracle_gain_high": oracle[1]},
            **self.gains[design["sizes"].index(design["reference"])],
            "noise_now": block["noise_levels"][0],
            "noise_limit": self._noise_limit("gain"),
            "noise_limit_low": self._noise_limit("low"),
            "noise_limit_high": self._noise_limit("high"),
            "oracle_noise_limit": float(block["noise_limit"]),
            "matched_with": "+".join({n.partition(":")[2]: None for n in self._main["rivals"]}),
        }
