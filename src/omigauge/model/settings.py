"""The settings of one cell, as the study file spells them. Field metadata gives the valid range."""

from dataclasses import dataclass, field
from math import inf
from typing import Any, Literal


def number(default: Any, **bounds: float) -> Any:
    # Squares and products of larger numbers would leave no digits for the rest of the model.
    limits = {"ge": -1e12, "le": 1e12} | bounds
    return field(default=default, metadata={"allow_inf_nan": False, **limits})


def count(default: Any, **bounds: int) -> Any:
    return field(default=default, metadata=bounds)


def share(default: float = 0.0) -> Any:
    return number(default, ge=0, le=1)


def degrees_of_freedom() -> Any:
    """Of a Student t with variance 1, which needs more than 2. Infinity is the Gaussian."""
    return field(default=inf, metadata={"gt": 2})


@dataclass(frozen=True)
class Factor:
    effect: float = number(0.0)
    copies: int = count(1, ge=1)
    df: float = degrees_of_freedom()


@dataclass(frozen=True)
class Score:
    shares: dict[str, float]
    loading: float | tuple[float, ...] = 1.0
    features: int | None = count(None, ge=0)


@dataclass(frozen=True)
class Block:
    features: int | None = count(None, ge=0)
    signal: float = number(1.0, ge=0)
    noise: float = number(0.0, ge=0)
    snr: float | None = field(default=None, metadata={"ge": 1e-12})
    scores: tuple[Score, ...] = ()
    loadings: str | None = None

    noise_spread: float = number(0.0, ge=0, le=5)
    modules: int = count(1, ge=1)
    module_error: float = share()
    shared_error: float = share()
    error_df: float = degrees_of_freedom()
    outliers: float = share()
    outlier_scale: float = number(5.0, ge=0)
    batch_variance: float = number(0.0, ge=0)

    assay: Literal["gaussian", "counts", "intensity", "proportion", "binary"] = "gaussian"
    depth: float = number(100.0, gt=0, le=1e9)
    dispersion: float = number(0.1, ge=0, le=100)
    library_spread: float = number(0.3, ge=0, le=3)
    mutation_rate: float = number(0.1, gt=0, lt=1)

    undetected: float = number(0.0, ge=0, lt=1)
    missing: float = number(0.0, ge=0, lt=1)
    missing_subjects: float = number(0.0, ge=0, lt=1)


@dataclass(frozen=True)
class Interaction:
    """Adds effect · F_a · F_b to η."""

    factors: tuple[str, str]
    effect: float = number(1.0)


@dataclass(frozen=True)
class Threshold:
    """Adds a step of height `effect` to η where the factor passes `above`, less its mean."""

    factor: str
    effect: float = number(1.0)
    above: float = number(0.0)


@dataclass(frozen=True)
class Outcome:
    type: Literal["continuous", "binary", "survival"] = "continuous"
    noise: float = number(1.0, ge=0)
    df: float = degrees_of_freedom()
    prevalence: float = number(0.5, gt=0, lt=1)
    censoring: float = number(0.0, ge=0, lt=1)
    interactions: tuple[Interaction, ...] = ()
    thresholds: tuple[Threshold, ...] = ()


@dataclass(frozen=True)
class Batches:
    count: int = count(4, ge=2, le=200)
    shared: bool = True
    confounding: float = share()
    new: bool = False


@dataclass(frozen=True)
class Population:
    blocks: dict[str, Block]
    factors: dict[str, Factor] = field(default_factory=dict)
    outcome: Outcome = Outcome()
    batches: Batches = Batches()


def numbered(block: str, width: int) -> list[str]:
    """The names of features that have none of their own."""
    return [f"{block}_{j + 1}" for j in range(width)]
