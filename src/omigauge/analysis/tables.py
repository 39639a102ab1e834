"""From a stored design and its rows to the tables of a run."""

import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from omigauge.analysis import itemised
from omigauge.analysis.cells import Cell, Record
from omigauge.analysis.checks import checks
from omigauge.analysis.estimates import Estimate
from omigauge.analysis.results import About, Results
from omigauge.analysis.scores import common_metric, difference, gather
from omigauge.analysis.verdicts import judge, rides_on
from omigauge.study.folder import Folder
from omigauge.study.job import row_key
from omigauge.study.store import METRICS

INTERVAL = "metric mean mcse low high replicates failed"
# So that a table with no rows still has its header.
COLUMNS = {
    "summary": "strategy metric mean mcse sd replicates failed",
    "checks": "check subject target realised passed allowed",
    "reliance": f"strategy block {INTERVAL}",
    "response": f"strategy block from_noise to_noise {INTERVAL}",
    "spread": "strategy coefficient_spread prediction_spread replicates failed",
    "error_split": "strategy from_outcome from_unseen from_rule from_estimation mse failed",
    "failures": "strategy error failed replicate replay",
    "overlap": "blocks block_correlation overlap_r2 r2",
}


def scored_cells(design: Mapping[str, Any], folder: Folder) -> list[Cell]:
    about = About(**design["about"])
    lineups = [design["lineups"][cell["lineup"]] for cell in design["cells"]]
    keys = [
        {entry["name"]: row_key(cell["key"], entry["key"]) for entry in lineup["entries"]}
        for cell, lineup in zip(design["cells"], lineups, strict=True)
    ]
    distinct = list(dict.fromkeys(key for own in keys for key in own.values()))
    scores = gather(folder.rows, distinct, about.replicates, overlap(about))
    return [
        Cell(cell, lineup, {name: scores[key] for name, key in own.items()})
        for cell, lineup, own in zip(design["cells"], lineups, keys, strict=True)
    ]


def overlap(about: About) -> float:
    """n_test / n_train where replicates are splits of one data set."""
    return 1 / (about.data["outer_folds"] - 1) if about.data else 0.0


def population_tables(design: Mapping[str, Any]) -> dict[str, pd.DataFrame]:
    cells = design["cells"]
    return {
        name: _table(name, design, (cell["population"][name] for cell in cells))
        for name in cells[0].get("population", ())
    }


def tabulate(design: Mapping[str, Any], folder: Folder, cells: Sequence[Cell]) -> Results:
    about = About(**design["about"])

    def table(name: str, rows: Callable[[Cell], Iterable[Record]]) -> pd.DataFrame:
        return _table(name, design, map(rows, cells))

    responses: list[list[Record]] = [[] for _ in cells]
    for pair in design["responses"]:
        responses[pair["cell"]].extend(_response(pair, cells, overlap(about)))
    tables = {
        "verdicts": table("verdicts", lambda cell: verdict_rows(cell, about, additions=False)),
        "summary": table("summary", _summary),
        **population_tables(design),
        "checks": _table("checks", design, checks(design, cells, folder.checks)),
        "reliance": table("reliance", _reliance),
        "response": _table("response", design, responses),
        "failures": table("failures", lambda cell: _failures(cell, str(folder.path))),
        "strategies": _strategies(design),
    }
    additions = table("additions", lambda cell: verdict_rows(cell, about, additions=True))
    if len(additions):
        tables["additions"] = additions
    if about.data:
        tables |= itemised.tables(design, cells[0], folder.rows)
    else:
        tables |= {"spread": table("spread", _spread), "error_split": table("error_split", _split)}
    stored = [scores.stored for scores in {s for cell in cells for s in cell.scores.values()}]
    fits = len(stored) * about.replicates
    missing = fits - sum(int(np.count_nonzero(own)) for own in stored)
    return Results(replace(about, fits=fits, missing=missing), tables)


def _table(
    name: str, design: Mapping[str, Any], by_cell: Iterable[Iterable[Record]]
) -> pd.DataFrame:
    """Each cell's rows, after a column per grid name."""
    rows: list[Record] = []
    counts = []
    for own in by_cell:
        before = len(rows)
        rows.extend(own)
        counts.append(len(rows) - before)
    labels = pd.DataFrame([cell["labels"] for cell in design["cells"]])
    body = pd.DataFrame(rows, columns=COLUMNS[name].split() if name in COLUMNS else None)
    counted = body.columns.intersection(["replicates_needed", "samples_needed"])
    body = body.astype(dict.fromkeys(counted, "Int64"))
    return labels.loc[labels.index.repeat(counts)].reset_index(drop=True).join(body)


def _strategies(design: Mapping[str, Any]) -> pd.DataFrame:
    """What each name in the other tables stands for."""
    rows = {
        entry["name"]: (entry["role"], entry["rule"], entry["of"], "+".join(entry["blocks"]))
        for lineup in sorted(design["lineups"], key=lambda lineup: len(lineup["blocks"]))
        for entry in lineup["entries"]
    }
    columns = ["strategy", "role", "rule", "method", "blocks"]
    return pd.DataFrame([(name, *row) for name, row in rows.items()], columns=columns)


def verdict_rows(cell: Cell, about: About, *, additions: bool) -> Iterator[Record]:
    for i, comparison in enumerate(cell.lineup["comparisons"]):
        if bool(comparison["added"]) != additions:
            continue
        samples = about.data.get("samples")
        row = judge(comparison, cell.scores, cell.metric, about.margin, overlap(about), samples)
        if "oracle_gains" in cell.design:
            row["oracle_gain"] = cell.design["oracle_gains"][i]
            row["basis"] = cell.design["population"]["oracle"][0]["basis"]
        if additions:
            del row["rides_on"]
            sides = {"added": comparison["added"], "added_to": comparison["to"]}
            yield {"strategy": row["strategy"], **sides} | row
        else:
            losses = cell.scores[comparison["entry"]].reliance
            by_block = dict(zip(cell.lineup["blocks"], losses, strict=False))
            yield row | {"rides_on": rides_on(by_block, about.margin)}


def _summary(cell: Cell) -> Iterator[Record]:
    for name, scores in cell.scores.items():
        # A strategy that never fitted still gets a row, to count its failures.
        means = scores.means or {cell.metric: Estimate(np.nan, np.nan, 0, np.nan)}
        for metric in filter(means.__contains__, METRICS):
            mean = means[metric]
            yield {
                "strategy": name,
                "metric": metric,
                "mean": mean.mean,
                "mcse": mean.mcse,
                "sd": mean.sd,
                "replicates": mean.count,
                "failed": scores.failures,
            }


def _interval(metric: str, mean: Estimate, failed: int) -> Record:
    values = metric, mean.mean, mean.mcse, mean.low, mean.high, mean.count, failed
    return dict(zip(INTERVAL.split(), values, strict=True))


def _reliance(cell: Cell) -> Iterator[Record]:
    for name, scores in cell.scores.items():
        for block, loss in zip(cell.lineup["blocks"], scores.reliance, strict=False):
            yield {"strategy": name, "block": block} | _interval(cell.metric, loss, scores.failures)


def _response(pair: Record, cells: Sequence[Cell], overlap: float) -> Iterator[Record]:
    """The paired change in score from the cell with least noise."""
    cell, reference = cells[pair["cell"]], cells[pair["reference"]]
    noise = {name: pair[name] for name in ("block", "from_noise", "to_noise")}
    for entry in cell.entries("strategy", "learner"):
        if (name := entry["name"]) in reference.scores:
            noisy, clean = cell.scores[name], reference.scores[name]
            change = difference(noisy, clean, cell.metric, overlap)
            failed = int(np.count_nonzero(noisy.failed | clean.failed))
            metric = common_metric(cell.metric, noisy, clean)
            yield {"strategy": name, **noise} | _interval(metric, change, failed)


def _spread(cell: Cell) -> Iterator[Record]:
    for name, scores in cell.scores.items():
        if scores.spreads:
            yield {
                "strategy": name,
                "coefficient_spread": scores.spreads["coefficients"],
                "prediction_spread": scores.spreads["directions"],
                "replicates": scores.means["mse_exact"].count,
                "failed": scores.failures,
            }


def _split(cell: Cell) -> Iterator[Record]:
    """A fit's mean squared error, split four ways."""
    for entry, (noise, seen, limit) in zip(cell.entries(), cell.design["floors"], strict=False):
        scores = cell.scores[entry["name"]]
        if scores.means:
            mse = scores.means.get("mse_exact", scores.means["mse"]).mean
            yield {
                "strategy": entry["name"],
                "from_outcome": noise,
                "from_unseen": max(seen - noise, 0.0),
                "from_rule": max(limit - seen, 0.0),
                "from_estimation": mse - limit,
                "mse": mse,
                "failed": scores.failures,
            }


def _failures(cell: Cell, folder: str) -> Iterator[Record]:
    levels = [word for name, level in cell.labels.items() for word in ("--set", f"{name}={level}")]
    for name, scores in cell.scores.items():
        for message, (count, first) in sorted(scores.errors.items(), key=lambda item: item[1][1]):
            command = ["omigauge", "replay", folder, "--strategy", name, "--replicate", str(first)]
            yield {
                "strategy": name,
                "error": message,
                "failed": count,
                "replicate": first,
                "replay": shlex.join(command + levels),
            }
