"""Check users' settings against a dataclass, and say what is wrong in their own terms."""

import difflib
import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any, TypeVar, get_args, get_type_hints

from pydantic import TypeAdapter, ValidationError

from omigauge.errors import InputError

T = TypeVar("T")

NAME = re.compile(r"[A-Za-z0-9_-]+")  # of a block, a factor, an axis or a strategy


def suggest(name: str, known: Iterable[str]) -> str:
    """The remedy for a name that is not known."""
    known = list(known)
    if close := difflib.get_close_matches(name.lower(), known, n=1):
        return f'did you mean "{close[0]}"?'
    return f"write one of {', '.join(known)}" if known else "remove it"


def validate(kind: Callable[..., T], given: Mapping[str, Any], place: str = "") -> T:
    """`place` is the dotted key of `given` in the study file."""
    _refuse_unknown_keys(kind, given, place)
    try:
        # As JSON, strict validation takes a list for a tuple, and still no text for a number.
        return _adapter(kind).validate_json(json.dumps(given, default=str), strict=True)  # type: ignore[no-any-return]
    except ValidationError as errors:
        error = max(errors.errors(), key=lambda error: len(error["loc"]))
    value: Any = given
    for step in error["loc"]:
        if isinstance(value, list) and isinstance(step, int) and step < len(value):
            value, place = value[step], f"{place}[{step + 1}]"
        elif isinstance(value, Mapping) and (step in value or error["type"] == "missing"):
            value, place = value.get(step), _join(place, str(step))
    if error["type"] == "missing":
        raise InputError(f"{place} is missing; add it")
    if error["type"] == "value_error":
        raise InputError(_join(place, str(error["ctx"]["error"])))
    wanted = error["msg"].replace("Input should", "it should").replace("an object", "a table")
    if isinstance(value, str) and error["type"] in ("float_type", "int_type"):
        wanted += ", or the name of an axis under [grid]"
    raise InputError(f"{place} is {json.dumps(value, default=str)}, but {wanted}")


@cache
def _adapter(kind: Any) -> Any:
    return TypeAdapter(kind)


@cache
def _hints(kind: Any) -> dict[str, Any] | None:
    if not is_dataclass(kind):
        return None
    hints = get_type_hints(kind)
    return {field.name: hints[field.name] for field in fields(kind)}


def _join(place: str, key: str) -> str:
    return f"{place}.{key}" if place else key


def _refuse_unknown_keys(kind: Any, given: Any, place: str) -> None:
    if isinstance(given, Mapping) and (hints := _hints(kind)) is not None:
        for key, value in given.items():
            if key not in hints:
                raise InputError(f"{_join(place, key)} is not a known key; {suggest(key, hints)}")
            _refuse_unknown_keys(hints[key], value, _join(place, key))
    elif inner := next(filter(is_dataclass, get_args(kind)), None):
        if isinstance(given, Mapping):
            for key, value in given.items():
                _refuse_unknown_keys(inner, value, _join(place, key))
        elif isinstance(given, list):
            for i, value in enumerate(given):
                _refuse_unknown_keys(inner, value, f"{place}[{i + 1}]")
