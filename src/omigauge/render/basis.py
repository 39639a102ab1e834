"""What the oracle's figures stand for, wherever they are not the best that can be done."""

from omigauge.render.view import View
from omigauge.render.wording import paragraph

MARKS = {"exact": "", "linear": "†", "gaussian": "‡"}
NAMES = {"linear": "best linear", "gaussian": "Gaussian model"}
MEANINGS = {
    "linear": "is the best linear predictor, and a flexible learner can pass it",
    "gaussian": "is that of the underlying Gaussian model, not of the data as drawn",
}


def qualified(view: View, name: str) -> str:
    """A figure's label for the oracle, which must stand without the caption."""
    found = [text for basis, text in NAMES.items() if basis in view.bases]
    where = " in some cells" if "exact" in view.bases else ""
    return f"{name} ({' or '.join(found)}{where})" if found else name


def basis_note(view: View, *, marked: bool = False) -> str:
    def sentence(basis: str) -> str:
        cells, total = view.bases.count(basis), len(view.cells)
        where = "The" if cells == total else f"In {cells:,} of {total:,} cells the"
        scored = basis == "gaussian" and "verdicts" in view.tables
        text = f"{where} oracle {MEANINGS[basis]}{'; scores are on held-out rows' * scored}."
        return f"{MARKS[basis]} {text}" if marked else text

    return paragraph(*(sentence(basis) for basis in MEANINGS if basis in view.bases))


def latent_note(view: View) -> str:
    latent = {"auc": "the latent Y of a binary outcome", "concordance": "the log hazard η"}
    found = [text for metric, text in latent.items() if metric in view.metrics]
    return f"The oracle's R² refers to {' or to '.join(found)}." if found else ""
