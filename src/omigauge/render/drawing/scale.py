"""The range and the ticks of an axis."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import ceil, floor, isfinite, log10

from omigauge.render.wording import general


@dataclass(frozen=True)
class Scale:
    low: float
    high: float

    @classmethod
    def over(cls, values: Iterable[float]) -> "Scale":
        finite = [value for value in values if isfinite(value)] or [0.0]
        low, high = min(finite), max(finite)
        # Rounding error must not be blown up into a pattern.
        pad = max(0.06 * (high - low), 1e-3 * max(1, abs(high)))
        return cls(low - pad, high + pad)

    def share(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low)

    def holds(self, value: float) -> bool:
        return self.low <= value <= self.high

    def ticks(self, most: int) -> list[tuple[float, str]]:
        """Round values with their labels: at least two, and if it can be, no more than `most`."""
        power = 10.0 ** (floor(log10(self.high - self.low)) - 1)
        values: list[float] = []
        for step in (power * multiple for multiple in (1, 2, 5, 10, 20, 50, 100)):
            found = [i * step for i in range(ceil(self.low / step), floor(self.high / step) + 1)]
            if len(found) < 2:
                break
            values = found
            if len(values) <= most:
                break
        return [(value, general(value, 6)) for value in values]
