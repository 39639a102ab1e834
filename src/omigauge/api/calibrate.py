"""`omigauge calibrate`."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd

from omigauge.api.execution import PathLike
from omigauge.arrays import Floats
from omigauge.data.dataset import Dataset, load
from omigauge.errors import InputError
from omigauge.model.calibration.pilot import Pilot
from omigauge.strategies.problem import Block
from omigauge.study import real
from omigauge.study.calibrated import Calibrated, Destination
from omigauge.study.folder import writing_to
from omigauge.validation import suggest

FEWEST_TECHNICAL = 3
REFUSED = {
    "cox": "a survival outcome; give a continuous or binary one, such as the status at a fixed "
    "time, and name its case with --positive",
    "multinomial": "more than two classes; set one against the rest with --positive CLASS",
}
BY_BLOCK = ("assay", "samples_in", "id_column", "sheet", "decimal")


@dataclass(frozen=True, eq=False)
class Calibration:
    """What `calibrate` wrote. It can stand for its study file, as in `plan(calibration)`."""

    study: Path
    factors: pd.DataFrame  # factor, effect, and strength_BLOCK: the sum of its squared loadings
    loadings: dict[str, pd.DataFrame]
    caution: str  # empty, unless the model cannot resemble the pilot

    def __fspath__(self) -> str:
        return str(self.study)

    def __repr__(self) -> str:
        table = self.factors.to_string(index=False, float_format="{:.3f}".format)
        return f"{table}\n\n{fill(self.caution, 100)}".rstrip()

    def _repr_html_(self) -> str:
        table = self.factors.to_html(index=False, float_format="{:.3f}".format)
        return f"{table}<p>{self.caution}</p>"


def calibrate(
    blocks: Any,
    outcome: Any = None,
    *,
    out: PathLike,
    reliability: Mapping[str, float | str] | None = None,
    technical: Mapping[str, Any] | None = None,
    seed: int = 0,
    quiet: bool = False,
    **reading: Any,
) -> Calibration:
    """Write the study file `out`, whose blocks resemble a pilot's, with its loadings beside it.

    `blocks`, `outcome` and `reading` are as in `compare`. By block, `reliability` states the share
    of a feature's variance that is not measurement noise, or `technical` gives a table with a
    second measurement of some samples.
    """
    if seed < 0:
        raise InputError("--seed must be 0 or above")
    Destination(Path(out), ()).check()
    dataset = load(blocks, outcome, **reading)
    if dataset.family in REFUSED:
        raise InputError(f"`calibrate` cannot take {REFUSED[dataset.family]}")
    d = dataset
    real.check_cohort(
        real.Cohort(d.blocks, d.features, d.y, d.family, d.groups, seed), d.classes, None
    )
    destination = Destination(Path(out), tuple(d.blocks))
    destination.check()
    if not quiet:
        from omigauge.render.terminal import show_account

        show_account(d.account)
    noise = _measurement_noise(d, reliability or {}, technical or {}, reading)

    xs, features = {}, {}
    for name, values in d.blocks.items():
        block = Block.of(name, values)
        if not (varies := block.scaling.inverse_sd > 0).any():
            raise InputError(f"every feature of {name} is constant; leave the block out")
        xs[name] = block.x if varies.all() else block.x[:, varies]
        features[name] = np.array(d.features[name], dtype=object)[varies].tolist()
        if name in noise:
            noise[name] = noise[name][varies]
    pilot = Pilot.of(xs, d.y, d.family == "binomial", d.groups)
    calibrated = Calibrated(pilot, features, noise, seed)
    with writing_to(destination.study):
        calibrated.write(destination)
    return Calibration(
        destination.study, calibrated.factor_table(), calibrated.loadings, calibrated.caution
    )


def _measurement_noise(
    dataset: Dataset,
    reliability: Mapping[str, float | str],
    technical: Mapping[str, Any],
    reading: Mapping[str, Any],
) -> dict[str, Floats]:
    """As a share of each feature's variance."""
    for flag, given in {"--reliability": reliability, "--technical": technical}.items():
        for name in given.keys() - dataset.blocks.keys():
            raise InputError(f'{flag} "{name}" is not a block; {suggest(name, dataset.blocks)}')
    for name in reliability.keys() & technical.keys():
        raise InputError(f"{name} has both --reliability and --technical; keep one")
    noise = {name: _from_technical(dataset, name, technical[name], reading) for name in technical}
    for name, stated in reliability.items():
        if not 0 < (share := pd.to_numeric(stated, errors="coerce")) <= 1:
            raise InputError(f"--reliability {name}={stated}: write a share above 0, and up to 1")
        noise[name] = np.full(len(dataset.features[name]), 1 - share)
    return noise


def _from_technical(dataset: Dataset, name: str, table: Any, reading: Mapping[str, Any]) -> Floats:
    """Half the variance of the difference between two measurements, over the feature's variance."""
    own: dict[str, Any] = {
        key: {name: reading[key][name]} for key in BY_BLOCK if name in (reading.get(key) or ())
    }
    # With row numbers for an outcome, the loader says which of the pilot's samples it matched.
    rows = pd.Series(np.arange(len(dataset.samples)) + 0.5, dataset.samples, name="row")
    try:
        again = load(
            {name: table}, rows, type="continuous", missing=reading.get("missing", ()), **own
        )
    except InputError as error:
        raise InputError(f"--technical {name}: {error}") from None
    first = pd.DataFrame(dataset.blocks[name], columns=dataset.features[name])
    second = pd.DataFrame(again.blocks[name], again.y.astype(int), again.features[name])
    difference = (first.loc[second.index] - second).reindex(columns=first.columns)
    noise = (difference.var() / 2 / first.var()).where(difference.count() >= FEWEST_TECHNICAL)
    if noise.isna().all():
        raise InputError(
            f"--technical {name}: the table must measure features of {name} again, in at least "
            f"{FEWEST_TECHNICAL} samples, under the same names and ids"
        )
    return np.asarray(noise.fillna(noise.median()))
