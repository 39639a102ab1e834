"""Work that is remembered within one replicate."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

T = TypeVar("T")
Owner = TypeVar("Owner")

BUDGET = 512 * 2**20  # bytes


class Memory:
    """Keeps the values used most recently, up to a budget in bytes. A budget of 0 keeps nothing.

    A value's size is its `nbytes`. Forgetting one costs time and never changes a result.
    """

    def __init__(self, budget: int = BUDGET) -> None:
        self._room = budget
        self._values: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()

    def recall(self, key: Hashable, make: Callable[[], T]) -> T:
        if (known := self._values.get(key)) is not None:
            self._values.move_to_end(key)
            value: T = known[0]
            return value
        value = make()
        size = getattr(value, "nbytes", 0) + 1024
        self._values[key] = value, size
        self._room -= size
        while self._room < 0:
            self._room += self._values.popitem(last=False)[1][1]
        return value


def per_object(function: Callable[[Owner], T]) -> Callable[[Owner], T]:
    """Remember a function's value for as long as its argument lives."""
    values: WeakKeyDictionary[Owner, T] = WeakKeyDictionary()

    @wraps(function)
    def remembered(owner: Owner) -> T:
        if owner not in values:
            values[owner] = function(owner)
        return values[owner]

    return remembered
