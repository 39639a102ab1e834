"""The study as written: its equations, its complications and its blocks."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from omigauge.analysis.estimates import ROUNDING
from omigauge.render.basis import MARKS, basis_note, latent_note
from omigauge.render.document import Code, Note, Part, Table
from omigauge.render.view import CELL, Row, View, grouped, left_out, spaced
from omigauge.render.wording import count, fixed, general, level, listed, paragraph

Settings = Mapping[str, Any]

# For the keys that a study file may leave out.
DEFAULTS: dict[str, Settings] = {
    "study": {"seed": 0, "n_test": 1000, "folds": 10},
    "outcome": {"type": "continuous", "noise": 1, "prevalence": 0.5, "censoring": 0},
    "factors": {"effect": 0, "copies": 1},
    "blocks": {"signal": 1, "noise": 0, "scores": ()},
    "scores": {"loading": 1},
    "interactions": {"effect": 1},
    "thresholds": {"effect": 1, "above": 0},
}
IN_EQUATIONS = {"features", "signal", "noise", "snr", "scores"}
COMPLICATIONS = {
    "loadings": "loadings from {}",
    "noise_spread": "noise that differs between features (spread {})",
    "modules": "{} modules of features",
    "module_error": "a share {} of the error common to a module",
    "shared_error": "a share {} of the error common to the blocks",
    "error_df": "Student-t errors ({} degrees of freedom)",
    "outliers": "a share {} of contaminated samples",
    "batch_variance": "batch shifts of variance {}",
    "assay": "the assay type {}",
    "undetected": "a share {} of values below the detection limit",
    "missing": "a share {} of values missing at random",
    "missing_subjects": "no values at all for a share {} of the subjects",
}
MOST = 12  # blocks, factors or terms
MOST_ROWS, MOST_STATES = 30, 3000  # of the table of blocks: shown, and looked through


def settings(view: View) -> Settings:
    return {**DEFAULTS["study"], **view.about.study}


def outcome(view: View) -> Settings:
    return {**DEFAULTS["outcome"], **view.about.study.get("outcome", {})}


def named(view: View, kind: str) -> dict[str, Settings]:
    """The factors or the blocks."""
    return {name: {**DEFAULTS[kind], **own} for name, own in view.about.study.get(kind, {}).items()}


def terms(view: View, kind: str) -> list[Settings]:
    """The outcome's interactions or thresholds."""
    return [{**DEFAULTS[kind], **term} for term in outcome(view).get(kind, ())]


def levels_of(view: View, value: Any) -> list[str]:
    """A setting's values: one, unless it names an axis."""
    if value in view.about.grid:
        return list(dict.fromkeys(own[value] for own in view.levels))
    return [level(value)]


def in_words(view: View, value: Any) -> str:
    return listed(levels_of(view, value), 10, word="or")


def features(block: Settings) -> str:
    width = block.get("features")
    return count(width, "feature") if isinstance(width, int) else f"{width or 'given'} features"


def noise(block: Settings) -> str:
    key, words = ("snr", "SNR") if "snr" in block else ("noise", "noise variance")
    value = level(block[key])
    return f"{words} {'as in the grid' if value.lower() == key else value}"


def grid_in_words(view: View) -> str:
    def axis(columns: list[str]) -> str:
        levels = dict.fromkeys(view.values(cell, columns) for cell in view.cells)
        if len(columns) == 1:
            return f"{columns[0]} ({listed([own[0] for own in levels], 10)})"
        together = [f"({', '.join(own)})" for own in levels]
        return f"({', '.join(columns)}) set together to {listed(together, 6)}"

    axes = [axis(columns) for columns in view.about.axes.values()]
    if not axes:
        return ""
    verb = "crossed" if len(axes) > 1 else "varied"
    return f"The design {verb} {listed(axes, MOST)}, giving {count(len(view.cells), 'cell')}."


def complications(view: View) -> list[str]:
    """A sentence for whatever the equations leave out."""

    def phrases(own: Settings, skipped: set[str]) -> list[str]:
        return [
            COMPLICATIONS.get(key, f"{key} = {{}}").format(level(value))
            for key, value in own.items()
            if key not in skipped and value not in (0, "gaussian")
        ]

    found = {
        f"Block {name} had": phrases(block, IN_EQUATIONS)
        for name, block in list(named(view, "blocks").items())[:MOST]
    }
    batches = view.about.study.get("batches", {})
    found["Batches had"] = [
        f"{key} set by the axis {value}" if value in view.about.grid else f"{key} = {level(value)}"
        for key, value in batches.items()
    ]
    tailed = {**named(view, "factors"), "the outcome's noise": outcome(view)}
    found["Student-t tails (degrees of freedom) were given to"] = [
        f"{name} ({level(own['df'])})" for name, own in tailed.items() if "df" in own
    ]
    return [f"{start} {listed(own, MOST)}." for start, own in found.items() if own]


def equations(view: View) -> Iterator[Part]:
    blocks = named(view, "blocks")
    lines = [f"η = {_signal(view)}", *_outcome_lines(view)]
    for name, block in list(blocks.items())[:MOST]:
        lines += ["", f"{name}: {features(block)}", *(f"  {line}" for line in _block_lines(block))]
    lines += ["", f"… and {count(len(blocks) - MOST, 'more block')}"] * (len(blocks) > MOST)
    yield Code("\n".join(lines))
    yield Note(
        "A score S mixes factors with a part R of its own. A feature's true value is "
        "Z = √signal·(λ·S + √(1 − λ²)·H), with H its own, and λ = 0 if it is on no score. "
        "Factors, R and H are independent, with mean 0 and variance 1. X is what is observed, "
        "and SNR = Var Z / Var E."
    )
    if rest := paragraph(grid_in_words(view), *complications(view)):
        yield rest


def _times(coefficient: Any, term: str) -> str:
    return term if coefficient == 1 else f"{level(coefficient)}·{term}"


def _signal(view: View) -> str:
    def summed(name: str, copies: Any) -> str:
        return name if copies == 1 else f"({name}[1] + … + {name}[{copies}])"

    factors = named(view, "factors").items()
    parts = [_times(f["effect"], summed(name, f["copies"])) for name, f in factors if f["effect"]]
    parts += [_times(t["effect"], "·".join(t["factors"])) for t in terms(view, "interactions")]
    parts += [
        _times(t["effect"], f"step({t['factor']} > {level(t['above'])})")
        for t in terms(view, "thresholds")
    ]
    return _sum(parts).replace("+ -", "− ") or "0"


def _sum(parts: Sequence[str]) -> str:
    return " + ".join([*parts[:MOST], *[f"… ({len(parts) - MOST:,} more)"] * (len(parts) > MOST)])


def _outcome_lines(view: View) -> list[str]:
    own = {key: level(value) for key, value in outcome(view).items()}
    latent = f"Y = η + ε,  Var ε = {own['noise']}"
    by_type = {
        "continuous": [latent],
        "binary": [latent, f"case: Y above the threshold for prevalence {own['prevalence']}"],
        "survival": [f"hazard ∝ exp(η),  censored share {own['censoring']}"],
    }
    types = levels_of(view, outcome(view)["type"])
    return list(dict.fromkeys(line for name in types for line in by_type[name]))


def _block_lines(block: Settings) -> Iterator[str]:
    for given in block["scores"][:MOST]:
        score = {**DEFAULTS["scores"], **given}
        shares = score["shares"]
        parts = [name if q == 1 else f"√{level(q)}·{name}" for name, q in shares.items()]
        if any(isinstance(q, str) for q in shares.values()):
            parts.append(f"√({' − '.join(['1', *map(level, shares.values())])})·R")
        elif (rest := 1 - sum(shares.values())) > ROUNDING:
            parts.append(f"√{level(rest)}·R")
        loading = score["loading"]
        loadings = loading if isinstance(loading, list | tuple) else [loading]
        width = f" on {features(score)}" * ("features" in score)
        yield f"S = {_sum(parts)},  λ = {listed([*map(level, loadings)])}{width}"
    if len(block["scores"]) > MOST:
        yield f"… and {count(len(block['scores']) - MOST, 'more score')}"
    if "loadings" in block:
        yield f"X = Z + E,  with loadings and variances from {block['loadings']}"
    else:
        error = (
            f"SNR = {level(block['snr'])}" if "snr" in block else f"Var E = {level(block['noise'])}"
        )
        yield f"Var Z = {level(block['signal'])}"
        yield f"X = Z + E,  {error}"


def block_table(view: View) -> Table:
    """A line for each state of a block, under the levels that give it."""
    blocks = view.blocks[:MOST_ROWS]
    cells = spaced(view.cells, MOST_STATES // len(blocks))
    rows, whole = [], len(cells) == len(view.cells)
    found = grouped(view.rows("blocks", cells, block=blocks), "block")
    for block in blocks:
        states: dict[tuple[str, ...], list[int]] = {}
        for row in found.get(block, ()):
            states.setdefault(_state(view, row), []).append(row[CELL])
        shown = spaced(list(states), MOST_ROWS // len(blocks))
        whole &= len(shown) == len(states)
        for state in shown:
            rows.append([block, _where(view, states[state], cells) * (len(states) > 1), *state])
    numeric = ["features", "noise", "SNR", "reliability", "slope", "R² alone"]
    header = ["block", "at", *numeric]
    if not any(row[1] for row in rows):
        header, rows = [header[0], *numeric], [[row[0], *row[2:]] for row in rows]
    note = paragraph(
        "Reliability is the variance that a block explains, over what it would explain with no "
        "measurement noise. Slope is its largest attenuated slope.",
        "Where features differ, SNR is followed by its range." * any("(" in r[-4] for r in rows),
        latent_note(view),
        basis_note(view, marked=True),
        left_out("blocks", blocks=(len(blocks), len(view.blocks))),
        "Some cells are left out; blocks.csv has them all." * (not whole),
    )
    return Table("Blocks", header, rows, numeric, note)


def _where(view: View, some: Sequence[int], cells: Sequence[int]) -> str:
    """The levels that pick out just these cells, or failing that, the first of them."""
    common = [c for c in view.columns if len({view.levels[cell][c] for cell in some}) == 1]
    label = view.label(some[0], common)
    if sum(view.label(cell, common) == label for cell in cells) == len(some):
        return label
    return f"{view.label(some[0])}, and {count(len(some) - 1, 'more cell')}"


def _state(view: View, row: Row) -> tuple[str, ...]:
    low, high = general(row["min_snr"], 2), general(row["max_snr"], 2)
    return (
        f"{row['feature_count']:,}",
        general(row["mean_noise"]),
        general(row["mean_snr"]) + f" ({low} to {high})" * (low != high),
        fixed(row["block_reliability"]),
        fixed(row["largest_slope"]),
        fixed(row["r2"]) + MARKS[view.bases[row[CELL]]],
    )
