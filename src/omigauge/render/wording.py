"""Numbers, names and lists as text."""

import re
from collections.abc import Iterable, Sequence
from math import floor, isfinite, isnan, log10
from typing import Any

from omigauge.analysis.estimates import ROUNDING

MISSING = "–"
MOST_PLACES = 4
METRICS = {"r2": "R²", "r2_exact": "R²", "auc": "AUC", "concordance": "concordance"}
# Control codes would steer a terminal, and XML cannot hold them.
UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\ud800-\udfff\ufffe\uffff]")


def places(error: float) -> int:
    """The decimal place of a standard error's first digit: later ones are noise."""
    if not isfinite(error):
        return 2
    return min(max(-floor(log10(error)), int(error < 10)), MOST_PLACES) if error > ROUNDING else 3


def fixed(value: float, digits: int = 3, *, signed: bool = False) -> str:
    if not isfinite(value) or abs(value) >= 1e6:
        return general(value, 2)
    if round(value, digits) == 0:
        return f"{0:.{digits}f}"
    return f"{value:{'+' if signed else ''}.{digits}f}".replace("-", "−")


def general(value: float, figures: int = 3) -> str:
    """To so many significant figures, for a number with no Monte Carlo error."""
    if isnan(value):
        return MISSING
    text = f"{float(f'{value:.{figures}g}') if abs(value) > 1e-12 else 0:g}"
    return text.replace("inf", "∞").replace("-", "−")


def interval_places(low: float, high: float, margin: float = 0.0) -> int:
    """As for its half-width, but enough to show each end's side of 0, and whether it is a tie."""
    half = (high - low) / 2
    digits = max(places(half), 2 * (half < 1)) if half > ROUNDING else 3
    ends = [abs(end) for end in (low, high) if abs(end) > ROUNDING]

    def misleads(shown: list[float]) -> bool:
        inside = [max(own, default=0) <= margin + ROUNDING for own in (ends, shown)]
        return 0 in shown or inside[0] != inside[1]

    while digits < MOST_PLACES and misleads([round(end, digits) for end in ends]):
        digits += 1
    return digits


def interval(
    mean: float, low: float, high: float, margin: float = 0.0, *, signed: bool = False
) -> tuple[str, str]:
    """An estimate and its interval, rounded alike."""
    digits = interval_places(low, high, margin)
    ends = f"{fixed(low, digits)} to {fixed(high, digits)}" if isfinite(low) else MISSING
    return fixed(mean, digits, signed=signed), ends


def level(value: Any) -> str:
    """A setting, as the study file spells it."""
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def metric_name(metrics: Iterable[str]) -> str:
    return " or ".join(dict.fromkeys(METRICS[metric] for metric in dict.fromkeys(metrics)))


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def share(number: int, total: int, noun: str) -> str:
    if number < total:
        return f"{number:,} of {count(total, noun)}"
    return {1: f"the one {noun}", 2: f"both {noun}s"}.get(total, f"all {total:,} {noun}s")


def listed(items: Sequence[str], most: int = 4, comma: str = ", ", word: str = "and") -> str:
    """As in "a, b and c", or "a, b, c and 5 more"."""
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1:,} more"]
    last = f" {word} " if comma == ", " else f"{comma}{word} "
    return last.join([comma.join(items[:-1]), items[-1]]) if len(items) > 1 else "".join(items)


def shortened(text: str, most: int) -> str:
    """Cut in the middle, since names tend to differ at their ends."""
    if len(text) <= most:
        return text
    return f"{text[: most // 2]}…{text[len(text) - (most - 1) // 2 :]}"


def printable(text: str) -> str:
    return UNPRINTABLE.sub("\ufffd", text)


def paragraph(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def aligned(numbers: Sequence[str]) -> list[str]:
    """Padded with digit-wide spaces, so that decimal points line up when set flush right."""
    tails = [len(text.partition(".")[2]) for text in numbers]
    return [
        text + "\u2007" * (max(tails) - tail) for text, tail in zip(numbers, tails, strict=True)
    ]
