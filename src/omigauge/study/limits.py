"""The largest study that is accepted."""

from omigauge.errors import InputError

LIMITS = {
    "cells": 50_000,
    "blocks": 50,
    "features": 5_000_000,
    "latent variables": 5_000,
    "replicates": 1_000_000,
    "fits": 100_000_000,
}
REMEDIES = {
    "cells": "use fewer levels, or split the grid over several studies",
    "blocks": "merge or leave out some blocks",
    "features": "lower `features`",
    "latent variables": "lower `copies` or `modules`",
    "replicates": "lower `replicates`",
    "fits": "use fewer cells, strategies or replicates",
}
MAX_REPLICATES = 10_000  # where --precision stops, unless it is told otherwise


def within_limit(what: str, count: int) -> None:
    if count > LIMITS[what]:
        raise InputError(
            f"the study has {count:,} {what}, and the limit is {LIMITS[what]:,}; {REMEDIES[what]}"
        )
