"""The outcome: which columns hold it, its type, and its encoding."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from omigauge.arrays import Floats
from omigauge.data.account import MOST_COLUMNS, Account, count, few
from omigauge.data.columns import Column
from omigauge.data.spelling import YES_OR_NO, fold, id_columns, tidy
from omigauge.data.table import Table
from omigauge.errors import InputError

TYPES = ("continuous", "binary", "multiclass", "survival")
MOST_NUMBERED_CLASSES = 5
SMALL_CLASS = 5  # then some of five folds have none of it
TIME_NAME = re.compile("time|months|days", re.IGNORECASE)
EVENT_NAME = re.compile("event$|status$", re.IGNORECASE)
# In a column of such a name, a 1 or a yes may mean that there was no event.
NO_EVENT_NAME = re.compile("(?<![a-z])cens|censor|cnsr|alive|living|survive|survivor|free$")
# The two sides of a yes-or-no column: an event or a case, and its absence.
YES = frozenset(
    "1 true t yes y event dead deceased died death relapse relapsed recurred recurrence "  # noqa: SIM905
    "progressed progression case positive pos disease tumor tumour responder".split()
)
NO = frozenset(
    "0 false f no n censored censor alive living diseasefree disease-free "  # noqa: SIM905
    "control negative neg healthy normal wt wild-type".split()
)


@dataclass(frozen=True)
class Outcome:
    y: Floats
    family: str
    classes: list[str]
    targets: dict[str, Floats]  # what no feature should copy, by its name in a message


def outcome_columns(
    table: Table, ids: int | None, column: str | None, event: str | None, groups: str | None
) -> dict[str, int]:
    """The positions of the "value", and of any "event" and "groups"."""
    found = {
        role: table.find(name, flag)
        for role, name, flag in (
            ("value", column, "--column"),
            ("event", event, "--event"),
            ("groups", groups, "--groups"),
        )
        if name is not None
    }
    if "value" in found:
        if found["value"] in (found.get("event"), found.get("groups")):
            raise InputError(
                f"--column and another option both name {column!r}. Give each its own."
            )
        return found
    taken = {ids, *found.values(), *id_columns(table.header)}
    free = {fold(name): j for j, name in enumerate(table.header) if name and j not in taken}
    if "time" in free and ("event" in free or "event" in found) and "outcome" not in free:
        return {"value": free["time"], "event": free.get("event", 0)} | found
    if len(free) == 1 or "outcome" in free:
        return {"value": free.get("outcome", min(free.values()))} | found
    names = [table.header[j] for j in free.values()]
    raise InputError(
        f"{table.source}: name the outcome's column with --column. "
        + (f"It has {few(names, MOST_COLUMNS)}." if names else "It has only ids.")
    )


def warn_of_unused_event(table: Table, roles: dict[str, int], account: Account) -> None:
    """A time that is read as a continuous outcome ignores censoring."""
    time = table.header[roles["value"]]
    if "event" not in roles and TIME_NAME.search(time):
        # TCGA's curated tables have OS.time and OS.
        stems = [name for name in table.header if f"{fold(name)}-time" == fold(time)]
        for name in [*stems, *filter(EVENT_NAME.search, table.header)]:
            advice = f'If some times are censored, add --event "{name}".'
            account.add("warning", f"The outcome looks like a time to an event. {advice}")
            return


def encode(
    value: Column, event: Column | None, type: str | None, positive: str | None, account: Account
) -> Outcome:
    """Encode an outcome that no sample lacks."""
    if len(value.classes) == 1:
        raise InputError(
            f"{value.source}: {value.name!r} is {value.classes[0]!r} in all "
            f"{len(value.samples)} matched samples, so there is nothing to predict."
        )
    if event is not None:
        if type not in (None, "survival"):
            raise InputError(f"--event makes the outcome a survival time, but --type is {type}.")
        return _survival(value, event, positive, account)
    if type == "survival":
        raise InputError("--type survival needs --event, the column that says who had the event.")
    if positive is not None and type not in (None, "binary"):
        raise InputError(f"--positive makes the outcome binary, but --type is {type}.")
    chosen = type or ("binary" if positive is not None else _find_type(value))
    advice = "" if type or positive else " --type overrides this."
    if chosen == "continuous":
        y = _finite(value)
        span = f"from {y.min():g} to {y.max():g}"
        account.add("type", f"{value.name!r} is continuous, {span}.{advice}")
        return Outcome(y, "gaussian", [], {"the outcome": y})
    return _classes(value, chosen, positive, advice, account)


def _find_type(value: Column) -> str:
    if len(value.classes) == 2:
        return "binary"
    if not value.holds_numbers():
        return "multiclass"
    # A few whole numbers may be codes. Classes do no harm to a scale; a scale does to classes.
    sizes = Counter(value.labels).values()
    coded = len(sizes) <= MOST_NUMBERED_CLASSES and min(sizes) >= SMALL_CLASS
    return "multiclass" if coded and np.all(value.numbers % 1 == 0) else "continuous"


def _finite(value: Column) -> Floats:
    numbers = value.as_numbers()
    if np.isinf(numbers).any():
        row = int(np.isinf(numbers).argmax())
        raise InputError(f"{value.place(row)} is infinite. Correct it, or leave the cell empty.")
    return numbers


def _classes(
    value: Column, type: str, positive: str | None, advice: str, account: Account
) -> Outcome:
    classes = value.classes
    if positive is None and not value.holds_classes():
        raise InputError(
            f"{value.source}: {value.name!r} has {len(classes)} different values ({few(classes)}) "
            f"in {len(value.samples)} samples, too many for classes. Choose another --column, "
            "or --type continuous for numbers."
        )
    if positive is None and type == "binary" and len(classes) > 2:
        raise InputError(
            f"{value.source}: {value.name!r} has {len(classes)} classes ({few(classes)}). "
            f'Set one against the rest, as in --positive "{classes[0]}".'
        )
    merged = sorted(set(value.text) - set(classes))
    account.name("matched", "spelling", "read as another spelling of a class", merged)
    y = indicators = value.indicators(classes)
    if positive is not None or len(classes) == 2:
        case = _label(value, positive) if positive is not None else max(classes[::-1], key=_side)
        y = indicators[:, classes.index(case)].copy()
        rest = [label for label in classes if label != case]
        classes = [rest[0] if len(rest) == 1 else f"not {case}", case]
        sizes = [int(len(y) - y.sum()), int(y.sum())]
    else:
        sizes = [int(size) for size in y.sum(axis=0)]
    if min(sizes) == 1:
        lone = classes[sizes.index(1)]
        raise InputError(
            f"{value.source}: the class {lone!r} of {value.name!r} has one sample, which cannot be "
            f'both learned and tested. Correct it, or leave it out with --missing "{lone}".'
        )
    listed = [f"{label} ({size})" for label, size in zip(classes, sizes, strict=True)]
    if y.ndim == 1:
        note = f"{value.name!r} is binary: {listed[1]} against {listed[0]}."
    else:
        note = f"{value.name!r} is multiclass, with {len(classes)} classes: {few(listed)}."
    account.add("type", note + advice, listed)
    small = [text for text, size in zip(listed, sizes, strict=True) if size < SMALL_CLASS]
    if small:
        account.add("warning", f"Some folds will lack a class this small: {few(small)}.", small)
    family = "binomial" if y.ndim == 1 else "multinomial"
    return Outcome(y, family, classes, {"the outcome": indicators[:, 1:]})


def _survival(time: Column, event: Column, positive: str | None, account: Account) -> Outcome:
    times = _finite(time)
    if times.min() < 0:
        row = int(times.argmin())
        raise InputError(f"{time.place(row)} is {times[row]:g}, but a time cannot be negative.")
    if positive is not None:
        happened = [_label(event, positive)]
    elif NO_EVENT_NAME.search(fold(event.name)) and _is_yes_or_no(event.classes[0]):
        flags = " or ".join(f'--positive "{label}"' for label in event.classes)
        raise InputError(
            f"{event.source}: the name {event.name!r} suggests that a yes or a 1 may mean no "
            f"event. Name the value that marks an event: {flags}."
        )
    elif all(map(_side, event.classes)):
        happened = [label for label in event.classes if _side(label) > 0]
    else:
        raise InputError(
            f"{event.source}: {event.name!r} holds {few(event.classes)}. Write 1 for an event and "
            f'0 for censoring, or name the event, as in --positive "{event.classes[-1]}".'
        )
    if not happened:
        raise InputError(f"{event.source}: {event.name!r} shows no event in the matched samples.")
    events = np.isin(event.labels, happened).astype(np.float64)
    account.add(
        "type",
        f"{time.name!r} is a survival time, with {count(int(events.sum()), 'event')} in "
        f"{len(events)} samples. An event is {event.name!r} = {few(happened)}.",
    )
    if events.all():
        account.add(
            "warning",
            "No sample is censored. If those without the event were left out for an empty cell, "
            f"write their last follow-up in {time.name!r} and their state in {event.name!r}.",
        )
    targets = {"the survival time": times, "the event": events[:, None]}
    return Outcome(np.column_stack([times, events]), "cox", [], targets)


def _is_yes_or_no(label: str) -> bool:
    return label.casefold().removesuffix(".0") in YES_OR_NO


def _side(label: str) -> int:
    """1 for a yes, -1 for a no and 0 for neither or both. cBioPortal writes 1:DECEASED."""
    words = {word.strip().removesuffix(".0") for word in label.casefold().split(":")}
    return bool(words & YES) - bool(words & NO)


def _label(column: Column, positive: str) -> str:
    wanted = tidy(positive).casefold().removesuffix(".0")
    # A DataFrame's booleans are read as 1 and 0.
    for spelling in (wanted, {"true": "1", "false": "0"}.get(wanted)):
        for label in column.classes:
            if label.casefold().removesuffix(".0") == spelling:
                return label
    raise InputError(
        f"{column.source}: no matched sample has {column.name!r} = {positive!r}. "
        f"Give --positive one of: {few(column.classes)}."
    )
