"""One block, from its table to its prepared values."""

from dataclasses import dataclass

import numpy as np

from omigauge.arrays import Floats, Ints
from omigauge.data.account import Account, count, few
from omigauge.data.assay import check_range, describe, detect_assay
from omigauge.data.cohort import Cohort
from omigauge.data.copies import find_copies, find_separators
from omigauge.data.features import MOST_CLINICAL_NUMBERS, extract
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
    clinical: bool  # whether it holds classes, or comes from the outcome's file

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
    clinical = bool(features.indicators) or source == cohort.table.source
    return Block(source, samples, features.names, features.values, measured, assay, clinical)


def finish_block(
    block: Block, samples: list[str], outcome: Outcome, options: Options, account: Account
) -> tuple[Floats, list[str]]:
    """The prepared values of `samples`, and the names of their features."""
    if samples != block.samples:
        block.values = block.values[np.isin(block.samples, samples)]
    _set_aside_empty_features(block, account)
    _warn_of_leaks(block, outcome, account)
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


def _warn_of_leaks(block: Block, outcome: Outcome, account: Account) -> None:
    def name(topic: str, columns: Ints, why: str, advice: str) -> None:
        account.name(topic, "feature", why, [block.names[j] for j in columns], advice)

    for what, target in outcome.targets.items():
        copies = find_copies(block.values, target)
        advice = "Scores that use such a feature mean little; --exclude removes it."
        name("warning", copies, f"copying {what}, or nearly", advice)
        if target.ndim > 1:
            parting = np.setdiff1d(find_separators(block.values, target), copies)
            advice = "If the outcome was defined from such a feature, remove it with --exclude."
            # In an assay this can be biology, as when a gene is knocked out.
            topic = "warning" if block.clinical else "features"
            name(topic, parting, f"on which one cut gives {what} without error", advice)
    if block.clinical and len(block.names) <= MOST_CLINICAL_NUMBERS:
        note = f"These are predictors: {few(block.names, len(block.names))}."
        advice = "Remove with --exclude any that would not be known at the time of prediction."
        account.add("features", f"{note} {advice}", block.names)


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
