"""One block, from its table to its prepared values."""

from dataclasses import dataclass

import numpy as np

from omigauge.arrays import Floats
from omigauge.data.account import Account, count
from omigauge.data.assay import check_range, describe, detect_assay
from omigauge.data.cohort import Cohort
from omigauge.data.copies import find_copies
from omigauge.data.features import extract
from omigauge.data.layout import Layout
from omigauge.data.options import Options
from omigauge.data.outcome import Outcome
from omigauge.data.prepare import FEWEST_FEATURES_FOR_CPM, prepare
from omigauge.errors import InputError


@dataclass
class Block:
    """Samples × features, as measured. Steps replace `values`, which frees the old array."""

    source: str
    samples: list[str]
    names: list[str]
    values: Floats
    measured: int  # the number of leading features that are not indicators of classes
    assay: str

    def empty_samples(self) -> list[str]:
        highest = np.fmax.reduce(self.values, axis=1)
        empty = np.isnan(highest) | ((highest <= 0) & (self.assay == "intensity"))
        return [self.samples[i] for i in np.flatnonzero(empty)]


def raw_block(
    layout: Layout, rows: dict[str, list[int]], cohort: Cohort, options: Options, account: Account
) -> Block:
    source, samples = layout.table.source, cohort.samples
    outcome = list(cohort.columns().values())
    features = extract(layout, {s: rows[s] for s in samples}, outcome, options, account)
    measured = len(features.names) - features.indicators
    values, names = features.values[:, :measured], features.names[:measured]
    assay = options.assay or layout.assay
    if assay:
        check_range(values, assay, names, samples, source)
    elif features.indicators and measured < FEWEST_FEATURES_FOR_CPM:
        assay = "gaussian"  # a clinical table
    else:
        assay = detect_assay(values, names)
    return Block(source, samples, features.names, features.values, measured, assay)


def finish_block(
    block: Block, samples: list[str], outcome: Outcome, options: Options, account: Account
) -> tuple[Floats, list[str]]:
    """The prepared values of `samples`, and the names of their features."""
    if samples != block.samples:
        block.values = block.values[np.isin(block.samples, samples)]
    _set_aside_empty_features(block, account)
    for what, target in outcome.targets.items():
        copies = [block.names[j] for j in find_copies(block.values, target)]
        advice = "Scores that use such a feature mean little; --exclude removes it."
        account.name("warning", "feature", f"copying {what}, or nearly", copies, advice)
    constant = np.flatnonzero(np.fmin.reduce(block.values) == np.fmax.reduce(block.values))
    account.name("constant", "feature", "with one value, kept", [block.names[j] for j in constant])

    values = prepare(block.values[:, : block.measured], block.assay)
    if block.measured < len(block.names):
        values = np.hstack([values, block.values[:, block.measured :]])
    advice = "" if options.assay else f" --assay {options.name}=ASSAY overrides this."
    account.add("preparation", f"{describe(block.assay, block.measured)}.{advice}")
    gaps = int(np.isnan(values).sum())
    account.add(
        "used",
        f"{count(len(samples), 'sample')} × {count(len(block.names), 'feature')}, with "
        f"{count(gaps, 'missing cell')}" + (f" ({gaps / values.size:.1%})." if gaps else "."),
    )
    return np.ascontiguousarray(values), block.names


def _set_aside_empty_features(block: Block, account: Account) -> None:
    highest = np.fmax.reduce(block.values)
    empty = np.isnan(highest)
    # Once prepared, a gene that is never counted would only repeat the library size.
    if block.assay in ("counts", "intensity"):
        empty[: block.measured] |= highest[: block.measured] <= 0
    if empty.all():
        raise InputError(f"{block.source} has only zeros for the matched samples.")
    if empty.any():
        names = np.array(block.names, dtype=object)
        why = "with no counts" if block.assay == "counts" else "with no values"
        account.name("set aside", "feature", why, list(names[empty]))
        block.values, block.names = block.values.compress(~empty, axis=1), list(names[~empty])
        block.measured -= int(empty[: block.measured].sum())
