"""The rules of a study file that concern more than one key."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import isfinite
from typing import Any

from omigauge.errors import InputError
from omigauge.identity import without_defaults
from omigauge.model.settings import Block, Population, Score
from omigauge.study.limits import within_limit
from omigauge.validation import suggest


def resolve(population: Population, given: dict[str, Any]) -> Population:
    """Check a cell's settings, and put them in the one form that its identity is taken from."""
    blocks = {
        name: _block(f"blocks.{name}", block, given[name], population)
        for name, block in population.blocks.items()
        if block.features != 0
    }
    if not blocks:
        raise InputError("blocks: there is no block with features; add one, as in [blocks.rna]")
    _outcome(population)
    within_limit("features", sum(block.features or 0 for block in blocks.values()))
    within_limit("latent variables", _latent_count(population, blocks))
    return replace(population, blocks=blocks)


def _latent_count(population: Population, blocks: dict[str, Block]) -> int:
    count = sum(factor.copies for factor in population.factors.values())
    for block in blocks.values():
        count += block.modules if block.module_error else 0
        for score in block.scores:
            if sum(score.shares.values()) < 1 - 1e-9:
                count += max((population.factors[f].copies for f in score.shares), default=1)
    return count


def _block(place: str, block: Block, given: dict[str, Any], population: Population) -> Block:
    if "noise" in given and "snr" in given:
        raise InputError(f"{place} has both noise and snr; keep one, since snr = signal / noise")
    if block.loadings:
        if extra := next((key for key in ("scores", "snr") if key in given), None):
            raise InputError(f"{place} has both loadings and {extra}; remove {extra}")
    elif block.features is None:
        raise InputError(f"{place}.features is missing; give the number of features")
    if block.shared_error + block.module_error > 1 + 1e-9:
        raise InputError(
            f"{place}: shared_error and module_error are shares of the noise and add to "
            f"{block.shared_error + block.module_error:g}; lower them to at most 1 in all"
        )
    scores = tuple(
        _score(f"{place}.scores[{i + 1}]", score, block, population)
        for i, score in enumerate(block.scores)
    )
    read = sum(score.features or 0 for score in scores)
    if scores and read > (block.features or 0):
        raise InputError(
            f"{place}: its scores take {read} features and it has {block.features}; raise "
            f"{place}.features or lower theirs"
        )
    noise = block.noise if block.snr is None else block.signal / block.snr
    return replace(block, noise=noise, snr=None, scores=scores)


def _score(place: str, score: Score, block: Block, population: Population) -> Score:
    for factor, share in score.shares.items():
        _known(f"{place}.shares", factor, population)
        if not share >= 0:
            raise InputError(f"{place}.shares.{factor} is {share:g}; write a share from 0 to 1")
    if (total := sum(score.shares.values())) > 1 + 1e-9:
        raise InputError(f"{place}.shares add to {total:g}; lower them to at most 1 in all")
    _same_copies(f"{place}.shares", list(score.shares), population)
    loadings = score.loading if isinstance(score.loading, tuple) else (score.loading,)
    if not loadings or not all(isfinite(value) and abs(value) <= 1 for value in loadings):
        raise InputError(f"{place}.loading is {score.loading}; write numbers from -1 to 1")
    if score.features is None and len(block.scores) > 1:
        raise InputError(f"{place}.features is missing; with several scores, each needs its own")
    return replace(score, features=block.features if score.features is None else score.features)


def _known(place: str, factor: str, population: Population) -> None:
    if factor not in population.factors:
        remedy = suggest(factor, population.factors) if population.factors else "add it there"
        raise InputError(f'{place} names "{factor}", which is not under [factors]; {remedy}')


def _same_copies(place: str, factors: list[str], population: Population) -> None:
    copies = {name: population.factors[name].copies for name in factors}
    if len(set(copies.values())) > 1:
        found = ", ".join(f"{name} has {count}" for name, count in copies.items())
        raise InputError(f"{place}: give these factors the same copies ({found})")


def _outcome(population: Population) -> None:
    outcome, terms = population.outcome, set()
    named = [("interactions", i, list(t.factors)) for i, t in enumerate(outcome.interactions)]
    named += [("thresholds", i, [t.factor]) for i, t in enumerate(outcome.thresholds)]
    for kind, i, factors in named:
        place = f"outcome.{kind}[{i + 1}]"
        for factor in factors:
            _known(place, factor, population)
        _same_copies(place, factors, population)
        if len(set(factors)) < len(factors):
            raise InputError(f"{place} names one factor twice; write two different factors")
        if frozenset(factors) in terms:
            raise InputError(f"{place} repeats the factors of an earlier term; merge the two")
        terms.add(frozenset(factors))
    effects = [factor.effect for factor in population.factors.values()]
    effects += [t.effect for t in outcome.interactions] + [t.effect for t in outcome.thresholds]
    if outcome.type != "survival" and not (outcome.noise or any(effects)):
        raise InputError(
            "outcome.noise is 0 and no factor has an effect, so Y is constant; set one"
        )


def refuse_idle_keys(populations: Sequence[Population]) -> None:
    """A key that does nothing in any cell is a mistake, which would pass for the study intended."""
    idle: dict[str, str] = {}
    used = set()
    for population in populations:
        for key, active, needs in _dependent_keys(population):
            if active:
                used.add(key)
            else:
                idle.setdefault(key, needs)
    for key in (key for key in idle if key not in used):
        raise InputError(f"{key} has no effect without {idle[key]}; add that, or remove the key")


def _dependent_keys(population: Population) -> Iterator[tuple[str, bool, str]]:
    """Each key that is set and needs another: whether it has it, and what it needs."""
    outcome, blocks = population.outcome, population.blocks
    for key, kind in (("prevalence", "binary"), ("censoring", "survival")):
        if key in without_defaults(outcome):
            yield f"outcome.{key}", outcome.type == kind, f'type = "{kind}"'
    if without_defaults(population.batches):
        shifted = any(block.batch_variance for block in blocks.values())
        yield "batches", shifted, "a batch_variance in some block"
    for name, block in blocks.items():
        counts = block.assay == "counts", 'assay = "counts"'
        noisy = bool(block.noise or block.loadings), "a noise or an snr"
        needs = {
            **dict.fromkeys(("depth", "dispersion", "library_spread"), counts),
            **dict.fromkeys(("noise_spread", "shared_error", "module_error", "error_df"), noisy),
            "mutation_rate": (block.assay == "binary", 'assay = "binary"'),
            "modules": (block.module_error > 0, "a module_error"),
            "outlier_scale": (block.outliers > 0, "a share of outliers"),
        }
        for key in filter(needs.__contains__, without_defaults(block)):
            yield f"blocks.{name}.{key}", *needs[key]
