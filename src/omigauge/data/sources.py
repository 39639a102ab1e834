"""What the user gives as blocks and as the outcome, with every MuData taken apart."""

import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from omigauge.data.files import read_mudata
from omigauge.errors import InputError
from omigauge.validation import NAME

RESERVED_NAMES = ("outcome", "samples")  # the account's other subjects


def gather(blocks: Any, outcome: Any) -> dict[str, Any]:
    """The source of each block, and last that of the "outcome"."""
    read_once = cache(read_mudata)

    def as_mudata(source: Any) -> Any:
        if isinstance(source, str | os.PathLike):
            return read_once(Path(source)) if Path(source).suffix.lower() == ".h5mu" else None
        return source if isinstance(getattr(source, "mod", None), Mapping) else None

    if (annotated := as_mudata(blocks)) is not None:
        blocks = annotated.mod
    if not isinstance(blocks, Mapping) or not blocks:
        raise InputError("Give each block as --block NAME=FILE, or all of them as one .h5mu file.")
    sources = {}
    for name, source in blocks.items():
        if not isinstance(name, str) or not NAME.fullmatch(name) or name in RESERVED_NAMES:
            raise InputError(
                f"{name!r} cannot name a block. Use letters, digits, _ and -, and a name other "
                f"than {' and '.join(RESERVED_NAMES)}."
            )
        if (mudata := as_mudata(source)) is not None:
            annotated, source = mudata, _modality(mudata, name)
        sources[name] = source

    if outcome is not None:
        annotated = as_mudata(outcome)
    elif annotated is None:
        raise InputError("Give the table that holds the outcome with --outcome FILE.")
    return sources | {"outcome": outcome if annotated is None else _sample_annotation(annotated)}


def _modality(mudata: Any, name: str) -> Any:
    names = list(mudata.mod)
    if name not in names and len(names) != 1:
        raise InputError(
            f"The MuData given for {name!r} has no modality of that name. "
            f"Name the block after one of: {', '.join(names)}."
        )
    return mudata.mod[name if name in names else names[0]]


def _sample_annotation(mudata: Any) -> pd.DataFrame:
    """A MuData's `obs`, with the columns that only its modalities hold."""
    frame = mudata.obs
    for modality in mudata.mod.values():
        own = modality.obs.columns.difference(mudata.obs.columns)
        if len(own) and modality.obs_names.is_unique and frame.index.is_unique:
            frame = frame.astype(object).combine_first(modality.obs[own].astype(object))
    return frame
