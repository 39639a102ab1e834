"""Write a calibrated study: the study file, each block's loadings, and the pilot's resamples."""

import json
import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from omigauge.arrays import Floats
from omigauge.atomic import replacing
from omigauge.errors import InputError
from omigauge.identity import digest_bytes
from omigauge.model.calibration.pilot import Estimate, Pilot
from omigauge.study.loadings import read_loadings
from omigauge.study.resamples import Resamples

RESAMPLES = 200
DECIMALS = 5
STRATEGIES = ["concat:ridge", "stack:ridge"]
TOO_SEPARABLE = (
    "The pilot's classes lie further apart than this model can put them. The study will understate "
    "every AUC, and so may overstate the room for a gain: trust `compare` on the pilot over it."
)


@dataclass(frozen=True)
class Destination:
    """The files of one calibrated study. A receipt beside them says what was last written."""

    study: Path
    blocks: tuple[str, ...]

    def loadings(self, block: str) -> Path:
        return self.study.with_name(f"{self.study.stem}.{block}.loadings.csv")

    @property
    def resamples(self) -> Path:
        return self.study.with_name(f"{self.study.stem}.resamples.npz")

    @property
    def _receipt(self) -> Path:
        return self.study.with_name(f".{self.study.name}.written")

    @property
    def _written(self) -> list[str]:
        return self._receipt.read_text().split() if self._receipt.is_file() else []

    def check(self) -> None:
        """Refuse to replace a file that `calibrate` did not write, or that was edited since."""
        if self.study.is_dir() or not self.study.name:
            raise InputError(f"--out {self.study} is a folder; name a file, such as pilot.toml")
        blocker = next(path for path in self.study.resolve().parents if path.exists())
        if not blocker.is_dir():
            raise InputError(f"{blocker} is a file; give --out a place in a folder")
        for path in (self.study, self.resamples, *map(self.loadings, self.blocks)):
            if path.exists() and (path.is_dir() or _fingerprint(path) not in self._written):
                raise InputError(
                    f"{path} exists, and is not as `calibrate` wrote it; move it, or give --out "
                    "another name"
                )

    def write(self, path: Path, content: bytes) -> None:
        # The receipt comes first, so that a write that is cut short can be done again.
        with self._receipt.open("a") as receipt:
            receipt.write(digest_bytes(content) + "\n")
        with replacing(path) as draft:
            draft.write_bytes(content)


def _fingerprint(path: Path) -> str:
    return digest_bytes(path.read_bytes())


@dataclass(frozen=True, eq=False)
class Calibrated:
    pilot: Pilot
    features: Mapping[str, list[str]]
    noise: Mapping[str, Floats]  # each feature's measurement noise, for blocks where it is known
    seed: int

    @cached_property
    def point(self) -> Estimate:
        return self.pilot.estimate()

    @cached_property
    def factors(self) -> list[str]:
        counts: Counter[str] = Counter()
        names = []
        for owner in self.pilot.sharing.owners:
            counts[stem := "shared" if owner is None else f"{owner}_only"] += 1
            names.append(f"{stem}_{counts[stem]}")
        return [*names, "diffuse"]

    @cached_property
    def loadings(self) -> dict[str, pd.DataFrame]:
        return {name: self._loadings(name) for name in self.features}

    def _loadings(self, name: str) -> pd.DataFrame:
        index = pd.Index(self.features[name], name="feature")
        table = pd.DataFrame(self.pilot.loadings(name, self.point), index, self.factors)
        residual = self.pilot.blocks[name].residual
        noise = np.minimum(self.noise.get(name, 0), residual)
        table = _rounded(table.assign(private=residual - noise, noise=noise))
        return table.loc[:, table.any() | table.columns.isin(["private", "noise"])]

    @property
    def caution(self) -> str:
        return TOO_SEPARABLE if self.pilot.too_separable else ""

    def factor_table(self) -> pd.DataFrame:
        """Each factor's effect, and its strength in each block: the sum of its squared loadings."""
        table = pd.DataFrame({"effect": _rounded(self.point.effects)}, self.factors)
        for name, loadings in self.loadings.items():
            table[f"strength_{name}"] = (loadings**2).sum().reindex(self.factors, fill_value=0.0)
        return table.rename_axis("factor").reset_index()

    def write(self, to: Destination) -> None:
        to.study.parent.mkdir(parents=True, exist_ok=True)
        for name, table in self.loadings.items():
            to.write(to.loadings(name), table.to_csv(lineterminator="\n").encode())
        to.write(to.resamples, self._resamples(to).to_bytes())
        to.write(to.study, "\n".join([*self._lines(to), ""]).encode())

    def _resamples(self, to: Destination) -> Resamples:
        resamples = list(self.pilot.resamples(RESAMPLES, self.seed))
        directions, changes = {}, {}
        for name in self.loadings:
            key = read_loadings(to.loadings(name))[0]
            directions[key] = self.pilot.directions(name).astype(np.float32)
            changes[key] = np.array([r.hidden[name] for r in resamples]) - self.point.hidden[name]
        return Resamples(
            tuple(self.factors),
            _rounded(np.array([one.effects for one in (self.point, *resamples)])),
            _rounded(np.array([one.noise for one in (self.point, *resamples)])),
            directions,
            changes,
        )

    def _lines(self, to: Destination) -> Iterator[str]:
        pilot, n = self.pilot, len(self.pilot.y)
        grouped = f" in {pilot.groups.count} groups" if pilot.groups.count < n else ""
        yield from _comment(
            f"Calibrated from a pilot of {n} samples{grouped}. This is the point estimate; "
            "`omigauge plan` takes its uncertainty from the resamples. Every feature, and the "
            "outcome, is scaled to variance 1."
        )
        yield from (f"seed = {self.seed}", f"n_train = {n}")
        yield from _comment("Loadings are estimated densely, which suits ridge and not the lasso.")
        yield f"strategies = {json.dumps(STRATEGIES)}"
        yield f"resamples = {json.dumps(to.resamples.name, ensure_ascii=False)}"
        yield from ("", "[outcome]")
        if pilot.prevalence is not None:
            yield from ('type = "binary"', f"prevalence = {_rounded(pilot.prevalence)}")
        yield from (*_comment(self.caution), f"noise = {_rounded(self.point.noise)}", "")
        yield from _comment(
            "Effects are corrected for the size of the pilot, and are 0 where it shows no evidence "
            "of one. A factor named after a block shows in that block alone, though others may "
            "read it faintly. `diffuse` is signal spread too thinly to show as a factor at all."
            if pilot.has_signal
            else "The pilot shows no evidence that any block predicts the outcome."
        )
        yield "[factors]"
        for name, effect in zip(self.factors, _rounded(self.point.effects), strict=True):
            yield f"{name} = {{ effect = {effect} }}"
        for name in self.loadings:
            yield from ("", *_comment(self._about(name)), f"[blocks.{name}]")
            yield f"loadings = {json.dumps(to.loadings(name).name, ensure_ascii=False)}"

    def _about(self, name: str) -> str:
        block, table = self.pilot.blocks[name], self.loadings[name]
        text = f"Features: {len(table):,}. Factors that show: {block.count}. "
        if block.size < len(self.pilot.y):
            text += f"The groups are worth {block.size:.0f} independent samples. "
        if not block.noise_sd.any():
            return text + "The features are few, so the factors hold all of their variance."
        if name in self.noise:
            return text + (
                f"Measurement noise is {table['noise'].mean():.2f} of a feature's variance on "
                f"average, and its own biology (`private`) {table['private'].mean():.2f}."
            )
        return text + (
            "One measurement per sample cannot separate measurement noise from a feature's own "
            "biology, so both are in the column `private`. No prediction depends on the split; "
            f"--technical {name}=FILE or --reliability {name}=SHARE settles it."
        )


def _rounded(values: Any) -> Any:
    return np.round(values, DECIMALS) + 0.0  # the sum turns −0 into 0


def _comment(text: str) -> list[str]:
    return textwrap.wrap(text, 100, initial_indent="# ", subsequent_indent="# ")
